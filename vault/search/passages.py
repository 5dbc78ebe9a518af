"""Long texts are searched in passages, so that one fact is not drowned by the rest of its note.

Stored vectors are filed by a passage's number. A change to these cuts needs a migration that deletes them.
"""

import re
from collections.abc import Iterator

NUMBER_BITS = 12
_WHOLE_BYTES = 640
_PASSAGE_BYTES = 280  # in UTF-8 bytes, which follow a text's tokens more closely than its characters do
_SENTENCE_END = re.compile(r"[.!?。！？\n](?:\s+|(?<![.!?]))")  # one set of characters in front is quick to scan for
_BREAKS = (_SENTENCE_END, re.compile(r"\s+|[，、]"), re.compile(r".{64}", re.DOTALL))


def spans(text: str) -> list[tuple[int, int]]:
    if len(text.encode()) <= _WHOLE_BYTES:
        return [(0, len(text))]
    found, start, size = [], 0, 0
    for piece_start, piece_size in _pieces(text, 0, len(text), 0):
        if size and size + piece_size > _PASSAGE_BYTES:
            found.append((start, piece_start))
            start, size = piece_start, 0
        size += piece_size
    return [(start, end) for start, end in [*found, (start, len(text))] if not text[start:end].isspace()]


def split(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text)]


def _pieces(text: str, start: int, end: int, level: int) -> Iterator[tuple[int, int]]:
    """Sentences or, where one is too long, its words or, where one of those is, equal parts: each start and size."""
    for cut in [*(found.end() for found in _BREAKS[level].finditer(text, start, end)), end]:
        if (size := len(text[start:cut].encode())) > _PASSAGE_BYTES:
            yield from _pieces(text, start, cut, level + 1)
        elif cut > start:
            yield start, size
        start = cut
