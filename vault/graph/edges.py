"""The table of entities and relations. It holds each name as a keyed fingerprint, and no text."""

from vault.ledger.records import Entry
from vault.memories import fold
from vault.store.transaction import Transaction, View

ENTITY, RELATION = "entity", "relation"


def rest_on(tx: Transaction, memories: list[str]) -> bool:
    return any(tx.value("SELECT 1 FROM edges WHERE memory = ?", id) for id in memories)


def _apply(tx: Transaction, entry: Entry) -> None:
    names = entry.fields.get("subject") or entry.fields["name"], entry.fields.get("object")
    marks = [fold.fingerprint(tx, name) if name else None for name in names]
    memory = next(iter(entry.refs.get("supports", ())), "")
    tx.db.execute("INSERT OR REPLACE INTO edges VALUES (?, ?, ?, ?)", (entry.n, memory, *marks))


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    tx.db.executemany("DELETE FROM edges WHERE n = ?", [(entry.n,) for entry in erased])


def _rekey(tx: Transaction) -> None:
    for n in tx.column("SELECT n FROM edges"):
        _apply(tx, tx.entry(n))


VIEW = View(
    name="graph",
    version=1,
    tables=("edges",),
    schema="""
        CREATE TABLE edges (n INTEGER PRIMARY KEY, memory TEXT NOT NULL, subject BLOB NOT NULL, object BLOB);
        CREATE INDEX edges_memory ON edges (memory);
        CREATE INDEX edges_subject ON edges (subject);
        CREATE INDEX edges_object ON edges (object);
        """,
    types=(ENTITY, RELATION),
    apply=_apply,
    retract=_retract,
    rekey=_rekey,
    snapshot=("SELECT memory, subject, object FROM edges",),
)
