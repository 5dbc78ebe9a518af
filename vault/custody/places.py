"""Reading, writing and deleting a key at one place, whichever custody that is. The `Keeper` decides on the place."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from vault.base import files, inputs
from vault.base.settings import Settings
from vault.custody import keychain, keyfile, passphrase
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey
from vault.errors import InvalidInputError, KeyAbsentError, LockedError, NoKeychainError, WrongKeyError


class Places:
    def __init__(self, settings: Settings, notices: list[str]) -> None:
        self._settings, self._notices = settings, notices
        self._typed: str | None = None
        self._new_passphrase: str | None = None

    def fetch(self, manifest: Manifest, place: KeyPlace) -> MasterKey:
        if place.custody == "file":
            where = f"The key file {self.key_file(manifest, place)}"
            found = keyfile.read(self.key_file(manifest, place))
        elif place.custody == "passphrase":
            if (given := self._settings.unlocked_key) and (key := MasterKey(given)).id == place.key_id:
                return key
            unwrapped = passphrase.unwrap(place.wrapped or "", place.key_id, self._passphrase(new=False))
            where, found = "The passphrase", [unwrapped] if unwrapped else []
        else:
            stored = keychain.read(manifest.name_of(place))
            if stored is None:
                raise KeyAbsentError(
                    f"The keychain holds no key for the vault in {self._settings.home}.",
                    "run `memseal key recover` with your recovery code",
                )
            where = "The keychain's entry"
            found = [MasterKey(bytes.fromhex(stored))] if re.fullmatch("[0-9a-f]{64}", stored) else []
        for key in found:
            if key.id == place.key_id:
                return key
        self._typed = None
        raise WrongKeyError(
            f"{where} gives the wrong key for the vault in {self._settings.home}.",
            "supply the right one, or run `memseal key recover` with your recovery code",
        )

    def lacks(self, manifest: Manifest, place: KeyPlace) -> bool:
        """Whether the key is certainly not there. It asks for no passphrase."""
        if place.custody == "passphrase":
            return manifest.key.custody != "passphrase"
        if place.custody == "file" and not os.path.isfile(self.key_file(manifest, place)):  # noqa: PTH113 - it never raises
            return True
        try:
            self.fetch(manifest, place)
        except (KeyAbsentError, WrongKeyError):
            return True
        except (LockedError, OSError):
            pass
        return False

    def write(self, manifest: Manifest, key: MasterKey, place: KeyPlace) -> KeyPlace:
        """File `key`, and read it back before anything relies on it."""
        if place.custody == "keychain":
            try:
                keychain.write(manifest.name_of(place), key.secret.hex())
                self.fetch(manifest, place)
            except (LockedError, KeyAbsentError, WrongKeyError):
                raise NoKeychainError(
                    "No keychain can take the vault's key: there is none, it is locked, or it did not answer.",
                    "unlock or start a keychain; or run the command again with MEMSEAL_KEY_FALLBACK=file, for a key "
                    "file that only you can read, or with MEMSEAL_CUSTODY=passphrase; if a vault here already "
                    "opens, use `memseal key move file` or `memseal key move passphrase` instead",
                ) from None
            return place
        if place.custody == "passphrase":
            chosen = self._passphrase(new=True)
            place = replace(place, wrapped=passphrase.wrap(key, chosen))
            self._notices += passphrase.weaknesses(chosen)
        elif self.is_in_the_folder(self.key_file(manifest, place)):
            raise InvalidInputError(
                "The key file would lie inside the vault folder, where a copy of the folder would take it along.",
                "point MEMSEAL_KEY_FILE at a place outside it, or choose another folder with --home",
            )
        else:
            keyfile.add(self.key_file(manifest, place), key, manifest.slot)
        self.fetch(manifest, place)
        return place

    def delete(self, manifest: Manifest, place: KeyPlace, *, unmarked_too: bool = False) -> None:
        if place.custody == "file":
            keyfile.remove(self.key_file(manifest, place), place.key_id, manifest.slot, unmarked_too=unmarked_too)
        elif place.custody == "keychain":
            keychain.delete(manifest.name_of(place))

    def located(self, manifest: Manifest, place: KeyPlace) -> KeyPlace:
        """`place`, or the file that MEMSEAL_KEY_FILE names if the owner has put a key there."""
        chosen = self._settings.key_file
        if place.custody == "file" and chosen and (chosen.exists() or not self.key_file(manifest, place).exists()):
            return replace(place, path=str(chosen))
        return place

    def key_file(self, manifest: Manifest, place: KeyPlace) -> Path:
        return Path(place.path) if place.path else self._settings.config / f"{manifest.name_of(place)}.key"

    def is_in_the_folder(self, path: Path) -> bool:
        return any(each.is_relative_to(self._settings.home) for each in (path, path.resolve()))

    def are_same(self, manifest: Manifest, one: KeyPlace, other: KeyPlace) -> bool:
        if one.custody == other.custody == "file" and one.key_id == other.key_id:
            return self.key_file(manifest, one).resolve() == self.key_file(manifest, other).resolve()
        return (one.key_id, one.custody) == (other.key_id, other.custody)

    def ask_for_new_passphrase(self) -> None:
        self._typed = None
        self._passphrase(new=True)

    @contextmanager
    def under_passphrase(self, new: str) -> Iterator[None]:
        """`new` stands in for the terminal and for the passphrase file, which still holds the old one."""
        self._new_passphrase, self._typed = new, None
        try:
            yield
        finally:
            self._new_passphrase = None

    def _passphrase(self, *, new: bool) -> str:
        path, ask = self._settings.passphrase_file, self._settings.ask_passphrase
        if self._new_passphrase is not None:
            given = self._new_passphrase
        elif path and path.is_file():
            stored = path.read_bytes()
            given = stored.decode(files.declared_encoding(stored), "surrogateescape").rstrip("\r\n")
        elif ask and not path:
            given = self._typed = self._typed or ask(new)
        elif new and not path:
            raise LockedError(
                "A new passphrase must be chosen, and there is no terminal to ask on.",
                "run the command on a terminal, or set MEMSEAL_PASSPHRASE_FILE to a file that holds the new passphrase",
            )
        else:
            raise LockedError(
                f"The passphrase file {path} is missing." if path else "The vault needs its passphrase.",
                "for servers and hooks, the owner runs `memseal unlock` on a terminal; run any other command on a "
                "terminal, or set MEMSEAL_PASSPHRASE_FILE to a file that holds the passphrase",
            )
        return inputs.text("passphrase", given, inputs.MAX_NOTE)
