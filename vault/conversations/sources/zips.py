"""The files of conversations in an export's zip, expanded as they are read and never onto the disk."""

import io
import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from vault.conversations.sources import limits
from vault.errors import InvalidInputError

START = b"PK\x03\x04"
DAMAGED = "the zip is cut off or damaged, has a password, or is packed in an unusual way"
_WANTED = re.compile(r"(?!__MACOSX)(?:.*[/\\])?conversations(?:[-_]\d+)?\.json", re.IGNORECASE)
_HEADER = struct.Struct("<4s2xHH8xI4xHH")  # START, flags, method, packed size, lengths of the name and of the extras
_STORED, _DEFLATED = 0, 8  # zipfile expands the other methods with no bound on memory
_HAS_PASSWORD = 1
_LONGEST_TRAILER = 24  # which follows a file whose size was not known when its header was written
_SMALL_READ = 8192


def documents(stream: io.BufferedReader) -> Iterator[io.BufferedReader | None]:
    """None stands for one that could not be read to its end. Raises if they expand past the limits."""
    import zipfile

    size = stream.seek(0, os.SEEK_END)
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        yield from _without_directory(stream, size)
        return
    members = [member for member in archive.infolist() if _WANTED.fullmatch(member.filename)]
    # The stated sizes can be trusted, since zipfile gives out no more than those.
    _check(sum(each.file_size for each in members), min(size, sum(each.compress_size for each in members)))
    faults = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)
    for member in sorted(members, key=lambda member: member.header_offset):
        try:
            packed = archive.open(member) if member.compress_type in (_STORED, _DEFLATED) else None
        except faults:
            packed = None
        if packed is None:
            yield None
            continue
        content = _UpToFault(packed.read, faults)
        yield io.BufferedReader(content, limits.START_BYTES)
        if content.has_failed:
            yield None


def _check(expanded: int, packed: int) -> None:
    if expanded > min(limits.MAX_EXPANDED, max(limits.ANY_RATIO_UP_TO, limits.MAX_RATIO * packed)):
        raise InvalidInputError(
            f"The zip expands past the limit of {limits.MAX_EXPANDED // limits.MEGABYTE // 1000} GB, "
            f"or of {limits.MAX_RATIO} times its size.",
            "if you trust it, unzip it and import the folder",
        )


def _without_directory(stream: io.BufferedReader, size: int) -> Iterator[io.BufferedReader | None]:
    """A download that broke off lacks the directory at its end, but each file has a header of its own."""
    stream.seek(0)
    expanded = 0
    while len(header := stream.read(_HEADER.size)) == _HEADER.size and header.startswith(START):
        _, flags, method, packed, name_length, extras_length = _HEADER.unpack(header)
        name = stream.read(name_length).decode(errors="replace")
        stream.seek(extras_length, os.SEEK_CUR)
        if method == _DEFLATED and not flags & _HAS_PASSWORD:
            inflater = _Inflater(stream, expanded, size)
            if _WANTED.fullmatch(name):
                yield io.BufferedReader(_UpToFault(inflater.read, (zlib.error,)), limits.START_BYTES)
            expanded = inflater.finish()
        else:
            stream.seek(packed, os.SEEK_CUR)
        ahead = stream.read(_LONGEST_TRAILER + len(START))
        stream.seek(max(ahead.find(START), 0) - len(ahead), os.SEEK_CUR)
    yield None


class _Inflater:
    def __init__(self, stream: io.BufferedReader, expanded: int, zip_size: int) -> None:
        self._stream, self._expanded, self._zip_size = stream, expanded, zip_size
        self._zlib = zlib.decompressobj(-zlib.MAX_WBITS)

    def read(self, length: int) -> bytes:
        while not self._zlib.eof and (packed := self._zlib.unconsumed_tail or self._stream.read(_SMALL_READ)):
            if content := self._zlib.decompress(packed, length):
                self._expanded += len(content)
                _check(self._expanded, self._zip_size)
                return content
        return b""

    def finish(self) -> int:
        """Leaves the stream after this file. Returns how much the zip has expanded to so far."""
        try:
            while self.read(limits.CHUNK):
                pass
            self._stream.seek(-len(self._zlib.unused_data), os.SEEK_CUR)
        except zlib.error:
            self._stream.seek(0, os.SEEK_END)
        return self._expanded


class _UpToFault(io.RawIOBase):
    """Ends where reading fails, so that what came before is not lost with the buffer."""

    def __init__(self, read: Callable[[int], bytes], faults: tuple[type[Exception], ...]) -> None:
        self._read, self._faults = read, faults
        self.has_failed = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        done = 0
        try:
            while not self.has_failed and (room := len(buffer) - done) and (content := self._read(room)):
                buffer[done : done + len(content)] = content
                done += len(content)
        except self._faults:
            self.has_failed = True
        return done
