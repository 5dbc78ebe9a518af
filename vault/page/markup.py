"""Stored text as HTML that is only text, with matches or differences marked."""

import re
from difflib import SequenceMatcher

from markupsafe import Markup, escape

from vault.internal import places_in

# A model reads these, and a person would not see them, or would see the text in another order. A flag is spared.
_HIDDEN = re.compile(
    "(\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f)"
    "|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e\U000e0000-\U000e007f]"
)
_PIECE = re.compile(r"\s+|[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|.", re.DOTALL)  # Chinese and Japanese, by character
_MOST_PIECES_COMPARED = 2000  # comparing takes more than linear time
_LEAD = 60  # characters that an excerpt shows before its first match


def marked(text: str, words: str = "") -> Markup:
    """With each of the typed `words` in a <mark>."""
    parts, position = [], 0
    for start, end in places_in(text, words):
        parts += [_visible(text[position:start]), Markup("<mark>{}</mark>").format(_visible(text[start:end]))]
        position = end
    return Markup().join([*parts, _visible(text[position:])])


def excerpt(text: str, words: str = "", longest: int = 320) -> Markup:
    """The start of a long text, or the part with its first match."""
    first_match = next(places_in(text, words), (0, 0))[0] if len(text) > longest else 0
    start = first_match - _LEAD if first_match > longest // 2 else 0
    cut = text[start : start + longest]
    return marked(f"{'… ' if start else ''}{cut}{' …' if start + longest < len(text) else ''}", words)


def compared_with(text: str, earlier: str) -> Markup:
    """With what it has lost in a <del>, and what it has gained in an <ins>."""
    old, new = _PIECE.findall(earlier), _PIECE.findall(text)
    start = _shared_at_start(old, new)
    end = _shared_at_start(old[start:][::-1], new[start:][::-1])
    lost, gained = old[start : len(old) - end], new[start : len(new) - end]
    middle = _changes(lost, gained) if len(lost) + len(gained) <= _MOST_PIECES_COMPARED else _replaced(lost, gained)
    return _visible("".join(new[:start])) + middle + _visible("".join(new[len(new) - end :]))


def advice(sentence: str) -> Markup:
    """One of our own, in which a command stands between backticks."""
    parts = (sentence[:1].upper() + sentence[1:]).split("`")
    return Markup().join(Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts))


def _shared_at_start(old: list[str], new: list[str]) -> int:
    shorter = min(len(old), len(new))
    return next((number for number in range(shorter) if old[number] != new[number]), shorter)


def _changes(old: list[str], new: list[str]) -> Markup:
    """Changes that only a space keeps apart read better as one."""
    parts, old_at, new_at = [], 0, 0
    for old_start, new_start, size in SequenceMatcher(None, old, new).get_matching_blocks():
        same = "".join(new[new_start : new_start + size])
        if not same.isspace():
            parts += [_replaced(old[old_at:old_start], new[new_at:new_start]), _visible(same)]
            old_at, new_at = old_start + size, new_start + size
    return Markup().join(parts)


def _replaced(old: list[str], new: list[str]) -> Markup:
    changes = ((tag, _visible("".join(pieces))) for tag, pieces in (("del", old), ("ins", new)) if pieces)
    return Markup().join(Markup("<{0}>{1}</{0}>").format(tag, text) for tag, text in changes)


def _visible(text: str) -> Markup:
    return escape(_HIDDEN.sub(lambda found: found[1] or found[0].encode("unicode_escape").decode(), text))
