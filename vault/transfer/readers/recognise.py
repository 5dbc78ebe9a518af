"""Which reader a file needs. Its extension decides, and only where that says nothing do its first lines."""

import re
from itertools import islice, pairwise

from vault.transfer.readers import prose, spreadsheet
from vault.transfer.readers.textfile import MAX_LINE, TextFile

JSON_DOCUMENT = "json"  # whose export it is shows only once it is parsed
PROSE = "prose"  # Markdown or plain text
_OPENS_JSON = re.compile(r'\{(?![{%])|\[{3}|\[\[?\s*(?:[{"]|(?:\d[\d, ]*)?\]*$)')
_RECORD = re.compile(r'\{.*"(?:text|memory|content|type)"\s*:', re.IGNORECASE)
_GRAPH_RECORD = re.compile(r'"(?:entityType|relationType|observations)"\s*:', re.IGNORECASE)


def head(file: TextFile) -> list[tuple[int, str]]:
    return list(islice(file.lines(), spreadsheet.HEADER_SEARCH_LINES))


def recognise(file: TextFile) -> str:
    suffix = file.path.suffix.lower()
    if prose.is_markdown(file.path):
        return PROSE
    if suffix in (".csv", ".tsv"):
        return "csv"
    start = head(file)
    lines = [line for _, line in start if not line.startswith(("```", "//"))]
    opens_json = bool(lines and _OPENS_JSON.match(lines[0]))
    if not opens_json and suffix not in (".json", ".jsonl", ".ndjson"):
        has_records = len(lines) == len(start) and any(map(_RECORD.match, lines))  # and not an example, in a fence
        return "jsonl" if has_records else "csv" if spreadsheet.is_table(start) else PROSE
    # The extension cannot tell these apart: the reference MCP server keeps JSON Lines in `memory.json`.
    if len(lines) > 1 and (record := _first_record(lines)):
        return "mcp-memory" if _GRAPH_RECORD.search(record) else "jsonl"
    return JSON_DOCUMENT if opens_json or (lines and suffix == ".json") else "jsonl"


def _first_record(lines: list[str]) -> str | None:
    """A line that is an object on its own, and no part of a larger document."""
    for previous, line in pairwise(["", *lines]):
        if line[0] == "{" and (line[-1] == "}" or len(line) > MAX_LINE) and not previous.endswith(("[", "},")):
            return line
    return None
