"""Turns as `search` sees them. They have tables of their own, so that they weigh on no recall of memories.

A turn is two messages, the user's and the reply. Each is cut into passages, and the reply's are numbered from
`FIRST_OF_REPLY`. A message's id is that of its first passage. A passage's `length` is its number of terms.
"""

import unicodedata
from typing import TYPE_CHECKING, Any, NamedTuple

from vault.base import inputs
from vault.ledger.records import Entry, Fields
from vault.search import passages, tables, terms
from vault.search.passages import NUMBER_BITS
from vault.search.tables import LAST_PASSAGE, MODEL_SHIFT
from vault.store.transaction import Transaction, View

if TYPE_CHECKING:
    from vault.search.index import Index

Condition = tuple[str, tuple[Any, ...]]  # on the `turns` table, such as a `turns.Where`

PREFIX = "turn_"
FIRST_OF_REPLY = 1024  # two passages in a row have over 280 bytes, so the longest message of a user has fewer
_NUMBERS = {"user": range(FIRST_OF_REPLY), "assistant": range(FIRST_OF_REPLY, LAST_PASSAGE + 1)}
_AN_ERASE = 0  # in the log of changes, in place of a row
_HIDES_WORDS = "·hides"  # a term that no text gives: that of a passage which has words that its terms do not show
_MOST_WORDS_LOOKED_UP = 6

_LAYOUT = tables.Layout(
    prefix=PREFIX,
    table="turns",
    columns={"created": ("created", "int64"), "start": ("start", "int32"), "length": ("length", "int16")},
    has_erased=lambda _, changed: _AN_ERASE in changed,
)


class Passage(NamedTuple):
    start: int  # in its message
    text: str


def index(tx: Transaction) -> "Index":
    from vault.search.index import Index  # needs numpy, which an import or a status must not pay for

    return Index.of(tx, _LAYOUT)


def passages_of(fields: Fields) -> dict[int, Passage]:
    """By their numbers."""
    return {
        number: Passage(start, fields[side][start:end])
        for side, numbers in _NUMBERS.items()
        if fields[side].strip()
        for number, (start, end) in zip(numbers, passages.spans(fields[side]), strict=False)
    }


def replace(tx: Transaction, before: int | None, after: Entry | None) -> None:
    """A turn was shown by the record in row `before`, and now is by `after`. They may be the same record."""
    rows = {before, after.n if after else None} - {None}
    tx.db.executemany("INSERT INTO turn_changes (n) VALUES (?)", [(n,) for n in rows])
    if after and after.n == before:
        return
    if after:
        pieces = passages_of(after.fields)
        if before is not None:
            _inherit_vectors(tx, tx.entry(before), after.n, pieces)
        _add(tx, after, pieces)
    if before is not None:
        tables.remove_rows(tx, [before], PREFIX)
        first = before << NUMBER_BITS
        tx.db.execute("DELETE FROM turn_messages WHERE id IN (?, ?)", (first, first + FIRST_OF_REPLY))


def lacking_vectors(model_number: int) -> str:
    """A condition on `turn_messages`. Their `model` spares a look at all that are known to be complete."""
    first = f"turn_messages.id + {model_number << MODEL_SHIFT}"
    made = f"SELECT count(*) FROM turn_sketches WHERE turn_sketches.id BETWEEN {first} AND {first} + passages - 1"
    return f"(model < {model_number} OR model > {model_number}) AND ({made}) < passages"


def pending_vectors(tx: Transaction, seen: Condition, model_number: int) -> int:
    """The turns that lack any."""
    lacking = f"SELECT id >> {NUMBER_BITS} FROM turn_messages WHERE {lacking_vectors(model_number)}"
    return int(tx.value(f"SELECT count(*) FROM turns WHERE n IN ({lacking}) AND {seen[0]}", *seen[1]))


def note_vectors(tx: Transaction, rows: set[int], model_number: int) -> None:
    """Mark the messages of these turns that now have all their vectors."""
    query = f"UPDATE turn_messages SET model = ? WHERE id IN (?, ?) AND NOT ({lacking_vectors(model_number)})"
    tx.db.executemany(query, [(model_number, n << NUMBER_BITS, (n << NUMBER_BITS) + FIRST_OF_REPLY) for n in rows])


def keep_vectors_of(tx: Transaction, *numbers: int) -> None:
    tables.keep_vectors_of(tx, *numbers, prefix=PREFIX)
    tx.db.execute(f"UPDATE turn_messages SET model = -1 WHERE model NOT IN (-1, {', '.join(map(str, numbers))})")


def rows_with_all_words(tx: Transaction, text: str) -> list[int] | None:
    """The rows of all turns that hold `text`, case and spacing aside, and of a few more. None if no word can tell.

    Its first and last word may be parts of longer ones, unless there is no other word to go by.
    """
    text = inputs.folded(text)
    words = [(word, terms.in_any_case(text[word.start : word.end])) for word in terms.words(text)]
    inner = {term for word, its_terms in words if word.start > 0 and word.end < len(text) for term in its_terms}
    sure = inner or {term for _, its_terms in words for term in its_terms}
    if not sure:
        return None
    longest = sorted(sure, key=lambda term: (-len(term), term))[:_MOST_WORDS_LOOKED_UP]
    with_a_term = f"SELECT rowid >> {NUMBER_BITS} FROM turn_terms(?)"
    query = f"{' INTERSECT '.join([with_a_term] * len(longest))} UNION {with_a_term}"
    return tx.column(query, *(f'"{term}"' for term in (*longest, _HIDES_WORDS)))


def _add(tx: Transaction, entry: Entry, pieces: dict[int, Passage]) -> None:
    first, remembered = entry.n << NUMBER_BITS, tx.per_connection(terms.Remembered)
    places, found = [], []
    for number, (start, text) in pieces.items():
        its_terms = remembered.of_text(text)
        ends_inside_a_word = text[-1].isalnum() and number + 1 in pieces and pieces[number + 1].text[0].isalnum()
        hides_words = ends_inside_a_word or _has_other_words_once_folded(text, its_terms, remembered)
        places.append((first + number, start, its_terms.count(" ")))
        found.append((first + number, its_terms + _HIDES_WORDS if hides_words else its_terms))
    tx.db.executemany("INSERT INTO turn_passages VALUES (?, ?, ?)", places)
    tx.db.executemany("INSERT INTO turn_terms (rowid, text) VALUES (?, ?)", found)
    of_user = sum(number < FIRST_OF_REPLY for number in pieces)
    counts = {first: of_user, first + FIRST_OF_REPLY: len(pieces) - of_user}
    tx.db.executemany("INSERT INTO turn_messages VALUES (?, ?, -1)", [each for each in counts.items() if each[1]])
    for base in tables.first_ids_of_models(tx, PREFIX):  # it has vectors already after a rebuild, or if it has grown
        note_vectors(tx, {entry.n}, base >> MODEL_SHIFT)


def _has_other_words_once_folded(text: str, its_terms: str, remembered: terms.Remembered) -> bool:
    """Quotations are compared in folded text, where a sign such as ™ or ℃ has become letters."""
    if unicodedata.is_normalized("NFKC", text):
        return False
    return not set(remembered.of_text(inputs.folded(text)).split()) <= set(its_terms.split())


def _inherit_vectors(tx: Transaction, before: Entry, n: int, pieces: dict[int, Passage]) -> None:
    """A turn that has grown keeps the vectors of the passages that it had."""
    if not before.stripped:
        same = [number for number, passage in passages_of(before.fields).items() if pieces.get(number) == passage]
        runs = [((before.n << NUMBER_BITS) + number, (n << NUMBER_BITS) + number, 1) for number in same]
        tables.copy_passage_vectors(tx, runs, PREFIX)


def _forget_in_memory(tx: Transaction, stripped: list[Entry]) -> None:
    """`replace` has seen to the tables. Each copy in memory learns from the log that it has something to drop."""
    if any(entry.type in VIEW.types for entry in stripped):
        tx.db.execute("INSERT INTO turn_changes (n) VALUES (?)", (_AN_ERASE,))
        tx.per_connection(terms.Remembered).clear()


def _remove_left_vectors(tx: Transaction, entry: Entry) -> None:
    """A release that does not know these tables may have erased the turn, and left its vectors."""
    if tables.remove_rows(tx, [entry.n], PREFIX):
        tx.traces.note(VIEW.large_tables)


_OF_PASSAGE = f"turns.id, each.id & {LAST_PASSAGE}"
_WITH_TURN = f"AS each LEFT JOIN turns ON n = each.id >> {NUMBER_BITS}"
VIEW = View(
    name="turn_search",
    version=4,
    tables=(*(PREFIX + table for table in tables.REBUILT_TABLES), "turn_messages"),
    schema=f"""
        {tables.schema(PREFIX, "start INTEGER NOT NULL, length INTEGER NOT NULL")}
        CREATE TABLE turn_messages (id INTEGER PRIMARY KEY, passages INTEGER NOT NULL, model INTEGER NOT NULL);
        CREATE INDEX turn_messages_by_model ON turn_messages (model, passages);
        """,
    types=("turn",),  # `turns` imports this module
    apply_stripped=_remove_left_vectors,
    retract=_forget_in_memory,
    large_tables=tuple(PREFIX + table for table in ("passages", "terms", "vectors", "sketches", "messages")),
    snapshot=(
        f"SELECT {_OF_PASSAGE}, start, length FROM turn_passages {_WITH_TURN}",
        f"SELECT {_OF_PASSAGE}, passages FROM turn_messages {_WITH_TURN}",
        "SELECT term, doc FROM turn_vocabulary WHERE doc > 0",
        f"SELECT count(*) FROM turn_sketches WHERE id & {(1 << MODEL_SHIFT) - 1} NOT IN (SELECT id FROM turn_passages)",
    ),
)
