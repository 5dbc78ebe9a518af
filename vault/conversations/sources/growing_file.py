"""A host's transcript of JSON Lines, which grows, is rewritten and may end in half a line."""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from vault.conversations.sources import limits
from vault.conversations.sources.found import Bookmark, Found, Skipped
from vault.conversations.sources.gathering import Gatherer
from vault.conversations.sources.loose_json import Object, as_object, as_text, parsed

_CHECKED_BYTES = 4096


class GrowingFile:
    def __init__(
        self, path: Path, stream: IO[bytes], bookmark: Bookmark | None, progress: Callable[[int], None]
    ) -> None:
        self.path, self._stream, self._progress = path, stream, progress
        self._offset = self.line = 0  # where the line that is being read starts, and its number
        self.noted: Object = {}  # what the reader put in the bookmark, if that still holds
        match bookmark:
            case {"offset": int(offset), "line": int(line), "check": check, "noted": dict(noted)} if self._holds(
                offset, check
            ):
                self._offset, self.line, self.noted = offset, line - 1, noted

    def bookmark(self, **noted: Any) -> Bookmark:
        """Of the line that is being read."""
        return {"offset": self._offset, "line": self.line, "check": self._check(self._offset), "noted": noted}

    def records(self) -> Iterator[Object | Skipped]:
        self._stream.seek(self._offset)
        while line := self._stream.readline(limits.MAX_JSON + 1):
            self.line += 1
            if len(line) > limits.MAX_JSON:
                while line and not line.endswith(b"\n"):
                    line = self._stream.readline(limits.CHUNK)
                yield self.skipped(limits.TOO_LONG)
            elif isinstance(record := parsed(line.decode(errors="replace").lstrip("\ufeff")), dict):
                yield record
            elif line.strip():
                yield self.skipped(limits.BROKEN if line.endswith(b"\n") else limits.CUT_OFF)
            self._offset = self._stream.tell()
            self._progress(self._offset)

    def is_spread(self) -> bool:
        """Whether it is a single object on many lines."""
        self._stream.seek(0)
        return self._stream.readline(_CHECKED_BYTES).decode("utf-8-sig", "replace").strip() == "{"

    def whole(self) -> Object | Skipped:
        self._stream.seek(0)
        content = self._stream.read(limits.MAX_JSON + 1)
        if len(content) > limits.MAX_JSON:
            return self.skipped(limits.TOO_LONG)
        return as_object(parsed(content.decode("utf-8-sig", "replace"))) or self.skipped(limits.BROKEN)

    def skipped(self, reason: str = limits.UNKNOWN) -> Skipped:
        return Skipped(self.path, self.line, reason)

    def _holds(self, offset: int, check: Any) -> bool:
        return 0 <= offset <= self._stream.seek(0, os.SEEK_END) and bool(check == self._check(offset))

    def _check(self, offset: int) -> str:
        """Of the file's first bytes, and of those before the offset."""
        position, length = self._stream.tell(), min(offset, _CHECKED_BYTES)
        digest = hashlib.sha256()
        for start in (0, offset - length):
            self._stream.seek(start)
            digest.update(self._stream.read(length))
        self._stream.seek(position)
        return digest.hexdigest()[:12]


class LineReader:
    """What the readers share which can take a transcript a line at a time."""

    host: str

    def __init__(self, file: GrowingFile) -> None:
        self.file = file
        self.turns = Gatherer(self.host, as_text(file.noted.get("conversation")), as_text(file.noted.get("folder")))
        self.turns.has_private = bool(file.noted.get("has_private"))
        self.is_left_out = False  # as a subagent's transcript is

    def take(self, record: Object) -> bool:
        """False for a line of an unknown kind."""
        raise NotImplementedError

    def bookmark(self, **noted: Any) -> Bookmark:
        turns = self.turns
        return self.file.bookmark(
            conversation=turns.conversation, folder=turns.folder, has_private=turns.has_private, **noted
        )

    def read(self) -> Iterator[Found]:
        for record in self.file.records():
            if isinstance(record, Skipped):
                yield record
            elif not self.take(record):
                yield self.file.skipped()
            if self.is_left_out:
                return
            yield from self.turns.ready()
        yield from self.turns.close()
