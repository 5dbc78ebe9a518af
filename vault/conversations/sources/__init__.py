"""Transcripts and exports, as turns to keep."""

from collections.abc import Callable, Iterator

from vault.conversations.sources import exports, gemini, json_stream, opencode
from vault.conversations.sources.claude_code import ClaudeCodeReader
from vault.conversations.sources.codex import CodexReader
from vault.conversations.sources.cursor import CursorReader
from vault.conversations.sources.found import Bookmark, Found, Said, Skipped, Transcript
from vault.conversations.sources.growing_file import GrowingFile
from vault.conversations.sources.listing import at, holds_conversations, of_hosts
from vault.errors import InvalidInputError

__all__ = ["at", "count_conversations", "holds_conversations", "of_hosts", "read"]

_BY_LINES = {reader.host: reader for reader in (ClaudeCodeReader, CodexReader, CursorReader)}


def read(
    transcript: Transcript, bookmark: Bookmark | None = None, progress: Callable[[int], None] = lambda bytes_done: None
) -> Iterator[Found]:
    """Its turns from the bookmark on, or all of them if that no longer holds. What cannot be used is `Skipped`."""
    path, host = transcript.path, transcript.host
    try:
        if host == opencode.HOST:
            yield from opencode.read(transcript, bookmark, progress)
        else:
            with json_stream.opened(path) as stream:
                if host in _BY_LINES:
                    yield from _BY_LINES[host](GrowingFile(path, stream, bookmark, progress)).read()
                elif host == gemini.HOST:
                    yield from gemini.read(GrowingFile(path, stream, bookmark, progress))
                else:
                    yield from exports.read(path, stream, progress)
    except OSError as error:
        yield Skipped(path, 0, f"it cannot be read: {error.strerror}")
    except InvalidInputError as error:
        yield Skipped(path, 0, f"{error.message.rstrip('.')}: {error.help}")
    progress(transcript.size)


def count_conversations(transcript: Transcript) -> int:
    """In a host's transcript. That of a subagent, or of a window in which nothing was said, has none."""
    if transcript.host == opencode.HOST:
        return opencode.count_sessions(transcript.path)
    return int(any(isinstance(found, Said) for found in read(transcript)))
