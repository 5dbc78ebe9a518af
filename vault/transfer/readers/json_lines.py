"""JSON Lines, ours and the reference MCP memory server's, read a line at a time."""

import json
from collections.abc import Iterator
from typing import Any

from vault.transfer.items import Found, Position, Skip
from vault.transfer.readers.fields import from_json
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.textfile import MAX_DEPTH, MAX_LINE, TextFile


def parse(text: str) -> Any:
    """Raises RecursionError past MAX_DEPTH, since Python's own limit differs from version to version."""
    value = json.loads(text)
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return value
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return value
        level = [child for each in containers for child in (each.values() if isinstance(each, dict) else each)]
    raise RecursionError


def read(file: TextFile, dates: Dates) -> Iterator[Found]:
    for number, line in file.lines():
        place = Position(number)
        if len(line) > MAX_LINE:
            yield Skip(place, f"longer than {MAX_LINE:,} characters")
            continue
        try:
            record = parse(line)
        except RecursionError:
            yield Skip(place, f"nested more than {MAX_DEPTH} levels deep")
        except ValueError:
            yield Skip(place, "not valid JSON")
        else:
            yield from from_json(record, place, dates, ours=True)
