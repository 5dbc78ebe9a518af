"""A conversation's title. It may tell of any turn, so it has records of its own, which go when one is erased."""

from collections.abc import Iterable

from vault.base import inputs
from vault.context import Context
from vault.conversations.turns import EVERY_TURN, OF_CONVERSATION, OLDEST_FIRST, Where
from vault.ledger.records import Entry
from vault.memories.rows import derived_id
from vault.store.transaction import Transaction

TYPE = "title"
OF_TITLE = "title"  # the role of the reference that all of one conversation's share
_LONGEST_SHOWN = 60


def id_of(conversation: str) -> str:
    return derived_id(f"title {conversation}")


def ids_of(conversations: Iterable[str]) -> list[str]:
    return [id_of(each) for each in dict.fromkeys(conversations)]


def records(tx: Transaction, conversation: str) -> list[Entry]:
    """The oldest first."""
    return [entry for entry in tx.mentioning(id_of(conversation)) if entry.type == TYPE]


def is_new(tx: Transaction, conversation: str, masked: str) -> bool:
    is_barred = tx.is_erased(id_of(conversation)) or tx.is_erased(conversation)
    return not is_barred and all(entry.fields["title"] != masked for entry in records(tx, conversation))


def write(tx: Transaction, context: Context, conversation: str, masked: str) -> None:
    context.append(tx, TYPE, {"title": masked}, {OF_TITLE: [id_of(conversation)], OF_CONVERSATION: [conversation]})


def shown(tx: Transaction, seen: Where, conversation: str) -> str:
    """The latest that its source gave, if the caller reads all its turns, and otherwise its first words."""
    its_turns = EVERY_TURN.also("conversation = ?", conversation)
    given = records(tx, conversation)
    if given and not its_turns.also(f"NOT ({seen.sql})", *seen.parameters).first(tx):
        text = given[-1].fields["title"]
    else:
        first = seen.also("conversation = ?", conversation).first(tx, OLDEST_FIRST)
        text = tx.entry(first.n).fields["user"] if first else ""
    return inputs.shortened(inputs.one_line(text[: 4 * _LONGEST_SHOWN]), _LONGEST_SHOWN)
