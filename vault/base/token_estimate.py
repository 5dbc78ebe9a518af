"""An upper estimate of what a text costs a language model, made without loading a tokenizer."""

import re
from math import ceil

_PIECE = re.compile(r" ?([A-Za-z0-9]+|[^ ])| ", re.DOTALL)
_SAYABLE = re.compile(r"(?!.*[^aeiouy]{4})(?:[A-Z]?[a-z]{1,15})")
_ENGLISH = frozenset(
    "and are at be been but by for from had has have her his how if into is it its my not of or our she should "
    "than that the their there they this to use uses was were what when which who with would you your".split()
)


def estimate(text: str) -> int:
    """No tokenizer spends more than one token on a byte; only words that can be spoken are counted as cheaper."""
    pieces = _PIECE.findall(text)
    english = 10 * sum(piece.lower() in _ENGLISH for piece in pieces) >= len(pieces)
    letters_per_token = 3.5 if english else 2
    total = 0
    for piece in pieces:
        if not piece.isascii():
            total += len(piece.encode()) + 1
        elif piece.lower() in _ENGLISH or len(piece) < 2:
            total += 1
        elif len(piece) < 17 and _SAYABLE.fullmatch(piece):
            total += ceil(len(piece) / letters_per_token)
        else:
            total += len(piece)
    return total
