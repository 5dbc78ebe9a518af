"""An anchor is a note, outside the vault's folder, of which vault belongs at a path and where its key is kept.

Whoever has the folder can write anything into `vault.json`, and cannot reach the anchor.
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
from vault.custody import manifest as manifests
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey


@dataclass(frozen=True)
class Anchor:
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
    upcoming: "Anchor | None" = None  # the vault that this device is about to put in the place of this one

    @property
    def place(self) -> KeyPlace:
        return KeyPlace(self.key_id, self.custody, self.path)

    def is_for(self, other: "Manifest | Anchor") -> bool:
        return (self.vault, self.slot) == (other.vault, other.slot)


# A damaged anchor is for no vault, so the owner has to say which one belongs there.
_DAMAGED = Anchor("", "", "", "", [], "keychain", None, [], "", "", "")


def proof_of(key: MasterKey) -> str:
    return key.subkey("anchor").hex()


def drive_of(folder: Path) -> str:
    return str(next((each for each in (folder, *folder.parents) if os.path.ismount(each)), ""))


class Anchors:
    """One for the path as it was named, and one for where that leads: a link can take a folder's place."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.unsaved: Anchor | None = None  # protects this process where no anchor can be written

    def here(self, manifest: Manifest | None = None) -> list[Anchor]:
        """The vault in the folder has to satisfy each of these."""
        home, found = self._settings.home, []
        for anchor in filter(None, map(self.at, self._settings.home_paths)):
            # The vault may have changed since, while it was used under its folder's own name.
            latest = self.at(Path(anchor.folder)) or anchor
            current = latest if anchor.folder == str(home) or latest.is_for(anchor) else anchor
            has_arrived = manifest and current.upcoming and current.upcoming.is_for(manifest)
            found.append(current.upcoming if has_arrived and current.upcoming else current)
        return found or ([self.unsaved] if self.unsaved else [])

    def at(self, path: Path) -> Anchor | None:
        return _read(self._file(path))

    def everywhere(self) -> list[Anchor]:
        return list(filter(None, map(_read, sorted(self._settings.config.glob("*.anchor")))))

    def of_same_key(self, manifest: Manifest, key: MasterKey) -> Anchor | None:
        """That of the folder from which this one was moved or copied."""
        same = [anchor for anchor in self.everywhere() if anchor.is_for(manifest) and anchor.proof == proof_of(key)]
        # One that a moved folder left behind does not say who still needs the key.
        return max(same, key=lambda anchor: manifests.is_in(anchor.original), default=None)

    def save(self, anchor: Anchor) -> None:
        for path in reversed(self._settings.home_paths):
            if self.at(path) != anchor:
                files.make_private_folder(self._settings.config)
                with files.replacing(self._file(path)) as file:
                    file.write(json.dumps(asdict(anchor), indent=1).encode())
        self.unsaved = None

    def save_if_possible(self, anchor: Anchor) -> None:
        """A full or read-only disk must not keep the owner out."""
        self.unsaved = anchor
        with suppress(OSError):
            self.save(anchor)

    def announce(self, upcoming: Anchor) -> None:
        """Let in a vault that is about to replace the anchored one. After a kill, either may be in the folder."""
        if on_disk := next(filter(None, map(self.at, reversed(self._settings.home_paths))), None):
            self.save(replace(on_disk, upcoming=upcoming))
        elif self.unsaved:
            self.unsaved = replace(self.unsaved, upcoming=upcoming)

    def _file(self, path: Path) -> Path:
        return self._settings.config / f"{sha256(os.fsencode(os.path.normcase(path))).hexdigest()[:32]}.anchor"


def _read(file: Path) -> Anchor | None:
    try:
        return _parsed(json.loads(files.when_free(file.read_bytes)))
    except OSError:
        return None
    except (ValueError, KeyError, TypeError):
        return _DAMAGED


def _parsed(stored: dict[str, Any]) -> Anchor:
    known = {field.name: stored[field.name] for field in fields(Anchor)}
    return replace(Anchor(**known), upcoming=known["upcoming"] and _parsed(known["upcoming"]))
