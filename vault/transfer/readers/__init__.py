"""Files from other tools, as things to import. `read` raises any fault of a whole file before it yields anything."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vault.base import inputs
from vault.errors import InvalidInputError
from vault.transfer.items import Found, History, Reading, Skip
from vault.transfer.readers import json_document, json_lines, plain_text, spreadsheet
from vault.transfer.readers.fields import named
from vault.transfer.readers.file_dates import ORDERS, Dates
from vault.transfer.readers.recognise import JSON_DOCUMENT, head, recognise
from vault.transfer.readers.textfile import TextFile, too_many

FORMATS = ("jsonl", "memseal", "mcp-memory", "mem0", "mcp-memory-service", "markdown", "claude-memory", "text", "csv")
MOST_UNUSABLE = 1_100_000  # more than a spreadsheet has rows


def read(
    path: Path, *, format: str | None = None, encoding: str | None = None, date_order: str | None = None
) -> Reading:
    format = format and inputs.choice("`--format`", format, FORMATS)
    dates = Dates(date_order and inputs.choice("`--date-order`", date_order, ORDERS))
    with suppress(MemoryError):  # the error below is made only once this has let go of what was read
        return _read(path, format, encoding, dates)
    raise InvalidInputError("The file needs more memory than this process may have.", "split it, and import each part")


def _read(path: Path, format: str | None, encoding: str | None, dates: Dates) -> Reading:
    if path.is_dir():
        return _folder(path, format, encoding, dates)
    file = TextFile(path, encoding)
    shape = format or recognise(file)
    if shape in ("jsonl", "mcp-memory"):
        return _streamed(shape, dates, lambda: json_lines.read(file, dates))
    if shape == "csv":
        header = spreadsheet.find_header(head(file))
        source = _streamed(shape, dates, lambda: spreadsheet.read(file, header, dates))
        return replace(source, unused_columns=header.unused if header else [])
    if shape in (JSON_DOCUMENT, "memseal", "mem0", "mcp-memory-service"):
        document = json_document.load(file)
        tool = format or json_document.recognise(document)
        return _streamed(tool, dates, lambda: json_document.read(document, tool, dates))
    text = file.prose()
    if shape == "text":
        return _whole(shape, dates, lambda: plain_text.read(text, dates))
    from vault.transfer.readers import claude_memory, markdown  # their parsers are slow to import

    return _whole(shape, dates, lambda: (markdown.read if shape == "markdown" else claude_memory.read)(text, dates))


def _folder(path: Path, format: str | None, encoding: str | None, dates: Dates) -> Reading:
    if format not in (None, "claude-memory"):
        raise InvalidInputError(f"That is a folder, and `--format {format}` reads one file.", "name a file in it")
    from vault.transfer.readers import claude_memory

    texts = claude_memory.load_folder(path, encoding)
    return _whole("claude-memory", dates, lambda: claude_memory.read_folder(texts, dates))


def _streamed(format: str, dates: Dates, reader: Callable[[], Iterable[Found]]) -> Reading:
    """It is read twice, first only for its faults and its order of dates, so that the items are never all held."""
    total = unusable = 0
    for found in reader():
        total += 1
        unusable += isinstance(found, Skip) or (isinstance(found, History) and not named(found.record))
        if unusable > MOST_UNUSABLE:
            raise too_many(MOST_UNUSABLE, "items that cannot be imported")
    dates.settle()
    return Reading(format, reader(), total)


def _whole(format: str, dates: Dates, reader: Callable[[], Iterable[Found]]) -> Reading:
    found = list(reader())
    if dates.settle():
        found = list(reader())
    return Reading(format, found, len(found))
