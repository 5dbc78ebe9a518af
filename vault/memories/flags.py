"""What the owner or an agent has said of a memory: that it is pinned, is outdated, or holds beside another."""

from vault.ledger.records import Entry
from vault.memories import fold
from vault.memories.rows import Clause, Row
from vault.store.transaction import Transaction, View

PIN, UNPIN, BOTH_HOLD = "pin", "unpin", "both"
PINNED, OUTDATED = "pinned", "outdated"

# Of all that was said of a memory or of its duplicates under one name, the latest counts.
_LATEST = """
    SELECT is_set FROM flags
    WHERE name = ? AND id IN (SELECT shown.id UNION ALL SELECT id FROM memories twin WHERE twin_of = shown.id)
    ORDER BY stamp DESC LIMIT 1"""


def has(tx: Transaction, row: Row, name: str) -> bool:
    return bool(tx.value(f"SELECT ({_LATEST}) FROM (SELECT ? AS id) shown", name, row.id))


def pinned(tx: Transaction, among: Clause) -> list[Row]:
    ever = "SELECT coalesce(twin_of, id) FROM flags JOIN memories USING (id) WHERE name = ?"
    return [row for row in among.also(f"id IN ({ever})", PINNED).rows(tx, "ORDER BY stamp") if has(tx, row, PINNED)]


def both_hold(tx: Transaction, one: str, other: str) -> bool:
    return bool(tx.value("SELECT 1 FROM both_hold WHERE one = ? AND other = ?", *sorted((one, other))))


def _apply(tx: Transaction, entry: Entry) -> None:
    if entry.type == BOTH_HOLD and len(entry.referred) == 2:
        tx.db.execute("INSERT INTO both_hold VALUES (?, ?, ?)", (entry.n, *sorted(entry.referred)))
    elif said := _said_by(entry):
        rows = [(entry.n, id, entry.stamp, *said) for id in entry.referred]
        tx.db.executemany("INSERT INTO flags VALUES (?, ?, ?, ?, ?)", rows)


def _said_by(entry: Entry) -> tuple[str, bool] | None:
    if entry.type in (PIN, UNPIN):
        return PINNED, entry.type == PIN
    if entry.fields.get("signal") == "outdated":
        return OUTDATED, True
    if entry.fields.get("signal") == "helpful" or entry.type == fold.REINFORCE:  # so it still holds
        return OUTDATED, False
    return None


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    for table in VIEW.tables:
        tx.db.executemany(f"DELETE FROM {table} WHERE n = ?", [(entry.n,) for entry in erased])


VIEW = View(
    name="flags",
    version=1,
    tables=("flags", "both_hold"),
    schema="""
        CREATE TABLE flags (n INTEGER, id TEXT, stamp TEXT, name TEXT, is_set INTEGER, PRIMARY KEY (n, id));
        CREATE INDEX flags_of ON flags (name, id, stamp);
        CREATE TABLE both_hold (n INTEGER PRIMARY KEY, one TEXT, other TEXT);
        CREATE INDEX both_hold_pair ON both_hold (one, other);
        """,
    types=(PIN, UNPIN, BOTH_HOLD, fold.RATE, fold.REINFORCE),
    apply=_apply,
    retract=_retract,
    snapshot=("SELECT id, stamp, name, is_set FROM flags", "SELECT one, other FROM both_hold"),
)
