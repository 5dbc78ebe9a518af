"""One import as a batch: which file said what, and what a file that was imported before no longer says."""

import posixpath
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.memories import fold, lineages, origins, visibility
from vault.memories.origins import Origin
from vault.memories.rows import Row, with_twins
from vault.store.transaction import Transaction
from vault.transfer.items import WHOLE_FILE, Position, Skip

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
        forget_for_batch(tx, self._context, unsaid.stale, self.id, "Its file no longer says it.")


def _rewordings(tx: Transaction, row: Row) -> list[Row]:
    """The current versions of a memory that was edited or superseded, and not only moved."""
    versions = lineages.lineage(tx, row.id)[0]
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


def forget_for_batch(tx: Transaction, context: Context, rows: list[Row], batch: str, reason: str) -> None:
    """Unlike what someone has chosen to forget, these may come back with a later import."""
    for row in rows:
        context.append(tx, fold.FORGET, {"reason": reason, origins.RETIRED_BY: batch}, {"forgets": with_twins(tx, row)})
