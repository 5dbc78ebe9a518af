"""`vault.json`: which key opens the vault and where it is kept. Replacing this file commits every change of either."""

import json
import os
import re
import secrets
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from vault.base import files
from vault.errors import DamagedError, newer_format

FORMAT = 1
NAME = "vault.json"
CUSTODIES = ("keychain", "file", "passphrase")
_MAX_BYTES = 100_000


@dataclass(frozen=True)
class KeyPlace:
    key_id: str
    custody: str
    path: str | None = None  # a key file that the owner chose
    wrapped: str | None = None  # cost, salt and sealed key, under a passphrase


@dataclass(frozen=True)
class Manifest:
    vault: str
    slot: str  # tells this folder's key from that of a restored or linked copy on the same machine
    home: str  # where the folder was when its key was filed
    key: KeyPlace
    shown: bool = False  # whether the owner has seen this key's recovery code
    next: KeyPlace | None = None  # the key of a rotation under way
    discard: tuple[KeyPlace, ...] = ()  # keys still to be deleted
    former: tuple[str, ...] = ()  # the ids of earlier keys, by which this vault knows its own backups
    swap: bool = False  # a finished database waits to take the place of vault.db

    @property
    def key_ids(self) -> tuple[str, ...]:
        return self.key.key_id, *self.former

    def name_of(self, place: KeyPlace) -> str:
        """What a key is filed under, in the keychain or the settings folder."""
        return f"{self.vault}-{place.key_id}-{self.slot}"

    def save(self, home: Path) -> "Manifest":
        # Other processes reopen when these bytes change, so they must change even where no field has.
        stored = {"format": FORMAT, "revision": secrets.token_hex(8), **asdict(self)}
        with files.replacing(home / NAME) as file:
            file.write(json.dumps(stored, indent=1).encode())
        return self


def is_in(folder: str) -> bool:
    return os.path.exists(f"{folder}/{NAME}")  # noqa: PTH110 - it never raises


def read_bytes(home: Path) -> bytes | None:
    try:
        return files.read_start(f"{home}/{NAME}", _MAX_BYTES)  # every transaction does, and pathlib is slow
    except FileNotFoundError:
        return None


@lru_cache(4)  # a resident looks at it before each request
def parse(raw: bytes | None, home: Path) -> Manifest:
    try:
        fields = json.loads(raw or b"")
        if fields.pop("format") > FORMAT:
            raise newer_format(f"The vault in {home}")
        fields.pop("revision", None)
        fields["key"] = KeyPlace(**fields["key"])
        fields["next"] = fields["next"] and KeyPlace(**fields["next"])
        fields["discard"] = tuple(KeyPlace(**place) for place in fields["discard"])
        fields["former"] = tuple(fields.get("former", ()))
        manifest = Manifest(**fields)
        _check(manifest)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise DamagedError(
            f"{home / NAME} is missing or damaged, so the vault's key cannot be found.",
            "run `memseal key recover` with your recovery code",
        ) from None
    return manifest


def _check(manifest: Manifest) -> None:
    """Ids become parts of file names."""
    places = [manifest.key, *manifest.discard, *([manifest.next] if manifest.next else [])]
    key_ids = [*manifest.former, *(place.key_id for place in places)]
    ids = [(manifest.vault, 32), (manifest.slot, 8), *((id, 16) for id in key_ids)]
    texts = [manifest.home, *(text for place in places for text in (place.path, place.wrapped) if text is not None)]
    if (
        not all(re.fullmatch("[0-9a-f]+", id) and len(id) == length for id, length in ids)
        or any(b"\0" in os.fsencode(text) for text in texts)
        or manifest.key.custody not in CUSTODIES
        or (manifest.next and manifest.next.key_id == manifest.key.key_id)
    ):
        raise ValueError


def load(home: Path) -> Manifest:
    return parse(read_bytes(home), home)
