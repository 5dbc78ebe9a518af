"""Exports that are one JSON document: memseal's, mem0's, mcp-memory-service's, Claude's and the reference graph."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from vault.base import inputs
from vault.errors import InvalidInputError, newer_format
from vault.transfer.items import EXPORT_VERSION, Found, History, Item, Position, Skip
from vault.transfer.readers import json_lines
from vault.transfer.readers.fields import TEXT, from_json, named
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.notes import MAX_LEAD, About
from vault.transfer.readers.textfile import MANY_PIECES, MAX_PROSE, TextFile, too_deep, too_many

_LISTS = {"results": "mem0", "memories": "mcp-memory-service", "entities": "mcp-memory", "relations": "mcp-memory"}
_CLAUDE_EXPORT = {"conversationsmemory", "projectmemories", "memoryfiles"}
_LEAST_CHARACTERS_A_CONTAINER = 10  # the shortest memory, {"text":"a"}, has more
_UP_TO_A_CONTAINER = r'(?:[^"\[{]++|"(?:[^"\\]++|\\.)*+")*+[\[{]'


def load(file: TextFile) -> Any:
    text = _unfenced(file.text())
    _refuse_swarm(text)
    try:
        document = json_lines.parse(text)
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        where = f" at line {error.lineno}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InvalidInputError(
            f"The file is cut short or is not valid JSON{where}.",
            "export it again, or say what it is: `--format jsonl` for a JSON object a line, `--format text` for notes",
        ) from None
    fields = named(document)
    return fields["data"] if "ok" in fields and "data" in fields else document


def recognise(document: Any) -> str:
    names = {
        name for record in (document[:100] if isinstance(document, list) else [document]) for name in named(record)
    }
    if names & _CLAUDE_EXPORT:
        return "claude-export"
    if isinstance(document, list):
        return "mem0" if "memory" in names else "mcp-memory-service" if "content" in names else "jsonl"
    fields = named(document)
    if fields.get("format") == "memseal" or fields.keys() >= {"version", "memories", "records"}:
        return "memseal"
    if "text" in fields:
        return "jsonl"
    if fields.keys() & {"entitytype", "relationtype", "observations"}:
        return "mcp-memory"
    return next((format for name, format in _LISTS.items() if isinstance(fields.get(name), list)), "jsonl")


def read(document: Any, format: str, dates: Dates) -> Iterator[Found]:
    if format == "memseal":
        yield from _history(named(document))
        return
    for number, record in enumerate(_records(document), 1):
        if format == "claude-export" and named(record).keys() & _CLAUDE_EXPORT:
            yield from _claude_account(named(record), Position(number), dates)
        else:
            yield from from_json(record, Position(number), dates, ours=format == "jsonl")


def _claude_account(account: dict[str, Any], place: Position, dates: Dates) -> Iterator[Found]:
    """Claude's memories.json has pages of Markdown: one on all chats, one for each project, and perhaps files."""
    from vault.transfer.readers import markdown  # its parser is slow to import

    projects, files = account.get("projectmemories", {}), account.get("memoryfiles", [])
    if not isinstance(projects, dict) or not isinstance(files, list):
        yield Skip(place, "`project_memories` is no object, or `memory_files` is no list")
        projects, files = {}, []
    pages = [("", account.get("conversationsmemory", ""))]
    pages += [(f"Project {id[:MAX_LEAD]}", page) for id, page in projects.items()]
    pages += [(str(named(file).get("path", ""))[:MAX_LEAD], named(file).get("content")) for file in files]
    for title, page in pages:
        if not isinstance(page, str) or len(page) > MAX_PROSE:
            yield Skip(place, "a page of memories is no string, or is too long")
            continue
        for found in markdown.read(page.replace("\r\n", "\n"), dates, About(title, is_note=True)):
            if isinstance(found, Item):
                found.person = str(account.get("accountuuid", ""))[:MAX_LEAD]
            yield replace(found, place=place)


def _refuse_swarm(text: str) -> None:
    """Parsed, an empty object or list takes over twenty times its size. So they are counted first."""
    most = max(MANY_PIECES, len(text) // _LEAST_CHARACTERS_A_CONTAINER)
    most += text.count('"values":') * inputs.MAX_CONTENT  # in our own export, a workflow's values may be any JSON
    # The quick count includes the brackets inside strings, and the pattern does not.
    if text.count("[") + text.count("{") > most and re.match(f"(?:{_UP_TO_A_CONTAINER}){{{most + 1}}}+", text):
        raise too_many(MANY_PIECES, "objects and lists, and they are nearly empty")


def _unfenced(text: str) -> str:
    return text.strip().strip("`").removeprefix("json") if text[:100].lstrip().startswith("```") else text


def _records(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    fields = named(document)
    lists = [fields[name] for name in _LISTS if isinstance(fields.get(name), list)]
    if lists and "text" not in fields:
        return [record for records in lists for record in records]
    if fields.keys() & {*TEXT, *_CLAUDE_EXPORT, "type", "kind", "tags", "observations"}:
        return [document]
    raise InvalidInputError(
        "The JSON document holds no list of memories.",
        'give a list under "memories" or "results", or one {"text": "..."} a line',
    )


def _history(export: dict[str, Any]) -> Iterator[Found]:
    version, records = export.get("version"), export.get("records")
    if isinstance(version, int) and version > EXPORT_VERSION:
        raise newer_format("This export")
    if version != EXPORT_VERSION or not isinstance(records, list):
        raise InvalidInputError(
            "The file lacks the `version` or the `records` of a memseal export.", "make it again with `memseal export`"
        )
    return (History(Position(number), record) for number, record in enumerate(records, 1))
