"""An import as a batch: listing them, taking one back, and noticing what a file no longer says."""

import posixpath
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.memories import fold, origins, reading, visibility
from vault.memories.origins import Origin
from vault.memories.rows import EVERYTHING, Row, with_twins
from vault.store.transaction import Transaction
from vault.transfer.items import WHOLE_FILE, Position, Skip
from vault.types import ImportBatch, Imports, ImportUndone

_MOST_QUOTED = 5
_LONGEST_QUOTE = 100


@dataclass
class Unsaid:
    """Memories that an earlier import of a file said, and this one does not."""

    files: dict[Row, set[str]] = field(default_factory=dict)  # all of them, with the files that have dropped each
    stale: list[Row] = field(default_factory=list)  # nothing else holds them up
    staying: list[Row] = field(default_factory=list)  # they were also stored in another way, or reworded
    in_doubt: list[Row] = field(default_factory=list)  # they may stand in a line that could not be read


class Batch:
    """One import while it runs: its id, the files that it has met, and what they say."""

    def __init__(self, context: Context, path: Path) -> None:
        self._context = context
        self._path = path.resolve() if str(path) != "-" and (path.is_file() or path.is_dir()) else None
        self._names: dict[str | None, str] = {}
        self._left_out: set[str] = set()
        self._faulty: set[str] = set()
        self._said: set[tuple[str, bytes]] = set()
        self.id = str(uuid.uuid4())

    @property
    def is_of_files(self) -> bool:
        """Standard input or a pipe is not the same thing from one time to the next."""
        return self._path is not None

    def is_recorded(self, tx: Transaction) -> bool:
        return bool(tx.value("SELECT 1 FROM origins WHERE batch = ?", self.id))

    def origin(self, tx: Transaction, place: Position, role: str = origins.ADDS) -> Origin:
        return Origin(self.id, self._name(tx, place.file), place.line, role)

    def note_said(self, tx: Transaction, place: Position, text: str) -> None:
        self._said.add((self._name(tx, place.file), fold.fingerprint(tx, text)))

    def note_skipped(self, tx: Transaction, skip: Skip) -> None:
        if self._path and skip.place.line == WHOLE_FILE:
            self._left_out.add(_masked(tx, self._path / (skip.place.file or "")))
        elif not skip.on_purpose:
            self._faulty.add(self._name(tx, skip.place.file))

    def note_repeat(self, tx: Transaction, place: Position, row: Row) -> None:
        origin = self.origin(tx, place, origins.REPEATS)
        if row.state == "active" and origin.file not in origins.files_that_say(tx, row):
            origins.note(tx, self._context, row.id, origin)

    def _name(self, tx: Transaction, file: str | None) -> str:
        if file not in self._names:
            self._names[file] = _masked(tx, (self._path / (file or "")).resolve()) if self._path else origins.NOT_A_FILE
        return self._names[file]

    def compare(self, tx: Transaction) -> Unsaid:
        """What these files once said and now do not, of the memories that are here or global."""
        unsaid, still_said = Unsaid(), {mark for _, mark in self._said}
        for row, files in self._dropped(tx):
            if files & self._faulty:
                unsaid.in_doubt += [row] if row.state == "active" else []
                continue
            unsaid.files[row] = files
            # A line may only have gone to another file of the folder, or stand in a file that was imported apart.
            if row.fingerprint in still_said or not origins.files_that_say(tx, row) <= files:
                continue
            if row.state == "superseded":
                unsaid.staying += [each for each in _rewordings(tx, row) if each.fingerprint not in still_said]
            else:
                (unsaid.stale if origins.is_only_imported(tx, row) else unsaid.staying).append(row)
        stale = set(unsaid.stale)
        unsaid.staying = [row for row in dict.fromkeys(unsaid.staying) if row not in stale]
        return unsaid

    def _dropped(self, tx: Transaction) -> Iterator[tuple[Row, set[str]]]:
        if not self.is_of_files:
            return
        root, read = self._name(tx, None), set(self._names.values())
        ours = {
            file
            for file in tx.column("SELECT DISTINCT file FROM origins")
            if file in read or (_is_within(file, {root}) and not _is_within(file, self._left_out))
        }
        here = visibility.visible(tx, self._context, parents=False).also("+state IN ('active', 'superseded')")
        for row in origins.said_in(here, ours).rows(tx, "ORDER BY n"):
            once_said = origins.files_that_say(tx, row) & ours
            if files := {file for file in once_said if (file, row.fingerprint) not in self._said}:
                yield row, files

    def retire(self, tx: Transaction, unsaid: Unsaid) -> None:
        for row, files in unsaid.files.items():
            for file in sorted(files):
                origins.note(tx, self._context, row.id, Origin(self.id, file, WHOLE_FILE, origins.DROPS))
        _forget(tx, self._context, unsaid.stale, self.id, "Its file no longer says it.")


def _rewordings(tx: Transaction, row: Row) -> list[Row]:
    """The current versions of a memory that was edited or superseded, and not only moved."""
    versions = reading.lineage(tx, row.id)[0]
    return [each for each in versions if each.state == "active" and each.fingerprint != row.fingerprint]


def _masked(tx: Transaction, path: Path) -> str:
    return policy.masker(tx)(inputs.salvaged(path.as_posix()))


def _is_within(file: str, places: set[str]) -> bool:
    while file not in places and (parent := posixpath.dirname(file)) != file:
        file = parent
    return file in places


def quoted(tx: Transaction, rows: list[Row]) -> str:
    """The first few, for a warning."""
    texts = {row.id: inputs.one_line(tx.entry(row.n).fields["text"]) for row in rows[:_MOST_QUOTED]}
    listed = [f'{id[:8]} "{inputs.shortened(text, _LONGEST_QUOTE)}"' for id, text in texts.items()]
    more = [f"and {len(rows) - _MOST_QUOTED:,} more"] if len(rows) > _MOST_QUOTED else []
    return ", ".join(listed + more)


def _forget(tx: Transaction, context: Context, rows: list[Row], batch: str, reason: str) -> None:
    for row in rows:
        context.append(tx, fold.FORGET, {"reason": reason, origins.RETIRED_BY: batch}, {"forgets": with_twins(tx, row)})


def listed(context: Context) -> Imports:
    with context.store.reading() as tx:
        query = "SELECT batch, min(at), min(file), max(file) FROM origins GROUP BY 1 ORDER BY min(stamp) DESC"
        return {"imports": [_described(tx, context, *found) for found in tx.db.execute(query).fetchall()]}


def _described(tx: Transaction, context: Context, batch: str, at: int, first_file: str, last_file: str) -> ImportBatch:
    active = origins.added_by(EVERYTHING.active(context.settings.now()), batch)
    shared = posixpath.commonprefix([f"{first_file}/", f"{last_file}/"])
    return {
        "batch": batch,
        "created": times.iso(at),
        "source": shared.rpartition("/")[0] or "/",
        "memories": active.total(tx),
        "undone": _is_undone(tx, batch),
    }


def _is_undone(tx: Transaction, batch: str) -> bool:
    return bool(tx.value("SELECT 1 FROM undone_batches WHERE batch = ?", batch))


def undo(context: Context, id: str, *, dry_run: bool) -> ImportUndone:
    with context.store.changing_many(dry_run=dry_run) as tx:
        batch = origins.find_batch(tx, id)
        was_undone = _is_undone(tx, batch)
        rows = [] if was_undone else origins.touched_by(EVERYTHING, batch).rows(tx, "ORDER BY n")
        going = [row for row in rows if row.state == "active" and not _is_held_up(tx, row, batch)]
        returning = [row for row in rows if _returns(tx, row, batch)] + _displaced(tx, going, batch)
        added = set() if was_undone else set(origins.added_by(EVERYTHING.active(), batch).rows(tx))
        if not dry_run and not was_undone:
            context.append(tx, origins.UNIMPORT, {"batch": batch})
            _forget(tx, context, going, batch, "Its import was undone.")
            for row in returning:
                context.append(tx, fold.UNDO, {}, {"restores": [row.id]})
        return {
            "batch": batch,
            "forgotten": len(going),
            "kept": len(added.difference(going)),
            "restored": len(returning),
            "memories": reading.affected(tx, going + returning),
            "dry_run": dry_run,
            "warnings": ["That import was undone before, so nothing is changed."] if was_undone else [],
        }


def _is_held_up(tx: Transaction, row: Row, batch: str) -> bool:
    return bool(origins.files_that_say(tx, row, without=batch)) or not origins.is_only_imported(tx, row)


def _returns(tx: Transaction, row: Row, batch: str) -> bool:
    """Whether this import retired it under `--replace`, while an earlier one that said it still stands."""
    is_retired = row.state == "forgotten" and origins.retired_by(tx, row) == batch
    if not is_retired or not origins.files_that_say(tx, row, without=batch):
        return False
    # The text may have come again since, and been forgotten or corrected by hand.
    copies = EVERYTHING.also("fingerprint = ? AND +project = ?", row.fingerprint, row.project).rows(tx)
    return not any(origins.bars_an_import(tx, copy) for copy in copies if copy.n > row.n and not copy.twin_of)


def _displaced(tx: Transaction, going: list[Row], batch: str) -> list[Row]:
    """Memories that were here before, and that an export's later versions superseded."""
    added = set(origins.added_by(EVERYTHING, batch).rows(tx)) if any(row.parent for row in going) else set()
    found, walked = [], set()
    for row in going:
        while row in added and (parents := EVERYTHING.also("id = ? AND +state = 'superseded'", row.parent).rows(tx)):
            if row in walked:  # an edited export may hold a circle
                break
            walked.add(row)
            if (row := parents[0]) not in added:
                found.append(row)
    return list(dict.fromkeys(found))
