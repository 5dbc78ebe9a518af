"""Decides which keys may open the vault at a path, where a key is written, and which copies of it are deleted.

`vault.json` only says where to look. The anchor decides, with the places that nobody but the owner can fill: the
keychain, the settings folder, a key file that the owner named, and the passphrase.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vault.base import inputs
from vault.base.settings import Settings
from vault.custody import keyfile
from vault.custody import manifest as manifests
from vault.custody.anchors import Anchor, Anchors, drive_of, proof_of
from vault.custody.manifest import CUSTODIES, KeyPlace, Manifest
from vault.custody.master_key import MasterKey
from vault.custody.places import Places
from vault.errors import MemsealError, NoKeychainError, OtherVaultError


class _Held(NamedTuple):
    key: MasterKey
    place: KeyPlace  # where this process itself found or put it


class Keeper:
    def __init__(self, settings: Settings, notices: list[str]) -> None:
        self._settings, self._notices = settings, notices
        self.places, self.anchors = Places(settings, notices), Anchors(settings)
        self._held: dict[str, _Held] = {}  # only keys that were let in, or saved by this process

    # Which key may open the vault

    def load(self, manifest: Manifest, place: KeyPlace) -> MasterKey:
        anchors, name = self.anchors.here(manifest), manifest.name_of(place)
        if not all(anchor.is_for(manifest) for anchor in anchors):
            raise self._refusal("is not the one that this device knows there")
        if any(place.key_id in anchor.former for anchor in anchors):
            raise self._refusal("is a copy from before a key rotation")
        if name not in self._held:
            source = self._source(manifest, place, anchors)
            outdated = [anchor for anchor in anchors if anchor.key_id != place.key_id]
            if not all(self._may_succeed(anchor, manifest, source) for anchor in outdated):
                raise self._refusal("has a key that this device did not make")
            key = self.places.fetch(manifest, source)
            if any(anchor.key_id == key.id and anchor.proof != proof_of(key) for anchor in anchors):
                raise self._refusal("has a key that this device did not make")
            if outdated and self._is_another_vaults(manifest, source):
                raise self._refusal("has another vault's key")
            self._held[name] = _Held(key, source)
        return self._held[name].key

    def load_all(self, manifest: Manifest) -> list[MasterKey]:
        """In the middle of a rotation there are two, and pages and seals may each be under either."""
        keys = [self.load(manifest, manifest.key)]
        if manifest.next is None:
            return keys
        if manifest.next.path == manifest.key.path or self._is_owners(manifest.next, self._anchor_for(manifest)):
            with suppress(OtherVaultError):
                return [*keys, self.load(manifest, manifest.next)]
        raise OtherVaultError(
            f"The vault in {self._settings.home} is moving to a key that this device did not make, so it is refused.",
            "run `memseal key recover` with your recovery code",
        )

    def holds_a_former_key(self, manifest: Manifest) -> bool:
        """One that was rotated away since, or that is now under another passphrase than it was, or under none."""
        current = {manifest.name_of(place): place for place in (manifest.key, manifest.next) if place}
        return any(
            name not in current or held.place.wrapped != current[name].wrapped
            for name, held in self._held.copy().items()
        )

    def _source(self, manifest: Manifest, place: KeyPlace, anchors: list[Anchor]) -> KeyPlace:
        """Where to read a key. A stranger's path must not be the one to which an error asks the owner to bring it."""
        place = self.places.located(manifest, place)
        for anchor in anchors:
            if (
                anchor.key_id == place.key_id
                and not self._is_owners(place, anchor)
                and self.places.lacks(manifest, place)
            ):
                return anchor.place
        return place

    def _may_succeed(self, anchor: Anchor, manifest: Manifest, place: KeyPlace) -> bool:
        """Whether only the owner can have put a new key there, by a rotation that the anchor has not yet followed."""
        if place.custody == "passphrase" and anchor.custody != "passphrase":
            return self.places.lacks(manifest, anchor.place)  # a passphrase that was given up may have leaked
        return self._is_owners(place, anchor)

    def _is_another_vaults(self, manifest: Manifest, place: KeyPlace) -> bool:
        """Vaults may share a key file or a passphrase, and other people may hold the key of one of them."""
        if place.custody == "file":
            return not keyfile.has(self.places.key_file(manifest, place), place.key_id, manifest.slot)
        others = (anchor for anchor in self.anchors.everywhere() if anchor.vault != manifest.vault)
        return any(place.key_id in (anchor.key_id, *anchor.former) for anchor in others)

    def _is_owners(self, place: KeyPlace, anchor: Anchor | None) -> bool:
        named = [str(self._settings.key_file)] if self._settings.key_file else []
        return place.custody != "file" or not place.path or place.path in named + (anchor.paths if anchor else [])

    def _refusal(self, fault: str) -> OtherVaultError:
        return OtherVaultError(
            f"The vault in {self._settings.home} {fault}, so it is refused.",
            "put your own vault back; if you put this one there yourself, accept it with `memseal init`",
        )

    # Keeping the anchor right

    def anchor(self, manifest: Manifest, *, key_has_moved: bool = False) -> None:
        """Note a vault whose key was loaded or saved. Follows a rotation, and costs no write where nothing changed."""
        # A reader holds no lock, so a writer may have overtaken it. It must then leave the anchor alone.
        on_disk = [self.anchors.at(path) for path in self._settings.home_paths]
        held = self._held[manifest.name_of(manifest.key)]
        old = self._anchor_for(manifest)
        if old and (not old.is_for(manifest) or held.key.id in old.former):
            return
        old = old or self.anchors.of_same_key(manifest, held.key)
        stays = old and old.key_id == held.key.id and not key_has_moved
        new = self._new_anchor(manifest, old.place if old and stays else held.place, old)
        if any(anchor != new for anchor in on_disk):
            self.anchors.save_if_possible(new)

    def expect(self, manifest: Manifest) -> None:
        """This process is about to put a vault of its own making into the folder."""
        old = self._anchor_for(manifest)
        if old and not old.is_for(manifest):
            self.anchors.announce(self._new_anchor(manifest, self._held[manifest.name_of(manifest.key)].place, old))

    def accept(self, manifest: Manifest, only_with: MasterKey | None = None) -> None:
        """Anchor a vault that is refused, on the owner's word or because the owner has given its key."""
        old, source = self._anchor_for(manifest), self.places.located(manifest, manifest.key)
        key = self.places.fetch(manifest, source)
        if only_with and key.secret != only_with.secret:
            return
        self._held[manifest.name_of(source)] = _Held(key, source)
        place = old.place if old and not self._is_owners(source, old) else source
        anchor = self._new_anchor(manifest, place, old)
        self.anchors.save(replace(anchor, former=[id for id in manifest.former if id != key.id], upcoming=None))
        self._notices.append(
            f"The vault in {self._settings.home} is not the one that this device knew there, or has an earlier key. "
            "It is accepted, and whoever has its key can read what you store. If in doubt, run `memseal key rotate`."
        )

    def former_keys(self, manifest: Manifest) -> list[str]:
        """The ids of the keys that were rotated away. Those in `vault.json` could be another vault's."""
        anchor = self._anchor_for(manifest)
        return anchor.former if anchor else []

    def _anchor_for(self, manifest: Manifest) -> Anchor | None:
        return next(iter(self.anchors.here(manifest)), None)

    def _new_anchor(self, manifest: Manifest, place: KeyPlace, old: Anchor | None) -> Anchor:
        home, key = self._settings.home, self._held[manifest.name_of(manifest.key)].key
        path = place.path if place.custody == "file" else None
        if path and self.places.is_in_the_folder(Path(path)):
            path = None
        if old and old.is_for(manifest):
            former, original = {*old.former, old.key_id}, old.original
            upcoming = old.upcoming if old.folder == str(home) else None
        else:  # the first sight of a vault is the only time that `vault.json` is believed
            former, original, upcoming = set(manifest.former), manifest.home, None
        return Anchor(
            vault=manifest.vault,
            slot=manifest.slot,
            key_id=key.id,
            proof=proof_of(key),
            former=sorted(former - {key.id}),
            custody=place.custody,
            path=path,
            paths=sorted({*(old.paths if old else []), *([path] if path else [])}),
            folder=str(home),
            drive=drive_of(home),
            original=original if manifests.is_in(original) else str(home),
            upcoming=upcoming,
        )

    # Where a key is written

    def custody(self, manifest: Manifest) -> str:
        """The one that the owner chose. With no anchor, `vault.json` alone cannot ask for a plain key file."""
        if place := self._usual_place(manifest):
            return place.custody
        if manifest.key.custody == "file" and self._settings.key_file:
            return "file"
        return "passphrase" if manifest.key.custody == "passphrase" else "keychain"

    def save(self, manifest: Manifest, key: MasterKey, custody: str, *, may_fall_back: bool = False) -> KeyPlace:
        place = KeyPlace(key.id, inputs.choice("custody", custody, CUSTODIES))
        if place.custody == "file":
            place = replace(place, path=self._chosen_file(manifest))
        try:
            place = self.places.write(manifest, key, place)
        except NoKeychainError:
            was_in_a_file = manifest.key.custody == "file" and self._anchor_for(manifest) is None
            if may_fall_back and (self._settings.key_fallback or was_in_a_file):
                return self.save(manifest, key, "file")
            raise
        self._held[manifest.name_of(place)] = _Held(key, place)
        return place

    def ask_ahead(self, custody: str) -> None:
        """Have a new passphrase typed before the lock is taken, so that no server waits for a person."""
        if inputs.choice("custody", custody, CUSTODIES) == "passphrase":
            self.places.ask_for_new_passphrase()

    def _chosen_file(self, manifest: Manifest) -> str | None:
        if self._settings.key_file:
            return str(self._settings.key_file)
        anchor, usual = self._anchor_for(manifest), self._usual_place(manifest)
        # A new vault does not inherit the file of one that was deleted.
        return usual.path if anchor and usual and (anchor.is_for(manifest) or manifest.key.path == usual.path) else None

    def _usual_place(self, manifest: Manifest) -> KeyPlace | None:
        """The anchored one, unless the owner has moved the key by a program that did not keep this anchor."""
        anchor, listed = self._anchor_for(manifest), manifest.key
        if anchor is None:
            return None
        has_moved = (
            anchor.is_for(manifest)
            and (listed.custody, listed.path) != (anchor.custody, anchor.path)
            and manifest.name_of(listed) in self._held
            and self._is_owners(listed, anchor)
            and not self.places.lacks(manifest, listed)
            and self.places.lacks(manifest, anchor.place)
        )
        return listed if has_moved else anchor.place

    # Which copies are deleted

    def copies(self, manifest: Manifest) -> tuple[KeyPlace, ...]:
        """What is to be deleted once the present key has a new place or a successor."""
        anchored = [anchor.place for anchor in self.anchors.here(manifest) if anchor.is_for(manifest)]
        listed = manifest.key, self.places.located(manifest, manifest.key)
        return tuple(dict.fromkeys((*manifest.discard, *listed, *anchored)))

    def discard(self, manifest: Manifest) -> Manifest:
        """Delete the keys that `manifest` no longer needs. One that is out of reach stays listed for a later try."""
        self.anchor(manifest)
        remaining = []
        for place in manifest.discard:
            try:
                is_settled = self._delete_unless_needed(manifest, place)
            except (MemsealError, OSError):
                is_settled = False
            if not is_settled:
                remaining.append(place)
        return replace(manifest, discard=tuple(remaining)).save(self._settings.home)

    def _delete_unless_needed(self, manifest: Manifest, place: KeyPlace) -> bool:
        anchor, held = self.anchors.unsaved or self._anchor_for(manifest), self._held[manifest.name_of(manifest.key)]
        if not self._is_owners(place, anchor):
            return self.places.lacks(manifest, place)
        in_use = manifest.key, held.place, *([anchor.place] if anchor else [])
        is_in_use = any(self.places.are_same(manifest, place, each) for each in in_use)
        if not is_in_use and not self._original_needs(manifest, place, anchor):
            # A line without a slot, in a file that vaults share, is this vault's only if this process has used it.
            self.places.delete(manifest, place, unmarked_too=manifest.name_of(place) in self._held)
        return True

    def _original_needs(self, manifest: Manifest, place: KeyPlace, anchor: Anchor | None) -> bool:
        """A copied folder shares its key with the original, which a rotation of the copy must not lock."""
        if (
            anchor is None
            or not manifests.is_in(anchor.original)
            or Path(anchor.original).samefile(self._settings.home)
        ):
            return False
        theirs = self.anchors.at(Path(anchor.original))
        if theirs and theirs.is_for(manifest) and self.places.are_same(manifest, place, theirs.place):
            return True
        with suppress(MemsealError, OSError):
            original = manifests.load(Path(anchor.original))
            return (original.slot, original.key) == (manifest.slot, place)
        return False
