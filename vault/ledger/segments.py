"""A segment: a padded run of records that opens with the master key alone. Backups and sync are made of them."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cryptography.exceptions import InvalidTag

from vault.custody.master_key import MasterKey
from vault.errors import DamagedError, WrongKeyError, newer_format
from vault.ledger.records import HEADER, Record

FORMAT = 1
MAGIC = b"MEMSEAL\0"
FULL_BYTES = 2 << 20
MAX_BYTES = 16 << 20
_SMALLEST = 2048
_CLEAR = struct.Struct(">8sH8s")
_LABEL = struct.Struct(">16s16sI?I")
_SIZES = struct.Struct(">II")


class Segment(NamedTuple):
    vault: str
    name: str  # 32 random hex digits: the object's name in a replica, or what ties one backup's segments together
    position: int
    last: bool
    records: list[Record]


def seal(segment: Segment, key: MasterKey, nonce: bytes | None = None) -> bytes:
    vault, name, position, last, records = segment
    parts = [_LABEL.pack(bytes.fromhex(vault), bytes.fromhex(name), position, last, len(records))]
    for header, structure, content in records:
        parts += [header, _SIZES.pack(len(structure), len(content or b"")), structure, content or b""]
    body = b"".join(parts)
    clear = _CLEAR.pack(MAGIC, FORMAT, bytes.fromhex(key.id))
    return clear + key.sync.seal(body.ljust(_padded(len(body)), b"\0"), clear, nonce)


def key_id_of(sealed: bytes) -> str | None:
    return _CLEAR.unpack_from(sealed)[2].hex() if len(sealed) >= _CLEAR.size and sealed.startswith(MAGIC) else None


def unseal(sealed: bytes, key: MasterKey) -> Segment:
    clear = sealed[: _CLEAR.size]
    if not key_id_of(clear):
        raise broken("is not memseal's")
    _, version, key_id = _CLEAR.unpack(clear)
    if version > FORMAT:
        raise newer_format("The file")
    if key_id.hex() != key.id:
        raise WrongKeyError(
            "The file was sealed under another key: another vault's, or this one's before or after a rotation.",
            "give the recovery code that was current when it was made",
        )
    try:
        body = key.sync.open(sealed[_CLEAR.size :], clear)
    except InvalidTag:
        raise broken("was altered or cut off") from None
    vault, name, position, last, count = _LABEL.unpack_from(body)
    records, offset = [], _LABEL.size
    for _ in range(count):
        structure_size, content_size = _SIZES.unpack_from(body, offset + HEADER.size)
        start = offset + HEADER.size + _SIZES.size
        middle, end = start + structure_size, start + structure_size + content_size
        records.append(Record(body[offset : offset + HEADER.size], body[start:middle], body[middle:end] or None))
        records[-1].check()
        offset = end
    return Segment(vault.hex(), name.hex(), position, last, records)


def fill(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Divide records into runs of one segment each."""
    run: list[Record] = []
    size = 0
    for record in records:
        run.append(record)
        size += len(record.header) + len(record.structure) + len(record.content or b"")
        if size >= FULL_BYTES:
            yield run
            run, size = [], 0
    if run:
        yield run


def broken(cause: str) -> DamagedError:
    return DamagedError(f"The file {cause}.", "use another copy of it; nothing was changed")


def _padded(size: int) -> int:
    """Powers of two up to 256 KiB, then multiples of that, so that a size says little about what is inside."""
    step = min(max(_SMALLEST, 1 << (size - 1).bit_length()), 256 << 10)
    return -(-size // step) * step
