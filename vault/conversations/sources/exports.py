"""Files of many conversations: an export, as its zip or its bare JSON, and our own JSON Lines."""

import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from vault.conversations.sources import chatgpt, claude_ai, json_stream, limits, own_format, zips
from vault.conversations.sources.found import Found, Skipped


def read(path: Path, stream: io.BufferedReader, progress: Callable[[int], None]) -> Iterator[Found]:
    for document in zips.documents(stream) if stream.peek().startswith(zips.START) else [stream]:
        if document is None:
            yield Skipped(path, 0, zips.DAMAGED)
            continue
        for found in _conversations(path, json_stream.values(document)):
            yield found
            if not stream.closed:
                progress(stream.tell())


def _conversations(path: Path, values: Iterable[json_stream.Parsed]) -> Iterator[Found]:
    for number, value, fault in values:
        if fault:
            yield Skipped(path, number, fault)
        elif isinstance(value.get("mapping"), dict):
            yield from chatgpt.turns_of(value)
        elif isinstance(value.get("chat_messages"), list):
            yield from claude_ai.turns_of(value)
        elif own_format.is_conversation(value):
            yield from own_format.turns_of(value)
            if own_format.has_an_unknown_role(value):
                yield Skipped(path, number, "a message in it has no `role` such as user, assistant, system or tool")
        else:
            yield Skipped(path, number, limits.NO_MESSAGES)
