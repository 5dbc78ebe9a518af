"""Finding a memory's text where something else quotes it."""

import re
from collections import Counter
from collections.abc import Iterable

from vault.base import inputs
from vault.context import Context
from vault.ledger.records import Entry
from vault.memories import fold, visibility
from vault.memories.rows import EVERYTHING
from vault.store import chains
from vault.store.transaction import Transaction

NOTES = ("evidence", "reason")  # the fields in which a record about one memory may quote another
_WORD = re.compile("[a-z0-9]+")


class Quotes:
    def __init__(self, texts: Iterable[str]) -> None:
        """Each is filed under its rarest word, so that a text is compared with few of many thousands."""
        words = {quote: _WORD.findall(quote) for text in texts if (quote := inputs.folded(text).rstrip(".!"))}
        counts = Counter(word for found in words.values() for word in found)
        self._by_word: dict[str, list[str]] = {}
        for quote, found in words.items():
            self._by_word.setdefault(min(found, key=counts.__getitem__, default=""), []).append(quote)

    def are_in(self, text: str) -> bool:
        """As whole words: "Al" is not in every "always"."""
        text = inputs.folded(text)
        quotes = (quote for word in {"", *_WORD.findall(text)} for quote in self._by_word.get(word, ()))
        patterns = (rf"(?<![a-z0-9]){re.escape(quote)}(?![a-z0-9])" for quote in quotes if quote in text)
        return any(re.search(pattern, text) for pattern in patterns)


def notes_of(entry: Entry) -> str:
    return "\n".join(entry.fields[name] for name in NOTES if entry.fields.get(name))


def subject_of(entry: Entry) -> str:
    """The id of the memory that a record is about, or of one of several twins."""
    return entry.id if entry.type == fold.STORE else min(entry.referred, default="")


def records_that_quote(tx: Transaction, context: Context, quotes: Quotes) -> list[Entry]:
    """In their notes, which no index holds, so all that mention a memory are read. Only what the caller may change."""
    keys, found = [f'"{name}":'.encode() for name in NOTES], {}
    for n, record in tx.records("n IN (SELECT mentions.n FROM memories JOIN mentions USING (id))"):
        if record.content and any(key in record.content for key in keys):
            entry = record.entry(n)
            if entry.type in fold.VIEW.types and quotes.are_in(notes_of(entry)):
                about = EVERYTHING.also("id = ?", subject_of(entry)).rows(tx)
                if any(visibility.may_change(tx, context, row) for row in about):
                    found[entry.id] = entry
    return list(found.values())


def destroy_notes(tx: Transaction, entries: list[Entry]) -> None:
    for entry in entries:
        tx.redact(entry, NOTES)
    if entries:  # an older release knows no redaction, and its `verify` would take the stripped records for damage
        tx.append(chains.LOSS, {"gaps": [], "contents": [entry.id for entry in entries]})
