"""Leaving no trace of what was erased, or has expired, in the database or its log.

`secure_delete` clears deleted rows, but not the copies that splitting a page leaves in its free space. So the tables
that held them are written anew: a small vault's by one VACUUM, and a large one's in steps between which others write.
"""

import shutil
import time

from vault.errors import StorageError
from vault.store import database, folder, full_text, rewriting
from vault.store.transaction import Transaction

MOST_BYTES_AT_ONCE = 16 << 20  # a VACUUM holds them all in memory, and keeps writers waiting for about half a second
STEP_SECONDS = 0.15  # its commit takes about as long again


def are_due(tx: Transaction) -> bool:
    return tx.traces.any_are_left() or tx.local.any_expired(tx.settings.now())


def clear_some(tx: Transaction, seconds_for_readers: float) -> None:
    """Needs the write lock. Beside a long reader it raises `BusyError`, and the next try repeats none of the work."""
    if not are_due(tx):
        return
    if tx.local.any_expired(now := tx.settings.now()):
        with tx.committing():
            tx.local.delete_expired(now)
            tx.traces.note(["local"])
    folder.remove_leftovers(tx.settings.home)
    if _has_work(tx):
        # While a reader holds the log, this would only add a copy of the whole database to it.
        database.empty_log(tx.db, seconds_for_readers)
        if _bytes_in_use(tx) <= MOST_BYTES_AT_ONCE:
            _vacuum(tx)
        else:
            _step(tx)
    if not _has_work(tx):
        database.empty_log(tx.db, seconds_for_readers)
        with tx.committing():
            tx.traces.note_cleared()


def _has_work(tx: Transaction) -> bool:
    return bool(tx.traces.tables()) or rewriting.has_copy(tx)


def _bytes_in_use(tx: Transaction) -> int:
    return int(tx.value("PRAGMA page_count") - tx.value("PRAGMA freelist_count")) * database.PAGE_SIZE


def _vacuum(tx: Transaction) -> None:
    with tx.committing():
        rewriting.discard(tx)
        for table in tx.traces.tables():
            while full_text.is_index(tx, table) and full_text.has_deleted_rows(tx, table):
                full_text.merge_some(tx, table)
    tx.db.execute("VACUUM")
    with tx.committing():
        tx.traces.keep({})


def _step(tx: Transaction) -> None:
    tx.settings.progress("Clearing traces", 0, None)
    deadline, left = time.monotonic() + STEP_SECONDS, tx.traces.tables()
    with tx.committing():
        while _advance(tx, left) and time.monotonic() < deadline:
            pass
        tx.traces.keep(left)


def _advance(tx: Transaction, left: dict[str, bool]) -> bool:
    """Do a little, and return whether this step may go on. `left` is as `TraceNotes.tables` gives it."""
    if copied := rewriting.under_way(tx):
        if not left.get(copied):  # it has new traces, and so may its copy
            rewriting.abandon(tx)
        elif rewriting.go_on(tx, copied):
            del left[copied]
    elif rewriting.has_copy(tx):
        rewriting.discard_some(tx)
    elif not left:
        return False
    elif not full_text.is_index(tx, table := min(left)):  # an index sorts before its own tables
        _begin(tx, table, left)
    elif full_text.has_deleted_rows(tx, table):
        full_text.merge_some(tx, table)
    else:
        del left[table]
        left |= dict.fromkeys(full_text.tables_with_terms(table), False)
        return False  # each of those is copied at once, which is enough for one step
    return True


def _begin(tx: Transaction, table: str, left: dict[str, bool]) -> None:
    _require_room(tx)
    # FTS5 writes to its tables at moments when no trigger may run.
    rewriting.begin(tx, table, at_once=full_text.belongs_to_an_index(tx, table))
    if rewriting.under_way(tx):
        left[table] = True
    else:
        del left[table]


def _require_room(tx: Transaction) -> None:
    """A copy that filled the disk would stay in the file, and leave no room for a write."""
    in_file = tx.value("PRAGMA freelist_count") * database.PAGE_SIZE
    if shutil.disk_usage(tx.settings.home).free + in_file < _bytes_in_use(tx):
        raise StorageError(
            "Clearing traces needs as much free space as the vault takes.", "free some space and try again"
        )
