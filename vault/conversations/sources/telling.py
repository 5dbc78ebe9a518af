"""Whose conversations a file holds, told from how it starts."""

import re
from pathlib import Path
from typing import IO

from vault.base import files
from vault.conversations.sources import chatgpt, claude_ai, exports, own_format

_START_BYTES = 1 << 18
_SQLITE_START = b"SQLite format 3\0"
_TOKEN = re.compile(r'"((?:[^"\\\n]++|\\.)*+)"?(\s*:)?|[{}\n]')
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
    (own_format.HOST, {"messages", ".role", ".content"}),
]
_FIELDS_OF_A_MEMORY = {"text", "memory", "content"}  # other memory servers may keep the messages that one came from


def host_of(path: Path) -> str | None:
    """Raises OSError for a file that cannot be read, and InvalidInputError for a zip that cannot be used."""
    with path.open("rb") as stream:
        start = stream.read(_START_BYTES)
        if start.startswith(exports.ZIP_START):
            return _host_of_zip(path, stream)
    return _host_of_json(start)


def _host_of_zip(path: Path, stream: IO[bytes]) -> str | None:
    import zipfile

    try:
        with zipfile.ZipFile(stream) as archive:
            if not (found := exports.members(archive)):
                return None
            exports.refuse_if_too_large(found, path.stat().st_size)
            with exports.open_member(archive, found[0]) as packed:
                return _host_of_json(packed.read(_START_BYTES)) or chatgpt.HOST
    except exports.zip_faults():
        return None


def _host_of_json(start: bytes) -> str | None:
    text = start.decode(files.declared_encoding(start), "replace").lstrip()
    if not text.startswith(("{", "[")):
        return None
    fields: set[str] = set()
    depth = objects = 0
    for number, token in enumerate(_TOKEN.finditer(text)):
        if token[2]:
            fields.add("." * (depth - 1) + token[1])
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        # A line that opens an object ends whatever a broken line before it left open.
        is_new_line = token[0] == "\n" and text.startswith('{"', token.end()) and text[token.start() - 1] not in "[,"
        if (token[0] == "}" and depth <= 0) or (is_new_line and fields):
            if host := _host_with(fields):
                return host
            fields, depth, objects = set(), 0, objects + 1
        if objects > _MOST_OBJECTS or number > _MOST_TOKENS:
            break
    return _host_with(fields)


def _host_with(fields: set[str]) -> str | None:
    host = next((host for host, signs in _SIGNS if signs <= fields), None)
    return None if host == own_format.HOST and fields & _FIELDS_OF_A_MEMORY else host
