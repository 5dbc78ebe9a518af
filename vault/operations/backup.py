"""Backing a vault up, and restoring or merging a backup."""

from contextlib import suppress
from pathlib import Path

from vault.base import files, times
from vault.context import Context
from vault.conversations import turn_vectors
from vault.custody.master_key import MasterKey
from vault.errors import BusyError, DamagedError, InvalidInputError, KeyAbsentError, StorageError
from vault.ledger import backup_file
from vault.memories import catching_up
from vault.operations import keys
from vault.store import database
from vault.store.write_lock import BRIEFLY
from vault.types import BackedUp, Restored

_LAST_BACKUP = ("backup", "last")  # a local row


def backup(context: Context, file: str | Path) -> BackedUp:
    store, path = context.store, files.user_path(file).resolve()
    key = keys.current_key(store)[1]  # the one whose code is shown, also in the middle of a rotation
    if path.is_relative_to(store.home):
        raise InvalidInputError("A backup inside the vault's folder would be lost with it.", "choose another place")
    if path.exists() and path.stat().st_size:
        sealed_under = backup_file.key_id_of(path)
        if sealed_under not in store.manifest().key_ids:
            what = "seems to be another vault's backup" if sealed_under else "exists and is not a backup"
            raise InvalidInputError(f"{path} {what}, so it is not replaced.", "choose another name, or delete it")
    with store.reading() as tx:
        records = (record for _, record in context.settings.track("Writing", tx.records(), tx.last_row()))
        count = backup_file.write(path, records, tx.seals.vault, key)
    # A disk that is full or failing is a reason for a backup, and must not spoil one.
    with suppress(BusyError, StorageError, DamagedError), store.writing(create=False, seconds=BRIEFLY) as tx:
        tx.local.put(*_LAST_BACKUP, {"at": context.settings.now()})
    store.clear_traces_if_free()  # an erase may have had to leave them for this long read
    return {"file": str(path), "records": count, "warnings": keys.reminders(store.manifest())}


def last_made(context: Context) -> str | None:
    """When this device last made one."""
    with context.store.reading() as tx:
        noted = tx.local.get(*_LAST_BACKUP)
    return times.iso(noted["at"]) if noted else None


def restore(context: Context, file: str | Path, code: str, custody: str | None) -> Restored:
    store, path, key = context.store, files.user_path(file), MasterKey.from_recovery_code(code)
    with database.translating():
        vault, count = backup_file.check(path, key, context.settings)
        created = store.create(custody, key, vault)
        _mend_with(context, key, code, custody)
        tracked = context.settings.track("Restoring", backup_file.records(path, key), count)
        added = sum(new for _, new in store.ingest(tracked))
    store.clear_traces()
    differs = store.manifest().key.key_id != key.id
    warnings = [_about_the_other_code(store.home)] if differs else []
    warnings += catching_up.after_receiving(context) + turn_vectors.after_receiving(context)
    return {"created": created, "records": count, "added": added, "warnings": warnings}


def _about_the_other_code(home: Path) -> str:
    return (
        "This vault keeps its own recovery code, which is not the backup's. New backups need the one that `memseal key "
        f"recovery` shows. To go on with the backup's code and devices instead, move {home} aside and restore again."
    )


def _mend_with(context: Context, key: MasterKey, code: str, custody: str | None) -> None:
    """A folder that has lost its key or its database needs no more than the backup and its code either."""
    store = context.store
    if store.manifest().key.key_id == key.id:
        try:
            store.accept(key)
            keys.current_key(store)
        except KeyAbsentError:
            if key_file := keys.recover_key(context, code, custody).get("key_file"):
                store.notices.append(f"The key was missing, and is back in {key_file}.")
            store.accept(key)
        keys.current_key(store)
        with store.locked():
            if not (store.home / database.NAME).exists():
                with store.replacement(store.manifest(), key):
                    pass
