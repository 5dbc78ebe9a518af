"""Erasing a memory. This names what is to go; `Transaction` strips the records, and `Store` clears their traces."""

from vault.context import Context
from vault.ledger.records import ERASE
from vault.memories import reading, visibility
from vault.memories.rows import EVERYTHING, Row
from vault.store.transaction import Transaction
from vault.types import Erased


def erase(context: Context, id: str) -> Erased:
    with context.store.writing(create=False) as tx:
        # An erase that was cut short is finished by asking again.
        if gone := visibility.erased_id(tx, visibility.id_prefix(id)):
            outcome: Erased = {"id": gone, "state": "erased", "text": ""}
        else:
            row, before = visibility.find(tx, context, id, to_change=True), EVERYTHING.total(tx)
            outcome = {"id": row.id, "state": "erased", "text": tx.entry(row.n).fields["text"]}
            tx.append(ERASE, {}, {"erases": _copies(tx, row)})
            outcome["erased"] = before - EVERYTHING.total(tx)
            same = visibility.visible(tx, context, all_projects=True).also("fingerprint = ?", row.fingerprint)
            outcome["warnings"] = [f"Another scope has the same text, as {other.id}." for other in same.rows(tx)]
    context.store.finish_erasing(outcome["id"])
    return outcome


def _copies(tx: Transaction, row: Row) -> list[str]:
    found: set[str] = set()
    pending = [row]
    while pending:
        if (row := pending.pop()).id not in found:
            for version in reading.lineage(tx, row.id)[0]:
                found.add(version.id)
                same = EVERYTHING.also("fingerprint = ? AND +project = ?", version.fingerprint, version.project)
                pending += same.rows(tx)
    return sorted(found)
