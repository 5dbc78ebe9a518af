"""Opening a vault's database, or a new one, and finishing what a killed process left half done."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from vault.base.settings import Settings
from vault.custody import manifest as manifests
from vault.custody.keeper import Keeper
from vault.custody.manifest import Manifest
from vault.custody.master_key import MasterKey
from vault.errors import BusyError, DamagedError, StorageError
from vault.ledger.records import Seals, damaged
from vault.store import database, folder, rotation
from vault.store.transaction import Transaction, View


class Opener:
    def __init__(self, settings: Settings, keeper: Keeper, views: Sequence[View]) -> None:
        self._settings, self._keeper, self._views = settings, keeper, views

    def open(self, manifest: Manifest) -> Transaction:
        keys = self._keeper.load_all(manifest)
        path = self._settings.home / database.NAME
        if not database.has_first_page(path):
            raise damaged(f"{path} is missing or cut off.")
        try:
            with database.translating():
                db = database.connect(path, keys[0])
        except DamagedError:
            if not manifest.next:
                raise
            db = database.connect(path, keys[1])
        try:
            meta = dict(db.execute("SELECT name, value FROM meta").fetchall())
            sealing_key = next((key for key in keys if key.id == meta.get("key")), None)
            if sealing_key is None or meta.get("vault") != manifest.vault:
                raise DamagedError(
                    f"{path} and {manifests.NAME} do not belong together.",
                    "run `memseal key recover` with your recovery code",
                )
        except BaseException:
            db.close()
            raise
        return Transaction(db, Seals(sealing_key, manifest.vault), self._views, self._settings)

    @contextmanager
    def blank(self, path: Path | None, seals: Seals, slot: str = "") -> Iterator[Transaction]:
        with closing(database.connect(path, seals.key)) as db:
            yield self._initialise(db, seals, slot)

    def stand_in(self) -> Transaction:
        """An empty database in memory, to read where there is no vault."""
        seals = Seals(MasterKey.generate(), secrets.token_hex(16))
        tx = self._initialise(database.connect(None, seals.key), seals, "")
        tx.db.commit()
        tx.writable = False
        return tx

    def finish_interrupted(self) -> None:
        """Needs the write lock."""
        home = self._settings.home
        manifest = manifests.load(home)
        if folder.has_moved(home, manifest):
            with suppress(OSError):
                manifest = replace(manifest, home=str(home)).save(home)
        if manifest.swap:
            manifest = folder.finish_swap(home, manifest)
        if manifest.next:
            tx = self.open(manifest)
            # Half rotated, the vault still works, so a full disk need not keep the owner out.
            with closing(tx.db), suppress(BusyError, StorageError), database.translating():
                rotation.settle(tx, manifest, self._keeper)

    def _initialise(self, db: database.Connection, seals: Seals, slot: str) -> Transaction:
        tx = Transaction(db, seals, self._views, self._settings)
        db.execute("BEGIN")
        tx.writable = True
        database.migrate(db)
        meta = {"vault": seals.vault, "slot": slot, "key": seals.key.id, "clock": 0, "file": secrets.token_hex(8)}
        for name, value in meta.items():
            tx.set_meta(name, value)
        tx.rebuild_views()
        return tx
