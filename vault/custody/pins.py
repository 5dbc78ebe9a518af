"""A pin is a note, outside the vault's folder, of which vault belongs at a path and where its key is kept.

Whoever has the folder can write anything into `vault.json`, and cannot reach the pin.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from vault.base import files
from vault.base.settings import Settings
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey


@dataclass(frozen=True)
class Pin:
    vault: str
    slot: str
    key_id: str
    proof: str  # of the key itself, since its id is short
    former: list[str]  # the ids of keys that were rotated away
    custody: str
    path: str | None  # the key file, if the owner chose one
    paths: list[str]  # every key file that the owner has chosen here
    folder: str  # where the path led, through any links
    drive: str  # the mount point above that folder
    original: str  # the folder for which the key was filed. A copy only borrows that key
    upcoming: "Pin | None" = None  # the vault that this device is about to put in the place of this one

    @property
    def place(self) -> KeyPlace:
        return KeyPlace(self.key_id, self.custody, self.path)

    def is_for(self, other: "Manifest | Pin") -> bool:
        return (self.vault, self.slot) == (other.vault, other.slot)


# A damaged pin is for no vault, so the owner has to say which one belongs there.
_DAMAGED = Pin("", "", "", "", [], "keychain", None, [], "", "", "")


def proof_of(key: MasterKey) -> str:
    return key.subkey("pin").hex()


def drive_of(folder: Path) -> str:
    return str(next((each for each in (folder, *folder.parents) if os.path.ismount(each)), ""))


class Pins:
    """One for the path as it was named, and one for where that leads: a link can take a folder's place."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.unsaved: Pin | None = None  # protects this process where no pin can be written

    def here(self, manifest: Manifest | None = None) -> list[Pin]:
        """The vault in the folder has to satisfy each of these."""
        home, found = self._settings.home, []
        for pin in filter(None, map(self.at, self._settings.home_paths)):
            # The vault may have changed since, while it was used under its folder's own name.
            latest = self.at(Path(pin.folder)) or pin
            current = latest if pin.folder == str(home) or latest.is_for(pin) else pin
            has_arrived = manifest and current.upcoming and current.upcoming.is_for(manifest)
            found.append(current.upcoming if has_arrived and current.upcoming else current)
        return found or ([self.unsaved] if self.unsaved else [])

    def at(self, path: Path) -> Pin | None:
        return _read(self._file(path))

    def of_same_key(self, manifest: Manifest, key: MasterKey) -> Pin | None:
        """That of the folder from which this one was moved or copied."""
        everywhere = filter(None, map(_read, sorted(self._settings.config.glob("*.pin"))))
        return next((pin for pin in everywhere if pin.is_for(manifest) and pin.proof == proof_of(key)), None)

    def save(self, pin: Pin) -> None:
        for path in reversed(self._settings.home_paths):
            if self.at(path) != pin:
                files.make_private_folder(self._settings.config)
                with files.replacing(self._file(path)) as file:
                    file.write(json.dumps(asdict(pin), indent=1).encode())
        self.unsaved = None

    def save_if_possible(self, pin: Pin) -> None:
        """A full or read-only disk must not keep the owner out."""
        self.unsaved = pin
        with suppress(OSError):
            self.save(pin)

    def announce(self, upcoming: Pin) -> None:
        """Let in a vault that is about to replace the pinned one. After a kill, either may be in the folder."""
        if on_disk := next(filter(None, map(self.at, reversed(self._settings.home_paths))), None):
            self.save(replace(on_disk, upcoming=upcoming))
        elif self.unsaved:
            self.unsaved = replace(self.unsaved, upcoming=upcoming)

    def _file(self, path: Path) -> Path:
        return self._settings.config / f"{sha256(os.fsencode(os.path.normcase(path))).hexdigest()[:32]}.pin"


def _read(file: Path) -> Pin | None:
    try:
        return _parsed(json.loads(file.read_bytes()))
    except OSError:
        return None
    except (ValueError, KeyError, TypeError):
        return _DAMAGED


def _parsed(stored: dict[str, Any]) -> Pin:
    known = {field.name: stored[field.name] for field in fields(Pin)}
    return replace(Pin(**known), upcoming=known["upcoming"] and _parsed(known["upcoming"]))
