"""A file of notes, alone or in a folder: whether it is read as Markdown or a line at a time."""

import re
from pathlib import Path

from vault.errors import InvalidInputError
from vault.transfer.items import MARKDOWN_TITLE, Reading
from vault.transfer.readers import plain_text
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.notes import FRONT_MATTER, RULE_FILES
from vault.transfer.readers.textfile import TextFile

FORMATS = ("markdown", "claude-memory", "text")
_MARKUP = re.compile(
    r"(?m)^(?:#{1,6}[ \xa0]|<!--|={3,}[ \t]*$|(?:  |\t)[ \t]*[-*+] |\| ?:?---|[ \t]*(?:`{3,}+|~{3,}+)[^`\n]*+$)"
)


def is_markdown(path: Path) -> bool:
    return path.name.lower().endswith((".md", ".markdown", ".mdx", ".mdc"))


def read(file: TextFile, format: str | None, dates: Dates) -> Reading:
    text = file.prose()
    if not format and text.startswith(f"{MARKDOWN_TITLE}\n"):
        raise InvalidInputError(
            "This is memseal's Markdown export, which is for reading: retired memories would come back as current.",
            "import a JSON export instead, or add `--format markdown` to take every line as it stands",
        )
    if format == "text" or (not format and _is_plain(text, file.path)):
        found = plain_text.read(text, dates, "rule" if file.path.name.lower().endswith(RULE_FILES) else None)
        return Reading("text", found, len(found))
    from vault.transfer.readers import front_matter  # its parsers are slow to import

    return front_matter.read(text, file.path, format, dates)


def _is_plain(text: str, path: Path) -> bool:
    if FRONT_MATTER.match(text):
        return False
    if plain_text.is_fenced_list(text):
        return True
    return not is_markdown(path) and (plain_text.is_dated_list(text) or not _MARKUP.search(text))
