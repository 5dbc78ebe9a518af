"""JSON of any size, one value at a time: the items of an array, or values that follow each other.

Streaming parsers give up at the first lone surrogate or broken value, and real exports have both.
"""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from vault.base import files
from vault.conversations.sources import limits
from vault.conversations.sources.loose_json import DECODER, is_mostly_brackets, parsed

_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*+")
_TO_NEXT_BRACKET_OR_QUOTE = re.compile(r'[^{}"]*+')
_REST_OF_STRING = re.compile(r'(?:[^"\\]++|\\.)*+', re.DOTALL)
_TO_NEXT_OBJECT = re.compile(r"[^{]*+")
_LONGEST_SPREAD_LINE = 50_000
_LONGEST_TOKEN = 16  # a fault nearer than this to the end of the window may only be where the window ends


class Parsed(NamedTuple):
    number: int  # of its line, or of its place among the values
    value: Any
    fault: str = ""


def opened(path: Path) -> io.BufferedReader:
    """Its `peek` shows enough of the start to tell what the file holds."""
    return io.BufferedReader(io.FileIO(path), limits.START_BYTES)


def values(stream: io.BufferedReader) -> Iterator[Parsed]:
    """Objects, or faults in their stead."""
    start = stream.peek()
    with io.TextIOWrapper(stream, files.declared_encoding(start), errors="replace") as text:
        yield from _lines(text) if _has_lines(start_as_text(start)) else _objects(text)


def start_as_text(start: bytes) -> str:
    return start.decode(files.declared_encoding(start), "replace").lstrip()


def _has_lines(start: str) -> bool:
    """Going by lines where that can be done, a broken object cannot take the next one along."""
    if re.match(r"\[\s*[{\]]", start):
        return False
    lines = re.split(r"[\r\n]+", start)
    # An object with a role is a message, in a conversation that is spread over several lines.
    wholes = (parsed(line.rstrip(", \t")) for line in lines if line.startswith("{"))
    return len(lines[0]) > _LONGEST_SPREAD_LINE or any(whole and "role" not in whole for whole in wholes)


def _lines(text: IO[str]) -> Iterator[Parsed]:
    for number, line in enumerate(iter(lambda: text.readline(limits.MAX_JSON + 1), ""), 1):
        if len(line) > limits.MAX_JSON:
            while line and not line.endswith("\n"):
                line = text.readline(limits.CHUNK)
            yield Parsed(number, None, limits.TOO_LONG)
        elif stripped := line.lstrip("\ufeff").strip().removesuffix(","):
            value = parsed(stripped)
            fault = limits.BROKEN if line.endswith("\n") else limits.CUT_OFF
            yield Parsed(number, value, "" if isinstance(value, dict) else fault)


def _objects(text: IO[str]) -> Iterator[Parsed]:
    window, number = _Window(text), 0
    while window.pass_over(_BETWEEN_VALUES):
        number += 1
        yield Parsed(number, *window.next_object())
    if window.is_in_array:
        yield Parsed(number + 1, None, limits.CUT_OFF)


class _Window:
    def __init__(self, source: IO[str]) -> None:
        self._source, self._at = source, 0
        self._text = source.read(limits.CHUNK)
        self._opens_array = self._text.lstrip().startswith("[")
        self._last = self._text.rstrip()[-1:]

    @property
    def is_in_array(self) -> bool:
        """Asked at the end, whether the file stops between two items."""
        return self._opens_array and self._last != "]"

    def pass_over(self, pattern: re.Pattern[str]) -> str:
        """The character after it, which is empty at the end of the file."""
        while True:
            self._at = match.end() if (match := pattern.match(self._text, self._at)) else self._at
            # The last character may be the first half of an escape.
            if self._at < len(self._text) - 1 or not self._grow():
                return self._text[self._at : self._at + 1]

    def next_object(self) -> tuple[Any, str]:
        if self._text[self._at] != "{":
            self.pass_over(_TO_NEXT_OBJECT)
            return None, limits.BROKEN
        while True:
            try:
                value, self._at = DECODER.raw_decode(self._text, self._at)
                return value, ""
            except json.JSONDecodeError as error:
                needs_more = error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LONGEST_TOKEN
            except (ValueError, RecursionError):
                needs_more = False
            held = self._text[self._at :] if needs_more else ""
            is_too_long = len(held) >= limits.MAX_JSON or is_mostly_brackets(held)
            if is_too_long or not needs_more or not self._grow():
                if self._pass_over_object():
                    return None, limits.TOO_LONG if is_too_long else limits.BROKEN
                self._opens_array = False
                return None, limits.CUT_OFF

    def _pass_over_object(self) -> bool:
        """False if it has no end."""
        depth = 0
        while sign := self.pass_over(_TO_NEXT_BRACKET_OR_QUOTE):
            self._at += 1
            if sign == '"':
                closing_quote = self.pass_over(_REST_OF_STRING)
                self._at += len(closing_quote)
            elif (depth := depth + (1 if sign == "{" else -1)) == 0:
                return True
        return False

    def _grow(self) -> bool:
        """It doubles, so that a long value is parsed only a few times over."""
        held = len(self._text) - self._at
        if more := self._source.read(max(limits.CHUNK, min(held, limits.MAX_JSON - held))):
            self._text, self._at = self._text[self._at :] + more, 0
            self._last = more.rstrip()[-1:] or self._last
        return bool(more)
