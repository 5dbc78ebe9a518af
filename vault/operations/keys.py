"""Making a vault, and showing, recovering, moving and rotating its key."""

from contextlib import closing, suppress
from dataclasses import replace

from vault.context import Context
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey
from vault.errors import DamagedError, RelinkError, RemoteError, StorageError, WrongKeyError
from vault.store import database
from vault.store.store import Store
from vault.sync import syncing
from vault.sync.state import Setup
from vault.types import Initialised, KeyMoved, KeyRecovered, KeyRotated, RecoveryCode


def init(context: Context, custody: str | None) -> Initialised:
    store = context.store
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
    current_key(store)
    with store.locked():
        manifest, key = current_key(store)
        if not manifest.shown:
            with suppress(OSError):  # a full disk must not withhold the code
                replace(manifest, shown=True).save(store.home)
    return {"code": key.recovery_code(), "warnings": reminders(replace(manifest, shown=True))}


def recover_key(context: Context, code: str, custody: str | None) -> KeyRecovered:
    store, key = context.store, MasterKey.from_recovery_code(code)
    store.require()
    custody = custody or store.settings.custody or _recovered_manifest(store, key).key.custody or "keychain"
    store.keeper.ask_ahead(custody)
    with store.locked():
        manifest = _recovered_manifest(store, key)
        place = store.keeper.save(manifest, key, custody, may_fall_back=True)
        recovered = replace(manifest, key=place, shown=True, discard=(*manifest.discard, manifest.key))
        store.keeper.discard(recovered.save(store.home))
    return {"custody": place.custody}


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
        return replace(listed, next=None) if meta["key"] == key.id else listed
    return Manifest(meta["vault"], meta["slot"], str(store.home), KeyPlace(key.id, ""))


def move_key(context: Context, custody: str) -> KeyMoved:
    store = context.store
    current_key(store)
    store.keeper.ask_ahead(custody)
    with store.locked():
        manifest, key = current_key(store)
        old = store.keeper.copies(manifest)
        place = store.keeper.save(manifest, key, custody)
        moved = replace(manifest, key=place, discard=old).save(store.home)
        return {"custody": place.custody, "warnings": reminders(store.keeper.discard(moved))}


def rotate_key(context: Context, *, code_is_shown_next: bool) -> KeyRotated:
    current_key(context.store)
    warnings = ["Backups made before now still need the older recovery code."]
    with context.store.reading() as tx:
        synced = Setup.load(tx) is not None
    if synced:
        try:  # afterwards nothing under the old key is read, and the device that wrote it may be gone
            syncing.pull_before_rotating(context)
        except (RemoteError, RelinkError) as error:
            warnings.append(f"Other devices' latest records arrive only when they link again. {error.message}")
        warnings.append("Run `memseal sync` now, and then `memseal link` with the new code on each other device.")
    context.store.rotate(MasterKey.generate())
    warnings += reminders(replace(context.store.manifest(), shown=code_is_shown_next))
    return {"rotated": True, "warnings": warnings}


def reminders(manifest: Manifest) -> list[str]:
    found = []
    if not manifest.shown:
        found.append("The recovery code has not been shown yet. Run `memseal key recovery` and keep it on paper.")
    if manifest.discard:
        custody = manifest.key.custody
        found.append(f"An old copy of the key is not deleted yet. `memseal key move {custody}` tries again.")
    if manifest.next:
        found.append("A key rotation is half done. It ends once the disk has room and no long read is under way.")
    return found
