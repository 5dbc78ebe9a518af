"""Transcripts and exports, as turns to keep."""

from collections.abc import Callable, Iterator

from vault.conversations.sources import exports
from vault.conversations.sources.claude_code import ClaudeCodeReader
from vault.conversations.sources.found import Bookmark, Found, Skipped, Transcript
from vault.conversations.sources.growing_file import GrowingFile
from vault.conversations.sources.listing import at, holds_conversations, of_hosts
from vault.errors import InvalidInputError

__all__ = ["at", "holds_conversations", "of_hosts", "read"]


def read(
    transcript: Transcript, bookmark: Bookmark | None = None, progress: Callable[[int], None] = lambda bytes_done: None
) -> Iterator[Found]:
    """Its turns from the bookmark on, or all of them if that no longer holds. What cannot be used is `Skipped`."""
    path = transcript.path
    try:
        with path.open("rb") as stream:
            if transcript.host == "claude-code":
                yield from ClaudeCodeReader(GrowingFile(path, stream, bookmark, progress)).read()
            elif transcript.host in ("jsonl", "chatgpt", "claude.ai"):
                yield from exports.read(path, stream, progress)
    except OSError as error:
        yield Skipped(path, 0, f"it cannot be read: {error.strerror}")
    except InvalidInputError as error:
        yield Skipped(path, 0, f"{error.message.rstrip('.')}: {error.help}")
    progress(transcript.size)
