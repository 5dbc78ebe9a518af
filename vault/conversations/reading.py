"""Listing conversations, and reading one within a budget."""

from vault.base import inputs, times
from vault.conversations.turns import NEWEST_FIRST, OLDEST_FIRST, Row, Where
from vault.ledger.records import Fields
from vault.store.transaction import Transaction
from vault.types import Turn

_LONGEST_TITLE = 60


def show(row: Row, fields: Fields, title: str) -> Turn:
    return Turn(row.id, row.conversation, title, row.host, times.iso(row.created), fields["user"], fields["assistant"])


def title_of(tx: Transaction, seen: Where, conversation: str) -> str:
    """The latest that its source gave, or else its first words. Those are never copied, so they go with their turn."""
    its_turns = seen.also("conversation = ?", conversation)
    row = its_turns.also("is_titled").first(tx, NEWEST_FIRST) or its_turns.first(tx, OLDEST_FIRST)
    fields = tx.entry(row.n).fields if row else {}
    start = (fields.get("title") or fields.get("user") or "")[: 4 * _LONGEST_TITLE]
    return inputs.shortened(inputs.one_line(start), _LONGEST_TITLE)
