"""Memories as `search` sees them."""

from typing import TYPE_CHECKING

from vault.ledger.records import Entry
from vault.memories import fold
from vault.memories.rows import Clause
from vault.search import tables
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import Transaction, View

if TYPE_CHECKING:
    from vault.search.index import Index


def index(tx: Transaction) -> "Index":
    from vault.search.index import Index  # needs numpy, which a briefing or a status must not pay for

    return Index.of(tx, "memories")


def pending_vectors(tx: Transaction, seen: Clause, model_number: int) -> int:
    lacking = f"SELECT id >> {NUMBER_BITS} FROM passages WHERE {tables.lacking_vector(model_number)}"
    return seen.also(f"n IN ({lacking})").total(tx)


def _apply(tx: Transaction, entry: Entry) -> None:
    if entry.fields["kind"] != fold.HANDOFF:
        tables.add(tx, entry.n, entry.fields["text"], " ".join(entry.fields["tags"]))


VIEW = View(
    name="search",
    version=2,
    tables=tables.REBUILT_TABLES,
    schema=f"""
        {tables.SCHEMA}
        CREATE TRIGGER added AFTER INSERT ON memories BEGIN INSERT INTO changes (n) VALUES (new.n); END;
        CREATE TRIGGER changed AFTER UPDATE OF state, project, sensitivity ON memories
            BEGIN INSERT INTO changes (n) VALUES (new.n); END;
        CREATE TRIGGER removed AFTER DELETE ON memories BEGIN INSERT INTO changes (n) VALUES (old.n); END;
        """,
    types=(fold.STORE,),
    apply=_apply,
    retract=tables.remove,
    clear_traces=tables.clear_traces,
    snapshot=(
        f"SELECT memories.id, passages.id & {tables.LAST_PASSAGE}, asks "
        f"FROM passages LEFT JOIN memories ON n = passages.id >> {NUMBER_BITS}",
        "SELECT term, doc FROM vocabulary WHERE doc > 0",
    ),
)
