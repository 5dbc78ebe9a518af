"""Which file said which memory, and in which import.

An import has no record of its own that names a file. Each name is in a record about one memory, and is erased with it.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from vault.context import Context
from vault.errors import AmbiguousIdError, NotFoundError
from vault.ledger.records import Entry, Fields
from vault.memories import fold, visibility
from vault.memories.rows import EVERYTHING, Clause, Row, with_twins
from vault.store.transaction import IN_LIST, Transaction, View

ORIGIN, UNIMPORT = "origin", "unimport"
IMPORTED = "imported"  # the field that holds an `Origin`, in an `origin` record or in the memory's own
PIECE = "piece"  # true within that field, if the memory was cut from Markdown
RETIRED_BY = "retired_by"  # the field of a `forget` record that holds the batch, if an import or its undoing wrote it
# What a file did: it brought the memory, said what was there already, or stopped saying it.
ADDS, REPEATS, DROPS = "adds", "repeats", "drops"
NOT_A_FILE = "-"  # standard input, or a pipe

_STANDS = "batch NOT IN (SELECT batch FROM undone_batches)"


class Origin(NamedTuple):
    batch: str
    file: str  # its whole path, with forward slashes
    line: int
    role: str = ADDS

    @property
    def as_fields(self) -> Fields:
        return {IMPORTED: self._asdict()}


def note(tx: Transaction, context: Context, id: str, origin: Origin) -> None:
    context.append(tx, ORIGIN, origin.as_fields, {"about": [id]})


def of(tx: Transaction, row: Row) -> list[Origin]:
    """Those of a memory and its duplicates, oldest first, without any whose import was undone."""
    query = f"SELECT batch, file, line, role FROM origins WHERE memory {IN_LIST} AND {_STANDS} ORDER BY stamp"
    return [Origin(*found) for found in tx.db.execute(query, (json.dumps(with_twins(tx, row)),))]


def for_a_copy(tx: Transaction, row: Row) -> list[Origin]:
    """The same, for a copy that takes this memory's place, and so has none of the records of its other storing."""
    if not (found := of(tx, row)) or is_only_imported(tx, row):
        return found
    return [origin._replace(role=REPEATS) if origin.role == ADDS else origin for origin in found]


def files_that_say(tx: Transaction, row: Row, *, without: str = "") -> set[str]:
    """`without` is a batch that is taken to be undone."""
    latest = {origin.file: origin.role for origin in of(tx, row) if origin.batch != without}
    return {file for file, role in latest.items() if role != DROPS}


def is_only_imported(tx: Transaction, row: Row) -> bool:
    """Whether imports brought this memory and all its duplicates, and nobody has stored it since."""
    for id in with_twins(tx, row):
        added = tx.value("SELECT min(stamp) FROM origins WHERE memory = ? AND role = ?", id, ADDS)
        if not added or any(entry.stamp > added for entry in _repeats_of(tx, id)):
            return False
    return True


def _repeats_of(tx: Transaction, id: str) -> Iterator[Entry]:
    for entry in tx.mentioning(id):
        if entry.type == fold.REINFORCE or id in entry.refs.get(fold.SUCCESSOR, ()):
            yield entry


def retired_by(tx: Transaction, row: Row) -> str | None:
    """The batch, if it was an import or its undoing that retired this memory, and not someone's judgement of it."""
    while row.state == "superseded":  # it may only have been moved
        moved = EVERYTHING.also("parent = ? AND +fingerprint = ? AND +state != 'undone'", row.id, row.fingerprint)
        if not (later := moved.rows(tx)):
            return None
        row = later[0]
    if row.state != "forgotten":
        return None
    forgets = [entry for entry in tx.mentioning(row.id) if "forgets" in entry.refs]
    return forgets[-1].fields.get(RETIRED_BY) if forgets else None


def bars_an_import(tx: Transaction, row: Row) -> bool:
    """Whether a file that says this memory's text is to add nothing: it is there, or someone has retired it."""
    if row.state == "undone":  # of a move or a change of labels that was undone, nobody has judged the text
        return not EVERYTHING.also("id = ? AND +fingerprint = ?", row.parent, row.fingerprint).total(tx)
    return not retired_by(tx, row)


def are_pieces_of_one_import(one: Entry, other: Entry) -> bool:
    first, second = (entry.fields.get(IMPORTED, {}) for entry in (one, other))
    return bool(first.get(PIECE) and second.get(PIECE) and first["batch"] == second["batch"])


def find_batch(tx: Transaction, id: object) -> str:
    prefix = visibility.id_prefix(id)
    found = tx.column("SELECT DISTINCT batch FROM origins WHERE batch BETWEEN ?1 AND ?1 || '~' LIMIT 2", prefix)
    if len(found) > 1:
        raise AmbiguousIdError(f"More than one import's id begins with {prefix}.", "give more of the id")
    if not found:
        raise NotFoundError(f"Import {prefix} is not found.", "`memseal imports` lists them")
    return str(found[0])


def added_by(clause: Clause, batch: str) -> Clause:
    return _with_origin(clause, "batch = ? AND role = ?", batch, ADDS)


def touched_by(clause: Clause, batch: str) -> Clause:
    return _with_origin(clause, "batch = ?", batch)


def said_in(clause: Clause, files: set[str]) -> Clause:
    return _with_origin(clause, f"file {IN_LIST}", json.dumps(list(files)))


def _with_origin(clause: Clause, condition: str, *parameters: str) -> Clause:
    """A duplicate leads to the twin that is shown."""
    shown = f"SELECT coalesce(twin_of, id) FROM origins JOIN memories ON id = memory WHERE {condition}"
    return clause.also(f"id IN ({shown})", *parameters)


def _apply(tx: Transaction, entry: Entry) -> None:
    if entry.type == UNIMPORT:
        tx.db.execute("INSERT OR IGNORE INTO undone_batches VALUES (?)", (entry.fields["batch"],))
    elif origin := entry.fields.get(IMPORTED):
        memory = entry.refs["about"][0] if entry.type == ORIGIN else entry.id
        row = (entry.n, memory, entry.stamp, entry.fields["at"], *(origin[name] for name in Origin._fields))
        tx.db.execute("INSERT INTO origins VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    tx.db.executemany("DELETE FROM origins WHERE n = ?", [(entry.n,) for entry in erased])


VIEW = View(
    name="origins",
    version=1,
    tables=("origins", "undone_batches"),
    schema="""
        CREATE TABLE origins (
            n INTEGER PRIMARY KEY, memory TEXT, stamp TEXT, at INTEGER, batch TEXT, file TEXT, line INTEGER, role TEXT);
        CREATE INDEX origins_memory ON origins (memory);
        CREATE INDEX origins_batch ON origins (batch);
        CREATE TABLE undone_batches (batch TEXT PRIMARY KEY) WITHOUT ROWID;
        """,
    types=(fold.STORE, ORIGIN, UNIMPORT),
    apply=_apply,
    retract=_retract,
    snapshot=("SELECT memory, stamp, batch, file, line, role FROM origins", "SELECT batch FROM undone_batches"),
)
