"""Reading rows out of a database that SQLCipher refuses.

SQL cannot get past a damaged schema or inner page to the healthy rows beneath it. So this decrypts each page without
its check and reads the leaves by SQLite's documented file format. It trusts nothing: every row that is used afterwards
has a seal of its own.
"""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from vault.custody.master_key import MasterKey
from vault.store.database import PAGE_SIZE

_USABLE = PAGE_SIZE - 80  # each page ends with its IV and its HMAC
_LOG_HEADER, _FRAME_HEADER = 32, 24
_TABLE_LEAF = 13
_INTEGER_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)


class Pages:
    def __init__(self, path: Path, key: MasterKey, stack: ExitStack) -> None:
        self._aes = algorithms.AES256(key.pages)
        self.places: dict[int, tuple[BinaryIO, int]] = {}
        logged: dict[int, tuple[BinaryIO, int]] = {}
        # The log first: a process that closes meanwhile moves it into the file, which then grows.
        with suppress(FileNotFoundError):
            logged = _committed_frames(stack.enter_context(path.with_name(f"{path.name}-wal").open("rb")))
        if path.exists():
            file = stack.enter_context(path.open("rb"))
            self.places = {i + 1: (file, i * PAGE_SIZE) for i in range(path.stat().st_size // PAGE_SIZE)}
        self.places |= logged

    def read(self, number: int) -> bytes:
        file, offset = self.places[number]
        file.seek(offset)
        page = file.read(PAGE_SIZE)
        return Cipher(self._aes, modes.CBC(page[_USABLE : _USABLE + 16])).decryptor().update(page[:_USABLE])

    def rows(self, number: int) -> Iterator[tuple[int, list[Any]]]:
        with suppress(OSError, ValueError):  # a bad sector
            page = self.read(number)
            if page[0] == _TABLE_LEAF:
                count = min(int.from_bytes(page[3:5]), (_USABLE - 8) // 2)
                for start in struct.unpack_from(f">{count}H", page, 8):
                    with suppress(IndexError, KeyError, ValueError):
                        yield self._cell(page, start)

    def _cell(self, page: bytes, start: int) -> tuple[int, list[Any]]:
        size, start = _varint(page, start)
        row, start = _varint(page, start)
        least = (_USABLE - 12) * 32 // 255 - 23
        local = size if size <= _USABLE - 35 else least + (size - least) % (_USABLE - 4)
        local = local if local <= _USABLE - 35 else least
        if size > 16 << 20:
            raise ValueError
        payload = bytearray(page[start : start + local])
        following = page[start + local : start + local + 4]
        while len(payload) < size and int.from_bytes(following) in self.places:
            overflow = self.read(int.from_bytes(following))
            following = overflow[:4]
            payload += overflow[4:]
        return row, _values(bytes(payload))


def has_commits(log: Path) -> bool:
    with suppress(FileNotFoundError), log.open("rb") as file:
        return bool(_committed_frames(file))
    return False


def _committed_frames(log: BinaryIO) -> dict[int, tuple[BinaryIO, int]]:
    """The log ends where its running checksum does. Beyond lie the remains of transactions cut short by a kill."""
    committed: dict[int, tuple[BinaryIO, int]] = {}
    pending: dict[int, tuple[BinaryIO, int]] = {}
    header = log.read(_LOG_HEADER).ljust(_LOG_HEADER, b"\0")
    words = ">II" if header[3] & 1 else "<II"
    first, second = struct.unpack(">II", header[24:])
    while len(frame := log.read(_FRAME_HEADER + PAGE_SIZE)) == _FRAME_HEADER + PAGE_SIZE:
        for one, other in struct.iter_unpack(words, frame[:8] + frame[_FRAME_HEADER:]):
            first = (first + one + second) & 0xFFFFFFFF
            second = (second + other + first) & 0xFFFFFFFF
        number, pages_at_commit, salt, *checksum = struct.unpack(">II8sII", frame[:_FRAME_HEADER])
        if salt != header[16:24] or checksum != [first, second]:
            break
        pending[number] = log, log.tell() - PAGE_SIZE
        if pages_at_commit:
            committed |= pending
            pending = {}
    return committed


def _varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for end in range(start, start + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    return value << 8 | data[start + 8], start + 9


def _values(payload: bytes) -> list[Any]:
    values: list[Any] = []
    offset, cursor = _varint(payload, 0)
    header_end = min(offset, 64)
    while cursor < header_end:
        serial, cursor = _varint(payload, cursor)
        size = _INTEGER_SIZES[serial] if serial < 12 else (serial - 12) // 2
        raw = payload[offset : offset + size]
        offset += size
        if serial >= 12:
            values.append(raw.decode(errors="replace") if serial % 2 else raw)
        else:
            values.append(None if serial == 0 else 1 if serial == 9 else int.from_bytes(raw, signed=True))
    return values
