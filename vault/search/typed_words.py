"""Words as someone types them into a search box: the last may be unfinished, and a text must have them all."""

import re
from collections.abc import Iterator
from itertools import pairwise

from vault.search import terms

_MOST_TERMS = 16
# The index has only stems, so "migrati" begins none of its terms. It is also tried with each ending that fits.
_ENDINGS = "able al ance ate ating ation ed ence ent er ful ible ies ing ity ive ization ize izing ly ment ness ous"
_INFLECTION = re.compile(r"(?<=...)(?:ations?|ing|ies|ed|es|[esy])$")


def conditions(typed: str) -> list[str]:
    """Queries for the `terms` table, each of which a text must match."""
    found = _terms_of(typed)
    if not found:
        return []
    *finished, last = found
    return [*(f'"{term}"' for term in finished), " OR ".join([f'"{last}"*', *map('"{}"'.format, _completions(last))])]


def places_in(text: str, typed: str) -> Iterator[tuple[int, int]]:
    """Where `text` has one of the words in any form, in order and without overlap."""
    sought = _terms_of(typed)
    stems = tuple(_INFLECTION.sub("", term) for term in sought)
    for word in terms.words(text) if sought else ():
        spelt = text[word.start : word.end]
        if terms.is_unspaced(spelt):
            yield from ((word.start + start, word.start + end) for start, end in _places_in_unspaced(spelt, sought))
        elif any(term.startswith(stems) for term in word.terms):
            yield word.start, word.end


def _terms_of(typed: str) -> list[str]:
    """A stop word is in no text's terms. Typed alone, it may still begin a longer word."""
    words = list(terms.words(typed))
    found = [term for word in words for term in _required(typed[word.start : word.end])]
    unfinished = [typed[word.start : word.end].lower() for word in words[-1:]]
    return list(dict.fromkeys(found))[:_MOST_TERMS] or [word for word in unfinished if word.isalpha()]


def _required(word: str) -> list[str]:
    letters = terms.in_any_case(word)
    if terms.is_unspaced(word):
        return [one + other for one, other in pairwise(letters)] or letters
    return letters or terms.of_text(word)[:1]  # such as C++ or v2


def _completions(start: str) -> list[str]:
    fitting = ((ending, typed) for ending in _ENDINGS.split() for typed in range(len(ending)))
    return [start + ending[typed:] for ending, typed in fitting if start.endswith(ending[:typed])]


def _places_in_unspaced(run: str, sought: list[str]) -> Iterator[tuple[int, int]]:
    is_marked = bytearray(len(run))
    for term in sought:
        for found in re.finditer(f"(?={re.escape(term)})", run):
            is_marked[found.start() : found.start() + len(term)] = b"\1" * len(term)
    return (stretch.span() for stretch in re.finditer(b"\1+", is_marked))
