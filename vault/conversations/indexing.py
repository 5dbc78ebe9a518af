"""Turns as `search` sees them."""

from vault.ledger.records import Entry
from vault.store.transaction import Transaction, View


def replace(tx: Transaction, before: int | None, after: Entry | None) -> None:
    """A turn was shown by the record in row `before`, and now is by `after`. They may be the same record."""


VIEW = View(name="turn_search", version=1)
