"""Turns that quote a memory word for word. They are as private as it is, and lose those lines when it is erased."""

from typing import NamedTuple

from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.conversations import titles, turn_indexing, turn_visibility, turns
from vault.conversations.turns import TurnRow, Where
from vault.ledger.records import Fields
from vault.memories.erasure import erase_everywhere
from vault.memories.quoting import Quotes
from vault.memories.rows import EVERYTHING
from vault.search import terms
from vault.store.transaction import Transaction

_SIDES = ("user", "assistant")
_ERASED = "[erased]"
_PII = SENSITIVITIES.index("pii")
_FEWEST_CHARACTERS, _FEWEST_TERMS = 12, 2
_MOST_LOOKED_UP = 500  # texts. For more, reading every turn is quicker than asking the index for each.


class QuotingTurns(NamedTuple):
    """What the erasure of some memories takes from conversations."""

    quotes: Quotes
    rows: list[TurnRow]
    titled: list[str]  # the conversations that lose their titles
    by_chance: int = 0  # turns that have a text which is too short to count, and stay as they are


def can_be_quoted(text: str) -> bool:
    """A word such as "pnpm" stands in many turns that have nothing to do with a memory of it."""
    return len(text.strip()) >= _FEWEST_CHARACTERS and len(terms.of_text(text)) >= _FEWEST_TERMS


def _is_quoted(quotes: Quotes, fields: Fields) -> bool:
    return any(quotes.are_in(fields[side]) for side in _SIDES)


def private_texts(tx: Transaction, project: str) -> Quotes | None:
    """Those that withhold a turn of this project. Every project's withhold a global one."""
    private = EVERYTHING.also("sensitivity >= ?", _PII)
    rows = (private.also("+project IN (?, '')", project) if project else private).rows(tx)
    texts = [entry.fields["text"] for entry in tx.entries(row.n for row in rows)]
    return Quotes(filter(can_be_quoted, texts)) if texts else None


def withhold(tx: Transaction, context: Context, texts: list[str]) -> int:
    """Make the turns that quote one of these pii, and erase the titles that do. Returns how many turns there were."""
    lower = turn_visibility.changeable(tx, context).also("sensitivity < ?", _PII)
    quotable = list(filter(can_be_quoted, texts))
    rows = _with_any(tx, lower, quotable)
    for row in rows:
        _make_pii(tx, context, row)
    erase_everywhere(tx, titles.ids_of(_titled_with(tx, lower, Quotes(quotable))))
    return len(rows)


def withhold_by_id(context: Context, id: str) -> None:
    """For the source of a pii memory, which may say the same without quoting it."""
    with context.store.writing(create=False) as tx:
        for row in turn_visibility.changeable(tx, context).also("id = ? AND sensitivity < ?", id, _PII).rows(tx):
            _make_pii(tx, context, row)


def _make_pii(tx: Transaction, context: Context, row: TurnRow) -> None:
    turns.write(tx, context, row.id, row.conversation, tx.entry(row.n).fields | {"sensitivity": "pii"})


def that_quote(tx: Transaction, context: Context, texts: list[str]) -> QuotingTurns:
    """Of those that the caller may change."""
    changeable, quotable = turn_visibility.changeable(tx, context), list(filter(can_be_quoted, texts))
    quotes, rows = Quotes(quotable), _with_any(tx, changeable, quotable)
    titled = [*(row.conversation for row in rows), *_titled_with(tx, changeable, quotes)]
    by_chance = _with_any(tx, changeable, [text for text in texts if not can_be_quoted(text)])
    return QuotingTurns(quotes, rows, titled, len(by_chance))


def _titled_with(tx: Transaction, among: Where, quotes: Quotes) -> list[str]:
    return [
        conversation
        for conversation in tx.column(f"SELECT DISTINCT conversation FROM turns WHERE {among.sql}", *among.parameters)
        if any(quotes.are_in(record.fields["title"]) for record in titles.records(tx, conversation))
    ]


def _with_any(tx: Transaction, among: Where, texts: list[str]) -> list[TurnRow]:
    if not texts:
        return []
    if (likely := _likely_rows(tx, texts)) is not None:
        among = among.among("n", likely)
    quotes, rows = Quotes(texts), tx.settings.track("Looking for quotations", among.rows(tx))
    return [row for row in rows if any(_is_quoted(quotes, record.fields) for record in turns.records_of(tx, row.id))]


def _likely_rows(tx: Transaction, texts: list[str]) -> list[int] | None:
    """None where all turns have to be read. The index knows only the record that shows a turn, and not its others."""
    if len(texts) > _MOST_LOOKED_UP:
        return None
    likely = set(turns.rows_with_other_records(tx))
    for text in texts:
        if (rows := turn_indexing.rows_with_all_words(tx, text.rstrip(".!"))) is None:
            return None
        likely.update(rows)
    return sorted(likely)


def lines_with(tx: Transaction, row: TurnRow, quotes: Quotes) -> str:
    fields = tx.entry(row.n).fields
    return "\n".join(line for side in _SIDES for line in fields[side].split("\n") if quotes.are_in(line))


def erase_lines(tx: Transaction, context: Context, quoting: QuotingTurns) -> None:
    """A copy of each turn without those lines takes the place of all its records."""
    replaced = [record.id for row in quoting.rows for record in turns.records_of(tx, row.id)]
    for row in quoting.rows:
        fields = tx.entry(row.n).fields
        fields |= {side: _without(quoting.quotes, fields[side]) for side in _SIDES}
        fields |= {"final": True, "sensitivity": SENSITIVITIES[row.sensitivity]}
        turns.write(tx, context, row.id, row.conversation, fields)
    erase_everywhere(tx, [*replaced, *titles.ids_of(quoting.titled)])


def _without(quotes: Quotes, text: str) -> str:
    """For a quotation that runs over several lines, all of the text goes."""
    if not quotes.are_in(text):
        return text
    rest = "\n".join(_ERASED if quotes.are_in(line) else line for line in text.split("\n"))
    return _ERASED if quotes.are_in(rest) else rest
