"""`vault.json`: which key opens the vault and where it is kept. Replacing this file commits every change of either."""

import json
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path

from vault.base import files
from vault.errors import DamagedError, newer_format

FORMAT = 1
NAME = "vault.json"


@dataclass(frozen=True)
class KeyPlace:
    key_id: str
    custody: str
    path: str | None = None  # a key file that the owner chose
    wrapped: str | None = None  # salt and sealed key, under a passphrase


@dataclass(frozen=True)
class Manifest:
    vault: str
    slot: str  # tells this folder's key from that of a restored or linked twin on the same machine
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

    def save(self, home: Path) -> "Manifest":
        # Other processes reopen when these bytes change, so they must change even where no field has.
        stored = {"format": FORMAT, "revision": secrets.token_hex(8), **asdict(self)}
        with files.replacing(home / NAME) as file:
            file.write(json.dumps(stored, indent=1).encode())
        return self


def read_bytes(home: Path) -> bytes | None:
    try:
        # Every transaction reads this, and pathlib with a buffer takes five times as long.
        with open(f"{home}/{NAME}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()
    except FileNotFoundError:
        return None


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
        bytes.fromhex(manifest.vault + manifest.slot + manifest.key.key_id)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedError(
            f"{home / NAME} is missing or damaged, so the vault's key cannot be found.",
            "run `memseal key recover` with your recovery code",
        ) from None
    return manifest


def load(home: Path) -> Manifest:
    return parse(read_bytes(home), home)
