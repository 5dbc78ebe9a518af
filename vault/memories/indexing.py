"""Memories as `search` sees them."""

import json
from typing import TYPE_CHECKING

from vault.base.vocabulary import KINDS
from vault.ledger.records import Entry
from vault.memories import fold
from vault.memories.rows import Clause
from vault.search import tables
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import IN_LIST, Transaction, View

if TYPE_CHECKING:
    from vault.search.index import Index


def _has_erased(tx: Transaction, changed: list[int]) -> bool:
    return bool(tx.value(f"SELECT count(*) FROM memories WHERE n {IN_LIST}", json.dumps(changed)) < len(changed))


_KIND_CODES = " ".join(f"WHEN '{kind}' THEN {code}" for code, kind in enumerate(KINDS))
_LAYOUT = tables.Layout(
    prefix="",
    table="memories",
    columns={
        "asks": ("asks", "float32"),
        "kind": (f"CASE kind {_KIND_CODES} ELSE 0 END", "int8"),
        "created": ("created", "int64"),
        "touched": ("touched", "int64"),
        "expires": ("expires", "int64"),
        "weight": ("weight", "float32"),
    },
    has_erased=_has_erased,
)


def index(tx: Transaction) -> "Index":
    from vault.search.index import Index  # needs numpy, which a briefing or a status must not pay for

    return Index.of(tx, _LAYOUT)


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
    snapshot=(
        f"SELECT memories.id, passages.id & {tables.LAST_PASSAGE}, asks "
        f"FROM passages LEFT JOIN memories ON n = passages.id >> {NUMBER_BITS}",
        "SELECT term, doc FROM vocabulary WHERE doc > 0",
    ),
)
