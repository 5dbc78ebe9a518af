"""What a text costs a language model, estimated a little high and without loading a tokenizer."""

import re
from math import ceil

_PIECE = re.compile(r" ?([A-Za-z0-9]+|[^ ])| ", re.DOTALL)
_SAYABLE = re.compile(r"(?!.*[^aeiouy]{4})(?:[A-Z]?[a-z]{1,15})")
_ENGLISH = frozenset(
    "after and are at be been before but by for from had has have her his how if into it its must my never not now "
    "only or our run runs she should than that the their there they this through to use user uses was were what "
    "when which who with would you your".split()
)
_LETTERS_PER_TOKEN_IN_A_WORD, _IN_A_NAME, _IN_A_CODE = 4.5, 2.7, 1.2
_LONGEST_PLAIN_WORD = 10
_MOST_CHARACTERS_PER_TOKEN = 8


def estimate(text: str) -> int:
    pieces = _PIECE.findall(text)
    words = [piece.lower() for piece in pieces if piece.isalpha()]
    is_english = 12 * sum(word in _ENGLISH for word in words) >= len(words)
    return ceil(sum(_cost(piece, is_english) for piece in pieces))


def length_within(text: str, tokens: int) -> int:
    """The length of a start of `text` that costs at most `tokens`, and not much less unless it is the whole."""
    length = min(len(text), max(tokens, 0) * _MOST_CHARACTERS_PER_TOKEN)
    while length and (cost := estimate(text[:length])) > tokens:
        length = length * tokens // cost
    return length


def _cost(piece: str, is_english: bool) -> float:
    if not piece.isascii():  # no tokenizer spends more than one token on a byte
        return len(piece.encode()) + 1
    if len(piece) < 2 or piece.lower() in _ENGLISH:
        return 1
    if not _SAYABLE.fullmatch(piece):
        return len(piece) / (2 if piece.isdigit() and len(piece) in (2, 4) else _IN_A_CODE)
    if not is_english:
        return ceil(len(piece) / 2)
    is_plain = piece.islower() and len(piece) <= _LONGEST_PLAIN_WORD
    return max(1, len(piece) / (_LETTERS_PER_TOKEN_IN_A_WORD if is_plain else _IN_A_NAME))
