"""Pairs of memories in which the newer seems to replace the older, and the memories that are still to be examined.

A pair is this device's guess, and no record. It costs the older memory its place and a label, and never its state.
Only a pair that an imported file states is a record, since no guess would find it again.
"""

from typing import NamedTuple

from vault.ledger.records import Entry
from vault.memories import flags, fold
from vault.memories.rows import Clause, Row
from vault.store.transaction import Transaction, View

REPLACES = "replaces"
_STATED = 1e9  # the strength of a stated pair, which no guess reaches or clears
# After a large import or an upgrade, only so many of the latest records are examined unasked: some seconds' work.
_EXAMINED_UNASKED = 3000


class Pair(NamedTuple):
    older: str
    newer: str
    strength: float  # above zero; at zero, a pair that was suspected is cleared


def is_before(one: Row, other: Row) -> bool:
    """A repeat counts, so that whoever goes back to an earlier value can simply say it again."""
    return (one.touched, one.n) < (other.touched, other.n)


def successor(tx: Transaction, row: Row, seen: Clause) -> Row | None:
    """The active memory among those `seen` that most plainly seems to replace this one."""
    if row.state != "active":
        return None
    for id in tx.column("SELECT newer FROM suspects WHERE older = ? ORDER BY strength DESC, newer", row.id):
        versions = _and_later_versions(tx, id, seen)
        if not versions or any(flags.both_hold(tx, row.id, version.id) for version in versions):
            continue
        newer = versions[-1]
        holds = newer.state == "active" and newer.expires > tx.settings.now()
        if holds and is_before(row, newer) and not flags.has(tx, newer, flags.OUTDATED):
            return newer
    return None


def _and_later_versions(tx: Transaction, id: str, seen: Clause) -> list[Row]:
    """To correct a successor does not make current again what it replaced."""
    versions = seen.also("id = ?", id).rows(tx)
    for version in versions:  # it grows
        if version.state == "superseded":
            records = [entry for entry in tx.mentioning(version.id) if version.id in entry.refs.get("supersedes", ())]
            for record in records[-1:]:
                later = (record.refs.get(fold.SUCCESSOR) or [record.id])[0]
                versions += [row for row in seen.also("id = ?", later).rows(tx) if row not in versions]
    return versions


def among(clause: Clause) -> Clause:
    """Those that may have a successor."""
    return clause.also("id IN (SELECT older FROM suspects)")


def save(tx: Transaction, pairs: list[Pair]) -> None:
    both_are_there = "(SELECT count(*) FROM memories WHERE id IN (?1, ?2)) = 2"  # one may have been erased meanwhile
    query = f"INSERT OR REPLACE INTO suspects SELECT ?1, ?2, ?3 WHERE {both_are_there}"
    pairs = [pair for pair in pairs if not is_stated(tx, pair.older, pair.newer)]
    tx.db.executemany(query, [pair for pair in pairs if pair.strength])
    cleared = [(pair.older, pair.newer) for pair in pairs if not pair.strength]
    tx.db.executemany("DELETE FROM suspects WHERE older = ? AND newer = ?", cleared)


def is_stated(tx: Transaction, older: str, newer: str) -> bool:
    return bool(tx.value("SELECT strength FROM suspects WHERE older = ? AND newer = ?", older, newer) == _STATED)


def any_unexamined(tx: Transaction) -> bool:
    return bool(tx.value("SELECT 1 FROM unexamined"))


def is_examined(tx: Transaction, n: int) -> bool:
    return not tx.value("SELECT 1 FROM unexamined WHERE n = ?", n)


def unexamined(tx: Transaction, condition: str, most: int, *, only_recent: bool) -> list[int]:
    """The rows of those whose `n` meets `condition`, the oldest first."""
    oldest = tx.last_row() - _EXAMINED_UNASKED if only_recent else 0
    return tx.column(f"SELECT n FROM unexamined WHERE n > ? AND {condition} ORDER BY n LIMIT ?", oldest, most)


def note_examined(tx: Transaction, rows: list[int]) -> None:
    tx.db.executemany("DELETE FROM unexamined WHERE n = ?", [(n,) for n in rows])


def _apply(tx: Transaction, entry: Entry) -> None:
    if entry.type == REPLACES:
        pair = (entry.refs["older"][0], entry.refs["newer"][0], _STATED)
        tx.db.execute("INSERT OR REPLACE INTO suspects VALUES (?, ?, ?)", pair)
        return
    ids = [entry.id] if entry.type == fold.STORE else entry.refs.get("repeats", [])
    query = f"INSERT OR IGNORE INTO unexamined SELECT n FROM memories WHERE id = ? AND kind != '{fold.HANDOFF}'"
    tx.db.executemany(query, [(id,) for id in ids])


def _retract(tx: Transaction, entries: list[Entry]) -> None:
    note_examined(tx, [entry.n for entry in entries])
    erased = [(entry.id,) for entry in entries if tx.is_erased(entry.id)]  # one that is redacted keeps its id
    tx.db.executemany("DELETE FROM suspects WHERE older = ?1 OR newer = ?1", erased)


VIEW = View(
    name="suspects",
    version=1,  # raise it when `cues` or `judging` change, to have every memory examined again
    tables=("suspects", "unexamined"),
    schema="""
        CREATE TABLE suspects (older TEXT, newer TEXT, strength REAL, PRIMARY KEY (older, newer)) WITHOUT ROWID;
        CREATE INDEX suspects_newer ON suspects (newer);
        CREATE TABLE unexamined (n INTEGER PRIMARY KEY);
        """,
    types=(fold.STORE, fold.REINFORCE, REPLACES),
    apply=_apply,
    retract=_retract,
)
