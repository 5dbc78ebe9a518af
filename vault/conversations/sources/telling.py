"""Whose conversations a file holds, told from how it starts."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from vault.conversations.sources import chatgpt, claude_ai, json_stream, opencode, own_format, zips
from vault.errors import InvalidInputError

_SQLITE_START = b"SQLite format 3\0"
_TOKEN = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"?(\s*:)?|[{}\n]')
_OPENS_OBJECT = re.compile(r'\[?\s*\{\s*"')
_MOST_OBJECTS = 20
_MOST_TOKENS = 20_000
# The fields by which a source is known, with a dot for each object that they lie in.
_SIGNS: list[tuple[str, set[str]]] = [
    (chatgpt.HOST, {"mapping", "current_node"}),
    (chatgpt.HOST, {"mapping", "..message"}),
    (chatgpt.HOST, {"mapping", "..parent"}),
    (claude_ai.HOST, {"chat_messages"}),
    ("gemini", {"sessionId", "projectHash"}),
    ("codex", {"timestamp", "type", "payload", ".cwd"}),
    ("codex", {"timestamp", "type", "payload", ".role"}),
    ("claude-code", {"type", "message", "sessionId"}),
    ("claude-code", {"type", "message", "uuid"}),
    ("claude-code", {"parentUuid", "isSidechain"}),
    ("claude-code", {"type", "operation", "sessionId"}),
    ("cursor", {"role", "message", ".content"}),
    (own_format.HOST, {"messages", ".role"}),
]
# Other memory servers may keep, with a memory, the messages that it came from.
_FIELDS_OF_MEMORIES = {"text", "memory", "content", "observations", "memories", "results", "entities"}


def host_of(path: Path, *, unless_memories: bool = False) -> str | None:
    """Raises OSError for a file that cannot be read, and InvalidInputError for an export that cannot be used."""
    with json_stream.opened(path) as stream:
        start = stream.peek()
        if start.startswith(zips.START):
            for document in zips.documents(stream):
                if document:
                    # Whose export it is matters little, since each conversation is read by its own shape.
                    return _host_of_json(json_stream.start_as_text(document.peek()), False) or chatgpt.HOST
                raise InvalidInputError(f"{zips.DAMAGED.capitalize()}.", "download it again, or unzip it yourself")
    if start.startswith(_SQLITE_START):
        return opencode.HOST if opencode.is_its_database(path) else None
    text = json_stream.start_as_text(start)
    is_json = _OPENS_OBJECT.match(text) or path.suffix.lower() == ".jsonl"  # whose first line may be broken
    return _host_of_json(text, unless_memories) if is_json else None


def _host_of_json(text: str, unless_memories: bool) -> str | None:
    for fields in islice(_fields_of_each_object(text), _MOST_OBJECTS):
        host = next((host for host, signs in _SIGNS if signs <= fields), None)
        if unless_memories and host in (None, own_format.HOST) and _FIELDS_OF_MEMORIES & set(map(str.lower, fields)):
            return None
        if host:
            return host
    return None


def _fields_of_each_object(text: str) -> Iterator[set[str]]:
    """Without parsing, since the first object may reach far beyond the text."""
    fields: set[str] = set()
    depth = 0
    for token in islice(_TOKEN.finditer(text), _MOST_TOKENS):
        if token[2]:
            fields.add("." * (depth - 1) + token[1])
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        # A line that opens an object ends whatever a broken line before it left open.
        is_new_line = token[0] == "\n" and text.startswith('{"', token.end()) and text[token.start() - 1] not in "[,"
        if (token[0] == "}" and depth <= 0) or is_new_line:
            yield from [fields] if fields else []
            fields, depth = set(), 0
    yield fields
