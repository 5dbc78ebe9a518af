"""Making a vault, and showing, recovering, moving and rotating its key."""

from contextlib import closing, suppress
from dataclasses import replace

from vault.base import inputs
from vault.context import Context
from vault.custody import passphrase
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey
from vault.errors import (
    BusyError,
    DamagedError,
    InvalidInputError,
    MemsealError,
    OtherVaultError,
    RelinkError,
    RemoteError,
    StorageError,
    WrongKeyError,
)
from vault.store import database, rotation
from vault.store.store import Store
from vault.store.write_lock import BRIEFLY
from vault.sync import devices, syncing
from vault.sync.state import Setup
from vault.types import Initialised, KeyMoved, KeyRecovered, KeyRotated, RecoveryCode

CODE_NOT_SHOWN = "The recovery code has not been shown yet. Run `memseal key recovery` and keep it on paper."


def init(context: Context, custody: str | None, *, accept: bool) -> Initialised:
    """`accept` is the owner's word that whatever is in the folder now, a vault or none, is meant to be."""
    store = context.store
    if accept:
        store.absence.accept()
        store.accept()
    created = store.create(custody)
    with store.reading():
        held = store.manifest().key.custody
    differs = not created and custody and custody.lower() != held
    warnings = (
        [f"The vault was there already, with {held} custody; `memseal key move` changes that."] if differs else []
    )
    return {"created": created, "home": str(store.home), "custody": held, "warnings": warnings}


def current_key(store: Store) -> tuple[Manifest, MasterKey]:
    """Works on a damaged database too, which is when the key is needed most."""
    store.require()
    with suppress(DamagedError), store.reading():
        pass  # opening ends an interrupted rotation
    manifest = store.manifest()
    return manifest, store.keeper.load(manifest, manifest.key)


def recovery_code(context: Context) -> RecoveryCode:
    store = context.store
    manifest, key = current_key(store)
    if not manifest.shown:
        # Neither a full or read-only disk nor another writer may withhold the code.
        with suppress(BusyError, StorageError), store.locked(BRIEFLY):
            manifest, key = current_key(store)
            replace(manifest, shown=True).save(store.home)
    return {"code": key.recovery_code(), "warnings": reminders(replace(manifest, shown=True))}


def recover_key(context: Context, code: str, custody: str | None) -> KeyRecovered:
    store, keeper, key = context.store, context.store.keeper, MasterKey.from_recovery_code(code)
    store.require()
    custody = custody or store.settings.custody or keeper.custody(_recovered_manifest(store, key))
    keeper.ask_ahead(custody)
    with store.locked():
        manifest = _recovered_manifest(store, key)
        place = keeper.save(manifest, key, custody, may_fall_back=True)
        old = tuple(each for each in (*manifest.discard, manifest.key) if each.custody)
        manifest = replace(manifest, key=place, shown=True, discard=old).save(store.home)
        recovered: KeyRecovered = {"custody": place.custody, "warnings": []}
        try:
            keeper.load(manifest, place)
        except OtherVaultError as refusal:
            recovered["warnings"].append(f"{refusal.message} To mend it, {refusal.help}.")
        else:
            keeper.anchor(manifest, key_has_moved=True)
            keeper.discard(manifest)
    if place.custody == "file":
        recovered["key_file"] = str(keeper.places.key_file(manifest, place))
    return recovered


def _recovered_manifest(store: Store, key: MasterKey) -> Manifest:
    listed = None
    with suppress(DamagedError):
        listed = store.manifest()
    try:
        with database.translating(), closing(database.connect(store.home / database.NAME, key)) as db:
            meta = dict(db.execute("SELECT name, value FROM meta").fetchall())
    except (DamagedError, StorageError):
        if listed and listed.key.key_id == key.id:
            return listed
        raise WrongKeyError(
            "The code is typed correctly, but it is another vault's, or this one's from before a rotation.",
            "find this vault's latest code; an older one still opens the backups of its time, with `memseal restore`",
        ) from None
    if listed and listed.vault == meta["vault"]:
        # A rotation that has not touched the seals is given up, since its key may be lost too.
        return replace(listed, slot=meta["slot"], next=None if meta["key"] == key.id else listed.next)
    return Manifest(meta["vault"], meta["slot"], str(store.home), KeyPlace(key.id, ""))


def move_key(context: Context, custody: str) -> KeyMoved:
    store = context.store
    current_key(store)
    store.keeper.ask_ahead(custody)
    manifest = _move(store, custody)
    moved: KeyMoved = {"custody": manifest.key.custody, "warnings": reminders(manifest)}
    if manifest.key.custody == "file":
        moved["key_file"] = str(store.keeper.places.key_file(manifest, manifest.key))
    return moved


def _move(store: Store, custody: str) -> Manifest:
    with store.locked():
        manifest, key = current_key(store)
        if manifest.next and manifest.next.custody == custody.lower() == "passphrase":  # it would need two of them
            raise StorageError("An earlier rotation cannot finish.", "free some disk space and try again")
        old = store.keeper.copies(manifest)
        place = store.keeper.save(manifest, key, custody)
        moved = replace(manifest, key=place, discard=old).save(store.home)
        store.keeper.anchor(moved, key_has_moved=True)
        return store.keeper.discard(moved)


def is_under_passphrase(context: Context) -> bool:
    return context.store.keeper.custody(current_key(context.store)[0]) == "passphrase"


def rotate_key(context: Context, new_passphrase: str | None, *, code_is_shown_next: bool) -> KeyRotated:
    store = context.store
    warnings = ["Backups made before now still need the older recovery code."]
    warnings += _check_passphrase(context, new_passphrase)
    with context.store.reading() as tx:
        synced = Setup.load(tx) is not None
    if synced:
        try:  # afterwards nothing under the old key is read, and the device that wrote it may be gone
            syncing.pull_before_rotating(context)
        except (RemoteError, RelinkError) as error:
            warnings.append(f"Other devices' latest records arrive only when they link again. {error.message}")
        warnings.append("Run `memseal sync` now, and then `memseal link` with the new code on each other device.")
    key = MasterKey.generate()
    devices.announce_next_key(context, key.id)
    if new_passphrase is None:
        store.rotate(key)
    else:
        _rotate_under(store, key, new_passphrase)
    manifest = store.manifest()
    rotated: KeyRotated = {
        "rotated": True,
        "warnings": warnings + reminders(replace(manifest, shown=code_is_shown_next)),
    }
    if manifest.key.custody == "file":
        rotated["key_file"] = str(store.keeper.places.key_file(manifest, manifest.key))
    return rotated


def _rotate_under(store: Store, key: MasterKey, new_passphrase: str) -> None:
    """The old key goes under the new passphrase first, so that one passphrase opens a rotation that is cut short."""
    with store.alone() as tx:
        rotation.require_whole(tx)
    with store.locked(), store.keeper.places.under_passphrase(new_passphrase):
        _move(store, "passphrase")
        try:
            store.rotate(key)
        except MemsealError as error:
            raise type(error)(f"{error.message} The new passphrase is in force all the same.", error.help) from None


def _check_passphrase(context: Context, new: str | None) -> list[str]:
    """Returns what the owner must know about the passphrase once the key is rotated."""
    if not is_under_passphrase(context):
        if new is not None:
            raise InvalidInputError("The key is not under a passphrase.", "`memseal key move passphrase` sets one")
        return []
    manifest = context.store.manifest()
    if new is None:
        # A passphrase file that is out of date must not bring an old passphrase back.
        context.store.keeper.places.fetch(manifest, replace(manifest.key, custody="passphrase"))
    elif not passphrase.unwrap(
        manifest.key.wrapped or "", manifest.key.key_id, inputs.text("passphrase", new, inputs.MAX_NOTE)
    ):
        return [
            "Servers and hooks stay locked until you run `memseal unlock`, or the file that MEMSEAL_PASSPHRASE_FILE "
            "names has the new passphrase."
        ]
    return [
        "The passphrase is the same, so it still opens old copies of the folder, and whoever knows it gets the new "
        "key too. `memseal key rotate --new-passphrase` changes both."
    ]


def reminders(manifest: Manifest) -> list[str]:
    found = []
    if not manifest.shown:
        found.append(CODE_NOT_SHOWN)
    if manifest.discard:
        retry = f"`memseal key move {manifest.key.custody}` tries again."
        if any(place.path for place in manifest.discard):
            retry += " It leaves a key file that you did not name: delete the one under `discard` in vault.json first."
        found.append(f"An old copy of the key is not deleted yet. {retry}")
    if manifest.next:
        found.append("A key rotation is half done. It ends once the disk has room and no long read is under way.")
    return found
