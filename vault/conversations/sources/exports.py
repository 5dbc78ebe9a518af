"""Files of many conversations: an export, as its zip or its bare JSON, and our own JSON Lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

from vault.conversations.sources import chatgpt, claude_ai, json_stream, limits, own_format
from vault.conversations.sources.found import Found, Skipped
from vault.errors import InvalidInputError

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

ZIP_START = b"PK\x03\x04"
_MEMBER = re.compile(r"(?!__MACOSX)(?:.*[/\\])?conversations(?:[-_]\d+)?\.json", re.IGNORECASE)
_A_WHOLE_LINE = re.compile(r"^\{.*\},?\s*$|^\{.{9999}", re.MULTILINE)
_START_LENGTH = 65_536


def read(path: Path, stream: IO[bytes], progress: Callable[[int], None]) -> Iterator[Found]:
    is_zip = stream.read(len(ZIP_START)) == ZIP_START
    stream.seek(0)
    for found in _in_zip(path, stream) if is_zip else _in_json(path, stream):
        yield found
        progress(stream.tell())


def members(archive: "ZipFile") -> list["ZipInfo"]:
    """Those with conversations. The sizes that they state can be trusted, since zipfile gives out no more."""
    found = [member for member in archive.infolist() if _MEMBER.fullmatch(member.filename)]
    return sorted(found, key=lambda member: member.header_offset)


def refuse_if_too_large(found: list["ZipInfo"], zip_size: int) -> None:
    expanded, packed = sum(each.file_size for each in found), sum(each.compress_size for each in found)
    if expanded > min(limits.MAX_EXPANDED, max(limits.ANY_RATIO_UP_TO, limits.MAX_RATIO * min(packed, zip_size))):
        raise InvalidInputError(
            f"The zip expands past the limit of {limits.MAX_EXPANDED // limits.MEGABYTE // 1000} GB, "
            f"or of {limits.MAX_RATIO} times its size.",
            "if you trust it, unzip it and import the folder",
        )


def zip_faults() -> tuple[type[Exception], ...]:
    import zipfile
    import zlib

    return zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError  # the last is for one with a password


def open_member(archive: "ZipFile", member: "ZipInfo") -> IO[bytes]:
    import zipfile

    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile  # zipfile expands the other kinds with no bound on memory
    return archive.open(member)


def _in_zip(path: Path, stream: IO[bytes]) -> Iterator[Found]:
    import zipfile

    damaged = Skipped(path, 0, "the zip is damaged, has a password, or is packed in an unusual way")
    try:
        with zipfile.ZipFile(stream) as archive:
            found = members(archive)
            refuse_if_too_large(found, path.stat().st_size)
            for member in found:
                try:
                    with open_member(archive, member) as packed:
                        yield from _in_json(path, packed)
                except zip_faults():
                    yield damaged
    except zip_faults():
        yield damaged


def _in_json(path: Path, stream: IO[bytes]) -> Iterator[Found]:
    text = json_stream.as_text_stream(stream)
    start = text.read(_START_LENGTH).lstrip()
    text.seek(0)
    # Going by lines, a broken conversation cannot take the next one along.
    has_lines = not start.startswith("[") and _A_WHOLE_LINE.search(start)
    try:
        yield from _conversations(path, json_stream.lines(text) if has_lines else json_stream.objects(text))
    finally:
        if not text.closed:
            text.detach()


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
        else:
            yield Skipped(path, number, limits.NO_MESSAGES)
