"""The values that the owner's policy says never to mask."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from vault.masking.patterns import Found, regex

_LONG_NUMBER = r"\d(?:[- ]?\d){8,}"


class Unmasked:
    def __init__(self, values: Sequence[str]) -> None:
        # A look-ahead, because two occurrences may overlap.
        self._patterns = [re.compile(f"(?=({_pattern(value)}))") for value in values]

    def drop_from(self, found: list[Found], text: str) -> list[Found]:
        """Drop what lies wholly inside a listed value. A longer secret that only contains one is still masked."""
        listed = sorted(match.span(1) for pattern in self._patterns for match in pattern.finditer(text))
        starts = [start for start, _ in listed]
        furthest_ends = list(accumulate((end for _, end in listed), max, initial=0))
        return [(start, end, name) for start, end, name in found if end > furthest_ends[bisect_right(starts, start)]]


def _pattern(value: str) -> str:
    """A card is the same card however its digits are grouped."""
    if regex(_LONG_NUMBER).fullmatch(value):
        return r"[- \xa0]?".join(filter(str.isdigit, value))
    return re.escape(value)
