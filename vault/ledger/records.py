"""A record: a header that chains it, a structure that lasts, and content that can be erased."""

import json
import os
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag

from vault.custody.master_key import MasterKey
from vault.errors import DamagedError, newer_format

FORMAT = 1
HEADER = struct.Struct(">H16sQ32s32s32s")
SALT_SIZE = 32
NO_PREVIOUS = bytes(32)
ERASE = "erase"
REDACTED = "redacted"  # a field, set in a record that takes the place of a fuller one with the same id

Fields = dict[str, Any]
Refs = Mapping[str, Sequence[str]]

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class Header(NamedTuple):
    format: int
    writer: bytes
    sequence: int
    previous: bytes
    structure_hash: bytes
    content_hash: bytes

    @classmethod
    def unpack(cls, raw: bytes) -> "Header":
        return cls(*HEADER.unpack(raw))


@dataclass(slots=True)
class Entry:
    """A record as features read it."""

    type: str
    time: int  # hybrid logical: milliseconds shifted left by 16 bits, plus a counter
    id: str
    refs: Refs
    fields: Fields
    stripped: bool = False
    n: int = 0  # its row in this device's database

    @property
    def stamp(self) -> str:
        """Sorts records in the one order on which all devices agree."""
        return f"{self.time:016x}{self.id[:8]}"

    @property
    def referred(self) -> set[str]:
        return {id for ids in self.refs.values() for id in ids}


class Record(NamedTuple):
    """The exact bytes that were hashed. They are never serialised again."""

    header: bytes
    structure: bytes
    content: bytes | None

    @classmethod
    def compose(cls, entry: Entry, writer: bytes, sequence: int, previous: bytes, salt: bytes = b"") -> "Record":
        structure = _encode({"type": entry.type, "time": entry.time, "id": entry.id, "refs": entry.refs}).encode()
        # The salt keeps the hash that outlives an erase from confirming a guess at the text.
        content = (salt or os.urandom(SALT_SIZE)) + _encode(entry.fields).encode()
        header = HEADER.pack(FORMAT, writer, sequence, previous, sha256(structure).digest(), sha256(content).digest())
        return cls(header, structure, content)

    @property
    def hash(self) -> bytes:
        return sha256(self.header).digest()

    def check(self) -> None:
        header = Header.unpack(self.header)
        if header.format > FORMAT:
            raise newer_format("A record")
        if sha256(self.structure).digest() != header.structure_hash or (
            self.content is not None and sha256(self.content).digest() != header.content_hash
        ):
            raise damaged("A record does not match its header.")

    def entry(self, n: int = 0) -> Entry:
        parts = json.loads(self.structure.decode())
        fields = {} if self.content is None else json.loads(self.content[SALT_SIZE:].decode())
        return Entry(parts["type"], parts["time"], parts["id"], parts["refs"], fields, self.content is None, n)


class Seals:
    """Seals the parts of records, and local rows, for one vault under one key."""

    def __init__(self, key: MasterKey, vault: str) -> None:
        self.key, self.vault = key, vault
        self._prefix = bytes.fromhex(vault + key.id)

    def seal_part(self, part: bytes, header: bytes, plain: bytes, nonce: bytes | None = None) -> bytes:
        return self.key.rest.seal(plain, self._prefix + part + header, nonce)

    def open_part(self, part: bytes, header: bytes, sealed: bytes) -> bytes:
        try:
            return self.key.rest.open(sealed, self._prefix + part + header)
        except (InvalidTag, TypeError):
            raise damaged("A record's seal is broken: the vault is damaged or was altered.") from None

    def seal(self, record: Record) -> tuple[bytes, bytes, bytes | None]:
        header, structure, content = record
        sealed_content = None if content is None else self.seal_part(b"C", header, content)
        return header, self.seal_part(b"S", header, structure), sealed_content

    def open(self, header: bytes, structure: bytes, content: bytes | None) -> Record:
        plain_content = None if content is None else self.open_part(b"C", header, content)
        return Record(header, self.open_part(b"S", header, structure), plain_content)


def damaged(cause: str) -> DamagedError:
    return DamagedError(cause, "run `memseal repair`, with --backup FILE if you have one")
