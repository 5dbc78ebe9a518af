"""CSV as spreadsheets and shells save it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from vault.errors import InvalidInputError
from vault.transfer.items import Found, Position, Skip
from vault.transfer.readers.fields import DATE, EXPIRY, TAGS, TEXT, TYPE, field_name, memory
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.plain_text import BULLET, FENCE, HEADING
from vault.transfer.readers.textfile import MANY_PIECES, MAX_LINE, MAX_PROSE, TextFile, too_many

HEADER_SEARCH_LINES = 30
_NO_DELIMITER = "\0"  # no text file holds it, so that a single column may hold commas
_KNOWN = {*TEXT, *DATE, *TAGS, *TYPE, *EXPIRY, "id", "sensitivity"}


@dataclass
class HeaderRow:
    line: int
    delimiter: str
    titles: list[str]
    columns: list[str]
    spaced_as_prose: bool

    @property
    def unused(self) -> list[str]:
        text = next((name for name in TEXT if name in self.columns), None)
        used = {"", text, *_KNOWN.difference(TEXT)}
        return [title.strip() for title, name in zip(self.titles, self.columns, strict=True) if name not in used]


def find_header(head: list[tuple[int, str]]) -> HeaderRow | None:
    """The first of the lines that name the most known columns. What stands above it is a title."""
    declared = re.match(r'"?sep=(.)', head[0][1], re.IGNORECASE) if head else None
    candidates = [
        _header(number, line, delimiter)
        for number, line in head
        if len(line) < 10_000 and not HEADING.match(line)
        for delimiter in (declared[1] if declared else f"{_NO_DELIMITER},;\t|")
    ]
    return max((header for header in candidates if _known(header)), key=_rank, default=None)


def is_table(head: list[tuple[int, str]]) -> bool:
    """For a file whose name does not say. Notes may have a line such as `Note, this matters`, or an example."""
    header = find_header(head)
    if not header or header.delimiter == "|" or any(FENCE.match(line) for at, line in head[1:] if at < header.line):
        return False
    is_first = header.line == head[0][0]
    if header.delimiter != _NO_DELIMITER:
        return not header.spaced_as_prose or (is_first and _known(header) > 1)
    is_list = head[0][1].endswith(":") or any(HEADING.match(line) or BULLET.match(line) for _, line in head[:2])
    return is_first and header.columns[0] in TEXT and not is_list


def read(file: TextFile, header: HeaderRow | None, dates: Dates) -> Iterator[Found]:
    if not file.line_count:
        return
    if header is None or not set(header.columns) & set(TEXT):
        raise InvalidInputError(
            "The table has no text column.",
            "head the column of memories `text`, or add `--format text` to take each line as a memory",
        )
    empty_rows = 0
    for line, row in _rows(file.text(), header):
        if not "".join(row).strip():
            empty_rows += 1
            if empty_rows > MANY_PIECES:
                raise too_many(MANY_PIECES, "empty rows")
            continue
        cells = [cell.strip() for cell in row]
        if any(cells[len(header.columns) :]):
            yield Skip(Position(line), "more cells than the header has: put quotes around the text")
        elif not all(field_name(a) == b for a, b in zip(cells, header.columns, strict=False)):
            fields: dict[str, Any] = {name: cell for name, cell in zip_longest(header.columns, cells) if cell}
            yield memory(fields, Position(line), dates)


def _rows(text: str, header: HeaderRow) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_LINE)
    text = text.rstrip().removesuffix("\n```")
    has_ended = False

    def lines() -> Iterator[str]:
        nonlocal has_ended
        for line in islice(re.finditer(r".+\n?|\n", text), header.line - 1, None):
            if line.end() - line.start() > MAX_PROSE:  # as a row of empty cells it would take eight times its size
                raise csv.Error
            yield line[0]
        has_ended = True
        yield "\n"  # with a closing quote missing, the open cell swallows this, which gives the fault away

    rows = csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True)
    start = 0
    try:
        for row in rows:
            if row and has_ended:
                raise csv.Error
            yield header.line + start, row
            start = rows.line_num
    except csv.Error:
        raise InvalidInputError(
            f"A cell at line {header.line + start} has no closing quote, or is over {MAX_LINE:,} characters long, "
            f"or its line is over {MAX_PROSE:,}.",
            "mend that row, or save the file as CSV again",
        ) from None


def _known(header: HeaderRow) -> int:
    return len(_KNOWN.intersection(header.columns))


def _rank(header: HeaderRow) -> tuple[int, bool, int, int]:
    has_several = sum(map(bool, header.columns)) > 1 and not header.spaced_as_prose
    return _known(header), has_several, -header.line, len(header.columns)


def _header(number: int, line: str, delimiter: str) -> HeaderRow:
    titles = next(csv.reader([line], delimiter=delimiter))
    return HeaderRow(number, delimiter, titles, list(map(field_name, titles)), spaced_as_prose=f"{delimiter} " in line)
