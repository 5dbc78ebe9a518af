"""Files from other tools, as things to import. `read` raises any fault of a whole file before it yields anything."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vault.base import inputs
from vault.errors import InvalidInputError
from vault.transfer.items import Found, History, Item, Reading, Skip
from vault.transfer.readers import folders, json_document, json_lines, prose, spreadsheet
from vault.transfer.readers.fields import named
from vault.transfer.readers.file_dates import ORDERS, Dates
from vault.transfer.readers.recognise import JSON_DOCUMENT, head, recognise
from vault.transfer.readers.textfile import TextFile, refuse_unread, too_many

_DOCUMENTS = ("memseal", "mem0", "mcp-memory-service", "claude-export")
FORMATS = ("jsonl", "mcp-memory", *_DOCUMENTS, *prose.FORMATS, "csv")
MOST_UNUSABLE = 1_100_000  # more than a spreadsheet has rows


def read(
    path: Path, *, format: str | None = None, encoding: str | None = None, date_order: str | None = None
) -> Reading:
    format = format and inputs.choice("`--format`", format, FORMATS)
    order = date_order and inputs.choice("`--date-order`", date_order, ORDERS)
    with suppress(MemoryError):  # the error below is made only once this has let go of what was read
        if str(path) != "-" and path.is_dir():
            return folders.read(path, format, encoding, order)
        return _file(TextFile(path, encoding), format, Dates(order))
    raise InvalidInputError("The file needs more memory than this process may have.", "split it, and import each part")


def _file(file: TextFile, format: str | None, dates: Dates) -> Reading:
    shape = format or recognise(file)
    if shape in ("jsonl", "mcp-memory"):
        is_a_scripts = file.path.suffix.lower() != ".json"  # which may have had nothing to add
        return _streamed(shape, dates, lambda: json_lines.read(file, dates), may_be_empty=is_a_scripts)
    if shape == "csv":
        header = spreadsheet.find_header(head(file))
        source = _streamed(shape, dates, lambda: spreadsheet.read(file, header, dates))
        return replace(source, unused_columns=header.unused if header else [])
    if shape in (JSON_DOCUMENT, *_DOCUMENTS):
        document = json_document.load(file)
        tool = format or json_document.recognise(document)
        return _streamed(tool, dates, lambda: json_document.read(document, tool, dates), may_be_empty=tool == "memseal")
    source = prose.read(file, format, dates)
    if dates.settle():
        source = prose.read(file, format, dates)
    refuse_unread(source.found)
    return source


def _streamed(
    format: str, dates: Dates, reader: Callable[[], Iterable[Found]], *, may_be_empty: bool = False
) -> Reading:
    """It is read twice, first only for its faults, people and order of dates, so that the items are never all held."""
    total = unusable = 0
    people: set[str] = set()
    for found in reader():
        total += 1
        unusable += isinstance(found, Skip) or (isinstance(found, History) and not named(found.record))
        if unusable > MOST_UNUSABLE:
            raise too_many(MOST_UNUSABLE, "items that cannot be imported")
        if isinstance(found, Item) and found.person and len(people) < 2:
            people.add(found.person)
    dates.settle()
    if not total and not may_be_empty:  # as a failed export leaves it
        raise InvalidInputError("The file holds no memories: it has no rows or records.", "export it again")
    if unusable == total:
        refuse_unread(reader())
    return Reading(format, _with_people(reader()) if len(people) > 1 else reader(), total)


def _with_people(found: Iterable[Found]) -> Iterator[Found]:
    for each in found:
        yield replace(each, text=f"{each.person}: {each.text}") if isinstance(each, Item) and each.person else each
