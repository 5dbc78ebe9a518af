"""Files from other tools, as things to import. `read` raises any fault of a whole file before it yields anything."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from vault.base import inputs
from vault.errors import InvalidInputError
from vault.transfer.items import Found, Reading
from vault.transfer.readers import json_document, json_lines, plain_text, spreadsheet
from vault.transfer.readers.file_dates import ORDERS, Dates
from vault.transfer.readers.recognise import JSON_DOCUMENT, head, recognise
from vault.transfer.readers.textfile import MAX_PROSE, TextFile

FORMATS = ("jsonl", "memseal", "mcp-memory", "mem0", "mcp-memory-service", "markdown", "claude-memory", "text", "csv")


def read(
    path: Path, *, format: str | None = None, encoding: str | None = None, date_order: str | None = None
) -> Reading:
    format = format and inputs.choice("`--format`", format, FORMATS)
    dates = Dates(date_order and inputs.choice("`--date-order`", date_order, ORDERS))
    if path.is_dir():
        return _folder(path, format, encoding, dates)
    file = TextFile(path, encoding)
    shape = format or recognise(file)
    if shape in ("jsonl", "mcp-memory"):
        return Reading(shape, json_lines.read(file, dates), file.line_count)
    if shape == "csv":
        header = spreadsheet.find_header(head(file))
        source = _whole(shape, dates, lambda: spreadsheet.read(file, header, dates))
        return replace(source, unused_columns=header.unused if header else [])
    if shape in (JSON_DOCUMENT, "memseal", "mem0", "mcp-memory-service"):
        document = json_document.load(file)
        tool = format or json_document.recognise(document)
        return _whole(tool, dates, lambda: json_document.read(document, tool, dates))
    text = file.text(MAX_PROSE)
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


def _whole(format: str, dates: Dates, reader: Callable[[], Iterable[Found]]) -> Reading:
    found = list(reader())
    if dates.settle():
        found = list(reader())
    return Reading(format, found, len(found))
