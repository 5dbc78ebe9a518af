"""A memory's lineage: its earlier and later versions, their duplicates, and the records about them."""

from vault.ledger.records import Entry
from vault.memories import fold
from vault.memories.rows import EVERYTHING, Clause, Row, with_twins
from vault.store.transaction import Transaction


def lineage(tx: Transaction, id: str) -> tuple[list[Row], list[Entry]]:
    """Every version of a memory with their duplicates, and every record about them, oldest first."""
    rows: dict[str, Row] = {}
    entries: dict[str, Entry] = {}
    linked_at: dict[str, str] = {}  # a linked successor may have been stored before what it replaces
    pending, visited = {id}, set()
    while pending:
        visited.add(id := pending.pop())
        for row in EVERYTHING.also("id = ?", id).rows(tx):
            rows[id] = row
            pending |= {*with_twins(tx, row), row.twin_of or id, row.parent or id}
            pending |= set(tx.column("SELECT id FROM memories WHERE parent = ?", id))
        for entry in tx.mentioning(id):
            family = {entry.id, *entry.refs.get("supersedes", ())}
            if entry.type == fold.STORE and id not in family:
                continue  # another memory, drawn from this one
            entries[entry.id] = entry
            if entry.type == fold.STORE:
                pending |= family
            elif (successors := entry.refs.get(fold.SUCCESSOR)) and linked_by(tx, entry):
                pending |= entry.referred
                linked_at[successors[0]] = max(entry.stamp, linked_at.get(successors[0], ""))
        pending -= visited
    ordered = sorted(entries.values(), key=lambda entry: entry.stamp)
    versions = sorted(ordered, key=lambda entry: linked_at.get(entry.id, entry.stamp))
    return [rows[entry.id] for entry in versions if entry.id in rows], ordered


def linked_by(tx: Transaction, link: Entry) -> list[str]:
    """The memories that a link has superseded, unless that was undone."""
    earlier = list(link.refs.get("supersedes", ()))
    since = (entry for id in earlier for entry in tx.mentioning(id, also_stripped=True) if entry.stamp > link.stamp)
    return [] if any(set(earlier).intersection(entry.refs.get("restores", ())) for entry in since) else earlier


def visible_lineage(tx: Transaction, seen: Clause, id: str) -> tuple[list[Row], list[Entry]]:
    rows, entries = lineage(tx, id)
    shown = {row.id for row in seen.among(tx, [row.n for row in rows])}
    hidden = {row.id for row in rows if row.id not in shown or (row.twin_of and row.twin_of not in shown)}
    return (
        [row for row in rows if row.id not in hidden],
        [e for e in entries if e.id not in hidden and (e.type == fold.STORE or not e.referred & hidden)],
    )
