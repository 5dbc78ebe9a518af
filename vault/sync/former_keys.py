"""The replica under a vault's former keys: no objects, and markers that tell devices of each other's rotations.

Under each former key lie `moved`, which stops the devices that still have that key, and `moved-to-KEYID`, which
names the key in use. Devices that have rotated apart write different names there, and so learn of each other.

Anyone who can write to the replica can forge a marker. So a marker only ever stops a sync or causes a warning.
Which keys are former, and so what is deleted, is never learnt from one.
"""

import re
from collections.abc import Iterable

from vault.errors import RelinkError, RemoteError
from vault.sync import strays
from vault.sync.replica import NOT_A_FILE, Listing, ObjectError, Replica

MARKER = "moved"
_SUCCESSOR_MARKER = re.compile(f"{MARKER}-to-([0-9a-f]{{16}})")
_NOTICE = b"This key was rotated. Run `memseal link` with the new recovery code.\n"


def _is_marked(listing: Listing) -> bool:
    return listing.get(MARKER, NOT_A_FILE) != NOT_A_FILE or bool(_successors(listing))


def _successors(listing: Listing) -> set[str]:
    files = (name for name, listed in listing.items() if listed != NOT_A_FILE)
    return {found[1] for name in files if (found := _SUCCESSOR_MARKER.fullmatch(name))}


def _leads_only_to(listing: Listing, key_ids: set[str]) -> bool:
    return bool(_successors(listing)) and _successors(listing) <= key_ids


def require_unmarked(url: str, key_id: str, listing: Listing, former: Iterable[str] = ()) -> None:
    if not _is_marked(listing):
        return
    if _leads_only_to(listing, set(former)):
        raise RelinkError(
            "Another device has given up this key for one that this device has given up, so neither key syncs.",
            f"run `memseal key rotate` and `memseal sync` here, then `memseal link {url}` with the new recovery code "
            "on each other device; nothing stored is lost",
        )
    raise RelinkError(
        "The vault's key was rotated on another device, so this key no longer syncs.",
        f"run `memseal link {url}` with the new recovery code; nothing stored here is lost. "
        f"If no device of yours has a newer key, delete {key_id}/{MARKER}* from the replica",
    )


class FormerKeys:
    """One look at the replica under every former key. `troubles` need the owner, and `strays` are only told."""

    def __init__(self, replica: Replica, key_id: str, former: set[str]) -> None:
        self._replica, self._key_id, self._known = replica, key_id, {key_id, *former}
        self._listings = replica.names_under(sorted(former))
        self.troubles = [
            f"{old} in the replica is a link or cannot be listed, so devices with that former key are not told of its "
            "rotation. Delete it."
            for old in sorted(former - self._listings.keys())
        ]
        self.strays: list[str] = []

    def require_first_to_rotate(self, left: Iterable[str]) -> None:
        """Before anything goes up under a new key. If another device was first, there need be no split."""
        for old in left:
            listing = self._listings.get(old, {})
            if not _leads_only_to(listing, self._known):
                require_unmarked(self._replica.url, old, listing)

    def look_for_a_split(self) -> None:
        """Another successor counts while it has objects, so deleting those ends the warning of a key that is lost."""
        others = {key_id for listing in self._listings.values() for key_id in _successors(listing)} - self._known
        listings = self._replica.names_under(sorted(others))
        if in_use := [key_id for key_id, listing in listings.items() if any(map(strays.is_object, listing))]:
            self.troubles.insert(
                0,
                "The vault has split: its key was also rotated on another device, and no records pass between the two. "
                f"To join them, take the recovery code of one device that says this, and run `memseal link "
                f"{self._replica.url}` with it on each other device; nothing stored is lost. "
                f"If no device of yours has another key, delete the folder {in_use[0]} from the replica.",
            )

    def retire(self) -> None:
        """On every push, since a wipe takes markers away and a replica that is restored brings objects back."""
        for old, listing in self._listings.items():
            own_markers = f"{MARKER}-to-{self._key_id}", MARKER
            try:
                for name in own_markers:
                    if listing.get(name, NOT_A_FILE) == NOT_A_FILE:
                        self._replica.put(f"{old}/{name}", _NOTICE)
            except RemoteError:
                self.troubles.append(
                    f"{old}/{name} cannot be written, so devices with that former key are not told of its rotation."
                )
            for name in sorted(listing.keys() - own_markers):
                self._clear_away(old, name)

    def _clear_away(self, old: str, name: str) -> None:
        successor = _SUCCESSOR_MARKER.fullmatch(name)
        if successor and successor[1] not in self._known:
            return  # it is how other devices learn of the split
        if strays.is_object_or_copy(name) or name.startswith(MARKER):
            try:
                self._replica.delete(f"{old}/{name}")
            except ObjectError as error:
                self.troubles.append(f"{error.message} It may hold text that the former key opens.")
        elif not strays.is_the_systems(name):
            self.strays.append(f"{old}/{strays.shown(name)} is not memseal's, and was passed over.")
