"""Turns that quote a memory word for word. They are as private as it is, and lose those lines when it is erased."""

from collections.abc import Iterator

from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.conversations import turn_indexing, turn_visibility, turns
from vault.conversations.turns import TurnRow, Where
from vault.ledger.records import Fields
from vault.memories.erasure import erase_everywhere
from vault.memories.quoting import Quotes
from vault.memories.rows import EVERYTHING
from vault.store.transaction import Transaction

_TEXTS = ("title", "user", "assistant")
_ERASED = "[erased]"
_PII = SENSITIVITIES.index("pii")


def is_quoted(quotes: Quotes, fields: Fields) -> bool:
    return any(quotes.are_in(fields.get(name) or "") for name in _TEXTS)


def private_texts(tx: Transaction) -> Quotes | None:
    rows = EVERYTHING.also("sensitivity >= ?", _PII).rows(tx)
    return Quotes(entry.fields["text"] for entry in tx.entries(row.n for row in rows)) if rows else None


def withhold(tx: Transaction, context: Context, texts: list[str]) -> None:
    """Make the turns that quote one of these pii."""
    for text in texts:
        likely, rows = turn_visibility.changeable(tx, context), turn_indexing.rows_with_all_words(tx, text)
        likely = likely if rows is None else likely.among("n", rows)
        for row in list(_that_quote(tx, likely.also("sensitivity < ?", _PII), Quotes([text]))):
            turns.write(tx, context, row.id, row.conversation, tx.entry(row.n).fields | {"sensitivity": "pii"})


def that_quote(tx: Transaction, context: Context, quotes: Quotes) -> list[TurnRow]:
    """Of those that the caller may change."""
    return list(_that_quote(tx, turn_visibility.changeable(tx, context), quotes))


def _that_quote(tx: Transaction, among: Where, quotes: Quotes) -> Iterator[TurnRow]:
    for row in among.rows(tx):
        if any(is_quoted(quotes, record.fields) for record in turns.records_of(tx, row.id)):
            yield row


def lines_with(tx: Transaction, row: TurnRow, quotes: Quotes) -> str:
    fields = tx.entry(row.n).fields
    return "\n".join(line for name in _TEXTS for line in fields.get(name, "").split("\n") if quotes.are_in(line))


def erase_lines(tx: Transaction, context: Context, rows: list[TurnRow], quotes: Quotes) -> None:
    """A copy of each turn without those lines takes the place of all its records."""
    replaced = [record.id for row in rows for record in turns.records_of(tx, row.id)]
    for row in rows:
        fields = tx.entry(row.n).fields
        fields |= {name: _without(quotes, fields[name]) for name in _TEXTS if name in fields}
        fields |= {"final": True, "sensitivity": SENSITIVITIES[row.sensitivity]}
        turns.write(tx, context, row.id, row.conversation, fields)
    erase_everywhere(tx, replaced)


def _without(quotes: Quotes, text: str) -> str:
    """For a quotation that runs over several lines, all of the text goes."""
    if not quotes.are_in(text):
        return text
    rest = "\n".join(_ERASED if quotes.are_in(line) else line for line in text.split("\n"))
    return _ERASED if quotes.are_in(rest) else rest
