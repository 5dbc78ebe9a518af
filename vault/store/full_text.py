"""Taking deleted rows out of an FTS5 index, which only marks them with a tombstone until it merges their part."""

from vault.ledger.records import damaged
from vault.store.transaction import Transaction

_PAGES_AT_ONCE = 64
_FIRST_TOMBSTONE_PAGE = 1 << 53  # by FTS5's file format. All other pages have lower ids.


def is_index(tx: Transaction, table: str) -> bool:
    return tx.value("SELECT 1 FROM sqlite_schema WHERE name = ?", f"{table}_docsize") is not None


def belongs_to_an_index(tx: Transaction, table: str) -> bool:
    return is_index(tx, table.rpartition("_")[0])


def tables_with_terms(index: str) -> list[str]:
    """Its other tables hold only sizes and settings."""
    return [f"{index}_data", f"{index}_idx"]


def has_deleted_rows(tx: Transaction, index: str) -> bool:
    """One merge of all parts is not always enough: a row may be deleted, or a part added, while it is under way."""
    return tx.value(f"SELECT 1 FROM {index}_data WHERE id >= ?", _FIRST_TOMBSTONE_PAGE) is not None


def merge_some(tx: Transaction, index: str) -> None:
    """A positive number goes on with a merge. Where that does nothing, a negative one begins a merge of all parts."""
    for pages in (_PAGES_AT_ONCE, -_PAGES_AT_ONCE):
        before = tx.db.total_changes
        tx.db.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)", (pages,))
        if tx.db.total_changes - before > 1:
            return
    raise damaged("The search index cannot be cleared of what was erased.")
