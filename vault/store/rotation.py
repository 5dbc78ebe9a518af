"""Beginning a key rotation. From its first step on, whoever opens the vault next can end it."""

from contextlib import closing
from dataclasses import replace

from vault.custody.master_key import MasterKey
from vault.errors import StorageError
from vault.ledger.records import damaged
from vault.store import database, rekey
from vault.store.store import Store


def rotate(store: Store, key: MasterKey, *, shown: bool = False) -> None:
    with store.alone() as tx:
        if database.failed_pages(tx.db):
            raise damaged("The vault has a damaged page, so its key is not rotated.")
        manifest = store.manifest()
        if manifest.next:
            raise StorageError("An earlier rotation cannot finish.", "free some disk space and try again")
        place = store.keeper.save(manifest, key, manifest.key.custody)
        manifest = replace(manifest, next=place).save(store.home)
        store.close()
        tx = store.opener.open(manifest)
        with closing(tx.db):
            with tx.committing():
                rekey.reseal(tx, key)
            rekey.settle(tx, manifest, store.keeper)
        if shown:
            replace(store.manifest(), shown=True).save(store.home)
