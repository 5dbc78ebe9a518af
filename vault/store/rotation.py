"""Moving a database to another key: first its seals, in one transaction, and then its pages, in another.

`vault.json` names both keys meanwhile, so whoever opens the vault next can end a rotation that was cut short.
"""

from contextlib import closing
from dataclasses import replace

from vault.custody import manifest as manifests
from vault.custody.keeper import Keeper
from vault.custody.manifest import Manifest
from vault.custody.master_key import MasterKey
from vault.errors import DamagedError, StorageError
from vault.ledger.records import Seals, damaged
from vault.store import database, folder
from vault.store.transaction import Transaction


def rotate(tx: Transaction, key: MasterKey, keeper: Keeper, *, shown: bool) -> None:
    """Needs the write lock and a connection of its own. `shown` says that the owner has the new recovery code."""
    home = tx.settings.home
    require_whole(tx)
    manifest = manifests.load(home)
    keeper.load(manifest, manifest.key)  # it may have been replaced during the check
    if manifest.next:
        raise StorageError("An earlier rotation cannot finish.", "free some disk space and try again")
    place = keeper.save(manifest, key, keeper.custody(manifest))
    manifest = replace(manifest, next=place).save(home)
    with tx.committing():
        _reseal(tx, key)
    settle(tx, manifest, keeper)
    if shown:
        replace(manifests.load(home), shown=True).save(home)


def require_whole(tx: Transaction) -> None:
    if database.failed_pages(tx.db):
        raise damaged("The vault has a damaged page, so its key is not rotated.")


def _reseal(tx: Transaction, key: MasterKey) -> None:
    old_seals, old_local = tx.seals, tx.local
    tx.use(Seals(key, old_seals.vault))
    for n in tx.settings.track("Sealing records anew", tx.column("SELECT n FROM records"), tx.last_row()):
        row = tx.db.execute("SELECT header, structure, content FROM records WHERE n = ?", (n,)).fetchone()
        _, structure, content = tx.seals.seal(old_seals.open(*row))
        tx.db.execute("UPDATE records SET structure = ?, content = ? WHERE n = ?", (structure, content, n))
    for n in tx.column("SELECT n FROM local"):
        query = "SELECT space, key, expires, sealed FROM local WHERE n = ?"
        space, name, expires, sealed = tx.db.execute(query, (n,)).fetchone()
        tx.local.put(space, name, old_local.open(space, name, sealed), expires)
    for view in tx.views:
        view.rekey(tx)
    tx.set_meta("key", key.id)


def settle(tx: Transaction, manifest: Manifest, keeper: Keeper) -> None:
    """End a rotation, under the lock: abandon it if no seal has changed, and otherwise carry it through."""
    assert manifest.next
    home = tx.settings.home
    if tx.seals.key.id != manifest.next.key_id:
        keeper.discard(replace(manifest, next=None, discard=(*manifest.discard, manifest.next)).save(home))
        return
    tx.settings.progress("Encrypting pages anew", 0, None)
    database.empty_log(tx.db)
    tx.db.execute(f"PRAGMA rekey = {database.key_literal(tx.seals.key)}")
    try:  # SQLCipher says "ok" even when it had to roll back
        with database.translating(), closing(database.connect(home / database.NAME, tx.seals.key)) as proof:
            database.empty_log(proof)
    except DamagedError:
        raise StorageError(
            "The vault's pages could not be rewritten under the new key; its disk may be full. Nothing is lost.",
            "free some space and run `memseal key recovery`, which ends the rotation and shows the new code",
        ) from None
    folder.remove_leftovers(home)
    retired = replace(manifest, discard=keeper.copies(manifest), former=(*manifest.former, manifest.key.key_id))
    keeper.discard(replace(retired, key=manifest.next, next=None, shown=False).save(home))
