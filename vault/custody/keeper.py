"""Saves, finds and deletes the master key, whichever custody holds it."""

import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from vault.base import files, inputs
from vault.base.settings import Settings
from vault.custody import keychain, keyfile
from vault.custody import manifest as manifests
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey, Sealer
from vault.errors import InvalidInputError, KeyAbsentError, LockedError, MemsealError, NoKeychainError, WrongKeyError

CUSTODIES = ("keychain", "file", "passphrase")
_SALT_SIZE = 16


class Keeper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._known: dict[str, MasterKey] = {}
        self._typed: str | None = None

    def load(self, manifest: Manifest, place: KeyPlace) -> MasterKey:
        if place.key_id not in self._known:
            self._known[place.key_id] = self.fetch(manifest, self.located(manifest, place))
        return self._known[place.key_id]

    def load_all(self, manifest: Manifest) -> list[MasterKey]:
        """In the middle of a rotation there are two, and pages and seals may each be under either."""
        return [self.load(manifest, place) for place in (manifest.key, manifest.next) if place]

    def fetch(self, manifest: Manifest, place: KeyPlace) -> MasterKey:
        """Read the key from its place, whatever this process remembers."""
        if place.custody == "file":
            where = f"The key file {self.key_file(manifest, place)}"
            found = keyfile.read(self.key_file(manifest, place))
        elif place.custody == "passphrase":
            where, found = "The passphrase", self._unwrap(place)
        else:
            stored = keychain.read(_name(manifest, place))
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

    def save(self, manifest: Manifest, key: MasterKey, custody: str, *, may_fall_back: bool = False) -> KeyPlace:
        """File `key`, and read it back before anything relies on it."""
        place = KeyPlace(key.id, inputs.choice("custody", custody, CUSTODIES))
        if place.custody == "keychain":
            try:
                keychain.write(_name(manifest, place), key.secret.hex())
                self.fetch(manifest, place)
            except (LockedError, KeyAbsentError, WrongKeyError):
                if may_fall_back and self._settings.key_fallback:
                    return self.save(manifest, key, "file")
                raise NoKeychainError(
                    "No keychain can take the vault's key: there is none, it is locked, or it did not answer.",
                    "unlock or start a keychain; or keep the key in a file that only you can read, with "
                    "MEMSEAL_KEY_FALLBACK=file or `memseal init --custody file`; or use `--custody passphrase`",
                ) from None
        else:
            place = self._write_file(manifest, key) if place.custody == "file" else self._wrap(key)
            self.fetch(manifest, place)
        self._known[key.id] = key
        return place

    def discard(self, manifest: Manifest) -> Manifest:
        """Delete the keys that `manifest` no longer needs. One that is out of reach stays listed for a later try."""
        remaining = []
        for place in manifest.discard:
            try:
                if not self._same(manifest, place, manifest.key) and not self._original_needs(manifest, place):
                    self.delete(manifest, place)
            except (MemsealError, OSError):
                remaining.append(place)
        return replace(manifest, discard=tuple(remaining)).save(self._settings.home)

    def delete(self, manifest: Manifest, place: KeyPlace) -> None:
        if place.custody == "file":
            keyfile.remove(self.key_file(manifest, place), place.key_id, manifest.slot)
        elif place.custody == "keychain":
            keychain.delete(_name(manifest, place))

    def located(self, manifest: Manifest, place: KeyPlace) -> KeyPlace:
        """`place`, or the file that MEMSEAL_KEY_FILE names if the owner has put a key there."""
        chosen = self._settings.key_file
        if place.custody == "file" and chosen and (chosen.exists() or not self.key_file(manifest, place).exists()):
            return replace(place, path=str(chosen))
        return place

    def key_file(self, manifest: Manifest, place: KeyPlace) -> Path:
        return Path(place.path) if place.path else self._settings.config / f"{_name(manifest, place)}.key"

    def copies(self, manifest: Manifest) -> tuple[KeyPlace, ...]:
        """What is to be deleted once the present key has a new place or a successor."""
        return tuple(dict.fromkeys((*manifest.discard, manifest.key, self.located(manifest, manifest.key))))

    def ask_ahead(self, custody: str) -> None:
        """Have a new passphrase typed before the lock is taken, so that no server waits for a person."""
        self._typed = None
        if inputs.choice("custody", custody, CUSTODIES) == "passphrase":
            self._passphrase(new=True)

    def _same(self, manifest: Manifest, one: KeyPlace, other: KeyPlace) -> bool:
        if one.custody == other.custody == "file" and one.key_id == other.key_id:
            return self.key_file(manifest, one).resolve() == self.key_file(manifest, other).resolve()
        return one == other

    def _original_needs(self, manifest: Manifest, place: KeyPlace) -> bool:
        """A copied folder shares its key with the original, which a rotation of the copy must not lock."""
        if Path(manifest.home) != self._settings.home:
            with suppress(MemsealError, OSError):
                original = manifests.load(Path(manifest.home))
                return (original.slot, original.key) == (manifest.slot, place)
        return False

    def _write_file(self, manifest: Manifest, key: MasterKey) -> KeyPlace:
        chosen = self._settings.key_file or manifest.key.path
        place = KeyPlace(key.id, "file", str(chosen) if chosen else None)
        path = self.key_file(manifest, place)
        if path.resolve().is_relative_to(self._settings.home):
            raise InvalidInputError(
                "The key file would lie inside the vault folder, where a copy of the folder would take it along.",
                "point MEMSEAL_KEY_FILE at a place outside it, or choose another folder with --home",
            )
        keyfile.add(path, key, manifest.slot)
        return place

    def _wrap(self, key: MasterKey) -> KeyPlace:
        salt = os.urandom(_SALT_SIZE)
        sealed = _stretch(self._passphrase(new=True), salt).seal(key.secret, key.id.encode())
        return KeyPlace(key.id, "passphrase", wrapped=(salt + sealed).hex())

    def _unwrap(self, place: KeyPlace) -> list[MasterKey]:
        passphrase = self._passphrase(new=False)
        try:
            wrapped = bytes.fromhex(place.wrapped or "")
            sealer = _stretch(passphrase, wrapped[:_SALT_SIZE])
            return [MasterKey(sealer.open(wrapped[_SALT_SIZE:], place.key_id.encode()))]
        except (InvalidTag, ValueError):
            return []

    def _passphrase(self, *, new: bool) -> str:
        path, ask = self._settings.passphrase_file, self._settings.ask_passphrase
        if path and path.is_file():
            stored = path.read_bytes()
            passphrase = stored.decode(files.declared_encoding(stored), "surrogateescape").rstrip("\r\n")
        elif ask and not path:
            passphrase = self._typed = self._typed or ask(new)
        else:
            raise LockedError(
                f"The passphrase file {path} is missing." if path else "The vault needs its passphrase.",
                "set MEMSEAL_PASSPHRASE_FILE to a file that holds the passphrase, or run the command on a terminal",
            )
        return inputs.text("passphrase", passphrase, inputs.MAX_NOTE)


def _name(manifest: Manifest, place: KeyPlace) -> str:
    return f"{manifest.vault}-{place.key_id}-{manifest.slot}"


def _stretch(passphrase: str, salt: bytes) -> Sealer:
    argon2 = Argon2id(salt=salt, length=32, iterations=3, lanes=4, memory_cost=64 * 1024)  # RFC 9106, second choice
    return Sealer(argon2.derive(unicodedata.normalize("NFKC", passphrase).encode()))
