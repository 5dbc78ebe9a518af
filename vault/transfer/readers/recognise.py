"""Which reader a file needs, going by what it holds."""

import re
from itertools import islice

from vault.errors import InvalidInputError
from vault.transfer.items import MARKDOWN_TITLE
from vault.transfer.readers import spreadsheet
from vault.transfer.readers.fields import TEXT, TYPE
from vault.transfer.readers.notes import DATED, FRONT_MATTER
from vault.transfer.readers.plain_text import BULLET, FENCE, HEADING, PREAMBLE
from vault.transfer.readers.textfile import MAX_LINE, TextFile

JSON_DOCUMENT = "json"  # whose export it is shows only once it is parsed
_OPENS_JSON = re.compile(r'\{(?![{%])|\[{3}|\[\[?\s*(?:[{"]|(?:\d[\d, ]*)?\]*$)')
_RECORD = re.compile(rf'\{{.*"(?:{"|".join((*TEXT, *TYPE))})"\s*:', re.IGNORECASE)
_GRAPH_RECORD = re.compile(r'"(?:entityType|relationType|observations)"\s*:', re.IGNORECASE)
_MARKUP = re.compile(r"#{1,6}[ \xa0]|<!--|={3,}\s*$|(?:  |\t)\s*[-*+] |\| ?:?---")
_PROSE_FENCES = ("", "text", "txt", "plaintext", "markdown", "md")


def head(file: TextFile) -> list[tuple[int, str]]:
    return list(islice(file.lines(), spreadsheet.HEADER_SEARCH_LINES))


def recognise(file: TextFile) -> str:
    start, suffix = head(file), file.path.suffix.lower()
    unwrapped = [line for _, line in start if not line.startswith(("```", "//"))]
    opens_json = bool(unwrapped and _OPENS_JSON.match(unwrapped[0]))
    if len(unwrapped) > 1 and (record := _first_record(file, opens_json)):
        return "mcp-memory" if _GRAPH_RECORD.search(record) else "jsonl"
    if opens_json:
        return JSON_DOCUMENT
    if spreadsheet.is_table(start, named_so=suffix in (".csv", ".tsv")):
        return "csv"
    if suffix in (".jsonl", ".ndjson") and not any(HEADING.match(line) or BULLET.match(line) for _, line in start):
        return "jsonl"
    return _prose(file, suffix)


def _first_record(file: TextFile, opens_json: bool) -> str | None:
    """A line that is an object on its own: no part of a larger document, and no example in a code block."""
    previous, fenced = "", False
    for _, line in file.lines():
        if line[0] == "{":
            is_whole = line[-1] == "}" or len(line) > MAX_LINE
            if opens_json and is_whole and not previous.endswith(("[", "},")):
                return line
            if not opens_json and not fenced and is_whole and _RECORD.match(line):
                return line
        elif previous and line[0] in "`~" and FENCE.match(line):
            fenced = not fenced
        previous = line
    return None


def _prose(file: TextFile, suffix: str) -> str:
    text = file.prose()
    if text.startswith(f"{MARKDOWN_TITLE}\n"):
        raise InvalidInputError(
            "This is memseal's Markdown export, which is for reading: retired memories would come back as current.",
            "import a JSON export instead, or add `--format markdown` to take every line as it stands",
        )
    if front_matter := FRONT_MATTER.match(text):
        return "claude-memory" if re.search(r"(?m)^(name| *type):", front_matter[1]) else "markdown"
    lines = [line for line in text.split("\n") if line.strip()]
    fences = [number for number, line in enumerate(lines) if FENCE.match(line.strip())]
    if len(fences) == 2 and lines[fences[0]].strip("`~ ") in _PROSE_FENCES:
        opens_with_fence = fences[0] == 0 and 2 * fences[1] >= len(lines)
        if opens_with_fence or (fences[0] <= 2 and any(map(PREAMBLE.fullmatch, lines[: fences[0]]))):
            return "text"
    if 2 * sum(bool(DATED.match(line)) for line in lines) > len(lines):
        return "text"
    return "markdown" if fences or suffix in (".md", ".markdown") or any(map(_MARKUP.match, lines)) else "text"
