"""Leaving no trace of what was erased, or has expired, in the database or its log."""

from vault.store import database, folder
from vault.store.transaction import Transaction

# `Transaction.has_traces` keeps 1 under this name, so each further erase asks for a VACUUM again.
_STATE, _ONLY_OLD_PAGES_ARE_LEFT = "scrub", 2


def are_due(tx: Transaction) -> bool:
    return tx.has_traces or tx.local.any_expired(tx.settings.now())


def clear(tx: Transaction, seconds_for_readers: float) -> None:
    """Needs the write lock. Beside a long reader it raises `BusyError`, and the next try repeats none of the work."""
    if not are_due(tx):
        return
    if tx.local.any_expired(now := tx.settings.now()):
        with tx.committing():
            tx.local.delete_expired(now)
            tx.has_traces = True
    folder.remove_leftovers(tx.settings.home)
    if tx.meta(_STATE) != _ONLY_OLD_PAGES_ARE_LEFT:
        # While a reader holds the log, a VACUUM would only add a copy of the whole database to it.
        database.empty_log(tx.db, seconds_for_readers)
        with tx.committing():
            for view in tx.views:
                view.clear_traces(tx)
        # secure_delete clears deleted rows, but not the copies that splitting a page leaves in its free space.
        tx.db.execute("VACUUM")
        with tx.committing():
            tx.set_meta(_STATE, _ONLY_OLD_PAGES_ARE_LEFT)
    database.empty_log(tx.db, seconds_for_readers)
    with tx.committing():
        tx.has_traces = False
