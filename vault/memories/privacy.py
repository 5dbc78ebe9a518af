"""How private each memory is: as it was stored, or as the most private one that covers it.

A memory covers its copies in the same scope, its earlier versions, and what was distilled from it, whatever has
become of it since. A copy that was stored `apart` is covered only by copies that came after it.
"""

from vault.base.vocabulary import SENSITIVITIES
from vault.ledger.records import Entry
from vault.store.transaction import Transaction

TABLES = ("covers", "raises")
SCHEMA = """
    CREATE TABLE covers (n INTEGER, cover TEXT, covered TEXT, PRIMARY KEY (n, cover, covered)) WITHOUT ROWID;
    CREATE INDEX covers_cover ON covers (cover);
    CREATE INDEX covers_covered ON covers (covered);
    CREATE TABLE raises (n INTEGER PRIMARY KEY, id TEXT NOT NULL, sensitivity INTEGER NOT NULL);
    CREATE INDEX raises_id ON raises (id);
    CREATE INDEX memories_covered ON memories (n) WHERE sensitivity != stored_sensitivity;
    CREATE INDEX memories_apart ON memories (n) WHERE apart;
    """

# Conditions on `memories`, which leave out those that a `raise` record of their own holds up.
_NOT_RAISED_TO = "NOT EXISTS (SELECT 1 FROM raises WHERE raises.id = memories.id AND raises.sensitivity >= {})"
ONLY_COVERED = f"sensitivity != stored_sensitivity AND {_NOT_RAISED_TO.format('memories.sensitivity')}"
IN_ITS_OWN_RIGHT_BELOW = f"+stored_sensitivity < ? AND {_NOT_RAISED_TO.format('?')}"

_RAISE = "UPDATE memories SET sensitivity = ?2 WHERE id = ?1 AND sensitivity < ?2"
_PAIRS = """
    SELECT covered.id, cover.sensitivity FROM memories cover, memories covered
    WHERE {one}.id = ?1 AND covered.fingerprint = cover.fingerprint AND +covered.project = +cover.project
        AND (NOT covered.apart OR cover.stamp > covered.stamp) AND covered.sensitivity < cover.sensitivity
    UNION ALL
    SELECT covered.id, cover.sensitivity FROM covers link, memories cover, memories covered
    WHERE link.{one} = ?1 AND cover.id = link.cover AND covered.id = link.covered
        AND covered.sensitivity < cover.sensitivity
    """
_COVERING_IT, _COVERED_BY_IT = _PAIRS.format(one="covered"), _PAIRS.format(one="cover")


def add_memory(tx: Transaction, entry: Entry) -> set[str]:
    """Like the other functions here, it returns the ids of the memories whose sensitivity may have changed."""
    links = [(entry.id, earlier) for earlier in entry.refs.get("supersedes", ())]
    links += [(source, entry.id) for source in entry.refs.get("sources", ())]
    tx.db.executemany("INSERT OR IGNORE INTO covers VALUES (?, ?, ?)", [(entry.n, *link) for link in links])
    # To supersede a memory with its own text is the way to lower it, so that successor stands apart unasked.
    lowered = tx.column(
        "UPDATE memories SET apart = 1 WHERE (id = ?1 OR parent = ?1) AND NOT apart AND stored_sensitivity < ("
        "SELECT stored_sensitivity FROM memories old WHERE id = memories.parent AND fingerprint = memories.fingerprint"
        ") RETURNING id",
        entry.id,
    )
    return (start_over(tx) if lowered else set()) | cover(tx, entry.id)


def add_link(tx: Transaction, entry: Entry, successor: str) -> set[str]:
    links = [(entry.n, successor, earlier) for earlier in entry.refs.get("supersedes", ())]
    tx.db.executemany("INSERT OR IGNORE INTO covers VALUES (?, ?, ?)", links)
    return cover(tx, successor)


def add_raise(tx: Transaction, entry: Entry) -> set[str]:
    id, level = min(entry.referred, default=""), SENSITIVITIES.index(entry.fields["sensitivity"])
    tx.db.execute("INSERT INTO raises VALUES (?, ?, ?)", (entry.n, id, level))
    return cover(tx, id)


def cover(tx: Transaction, id: str) -> set[str]:
    """Raise one memory to what covers it, and then all that it covers."""
    levels = [level for _, level in tx.db.execute(_COVERING_IT, (id,))]
    levels += tx.column("SELECT sensitivity FROM raises WHERE id = ?", id)
    tx.db.execute(_RAISE, (id, max(levels, default=0)))
    pending, changed = [id], {id}
    while pending:
        covered = dict(tx.db.execute(_COVERED_BY_IT, (pending.pop(),)).fetchall())
        tx.db.executemany(_RAISE, covered.items())
        pending += covered
        changed.update(covered)
    return changed


def start_over(tx: Transaction) -> set[str]:
    """Work out anew what is covered, after a change that may have taken a memory's cover away."""
    raised = tx.column(f"UPDATE memories SET sensitivity = stored_sensitivity WHERE {ONLY_COVERED} RETURNING id")
    return {changed for id in raised for changed in cover(tx, id)}
