"""Claude Code's own memory: a folder with a MEMORY.md index and a file for each memory."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml  # type: ignore[import-untyped, unused-ignore]

from vault.errors import InvalidInputError
from vault.transfer.items import Found, Position
from vault.transfer.readers import markdown
from vault.transfer.readers.fields import memory, named
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.notes import FRONT_MATTER
from vault.transfer.readers.textfile import TextFile

_INDEX_LINE = re.compile(r"^[-*+ \t]*\[[^\]\n]*\]\((?:\./)?([^)\n]+)\).*$", re.MULTILINE)


def load_folder(folder: Path, encoding: str | None) -> dict[str, str]:
    texts = {}
    for path in sorted(folder.glob("*.[mM][dD]")):
        if path.is_file() and not path.name.startswith("."):
            try:
                texts[path.name] = TextFile(path, encoding).prose()
            except InvalidInputError as error:
                raise InvalidInputError(f"{path.name}: {error.message}", error.help) from None
    if not texts:
        raise InvalidInputError(
            "The folder holds no Markdown files.", "name a file, or a folder such as ~/.claude/projects/PROJECT/memory"
        )
    return texts


def read_folder(texts: dict[str, str], dates: Dates) -> Iterator[Found]:
    for name, text in texts.items():
        if name.lower() == "memory.md":
            text = _INDEX_LINE.sub(lambda line: "" if unquote(line[1]) in texts else line[0], text)
        yield from read(text, dates, name)


def read(text: str, dates: Dates, file_name: str | None = None) -> list[Found]:
    front_matter = FRONT_MATTER.match(text)
    if not front_matter:
        return markdown.read(text, dates, file_name)
    fields, body = _fields(front_matter[1]), markdown.without_comments(text[front_matter.end() :])
    summary = fields.get("description")
    if isinstance(summary, str) and summary.strip() not in body:
        body = f"{summary.strip()}\n\n{body}".strip()
    return [memory(fields | {"text": body}, Position(1, file_name), dates)]


def _fields(front_matter: str) -> dict[str, Any]:
    try:
        fields = named(yaml.load(front_matter, yaml.BaseLoader))  # this loader builds only strings, lists and dicts
    except (yaml.YAMLError, RecursionError):
        # A model wrote it, and a colon in a description is enough to make it invalid.
        fields = named(dict(re.findall(r"(?m)^ *(\w+):[^\S\n]+(.*)", front_matter)))
    return {name: value for name, value in (named(fields.get("metadata")) | fields).items() if value != "null"}
