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
from vault.store import database, folder, letting_go, read_only, rotation
from vault.store.transaction import Transaction, View


class Opener:
    def __init__(self, settings: Settings, keeper: Keeper, views: Sequence[View]) -> None:
        self._settings, self._keeper, self._views = settings, keeper, views

    def require_key(self, manifest: Manifest) -> None:
        self._keeper.load_all(manifest)

    def open(self, manifest: Manifest, *, or_read_only: bool = False) -> Transaction:
        keys = self._keeper.load_all(manifest)
        path = self._settings.home / database.NAME
        if manifest.swap and (staged := path.with_name(folder.STAGED)).exists():
            db: database.Connection = read_only.connect(staged, keys[0])  # the disk does not let the swap finish
        elif not database.has_first_page(path):
            raise damaged(f"{path} is missing or cut off.")
        else:
            try:
                db = _connect(path, keys[0], or_read_only=or_read_only)
            except DamagedError:
                if not manifest.next:
                    raise
                db = _connect(path, keys[1], or_read_only=or_read_only)
        try:
            meta = dict(db.execute("SELECT name, value FROM meta").fetchall())
            sealing_key = next((key for key in keys if key.id == meta.get("key")), None)
            if sealing_key is None or meta.get("vault") != manifest.vault:
                raise DamagedError(
                    f"{path} and {manifests.NAME} do not belong together.",
                    "run `memseal key recover` with your recovery code",
                )
            self._keeper.anchor(manifest)
        except BaseException:
            db.close()
            raise
        return Transaction(db, Seals(sealing_key, manifest.vault), self._views, self._settings)

    @contextmanager
    def blank(self, path: Path, seals: Seals, slot: str = "") -> Iterator[Transaction]:
        with closing(database.connect(path, seals.key)) as db:
            yield self._initialise(db, seals, slot)

    @contextmanager
    def scratch(self, seals: Seals) -> Iterator[Transaction]:
        """A database to throw away. What outgrows its cache goes to a file, under a key that is kept nowhere."""
        with folder.scratch_file(self._settings.home) as path, closing(database.connect_scratch(path)) as db:
            yield self._initialise(db, seals, "")

    def stand_in(self) -> Transaction:
        """An empty database in memory, to read where there is no vault."""
        seals = Seals(MasterKey.generate(), secrets.token_hex(16))
        tx = self._initialise(database.connect(None, seals.key), seals, "")
        tx.db.commit()
        tx.writable = False
        return tx

    def upgraded_in_memory(self, old: Transaction) -> Transaction:
        """A copy to read, where the disk has no room for the upgrade. It has no vectors. Closes `old`."""
        db = read_only.in_memory()
        tx = self._initialise(db, old.seals, "")
        with closing(old.db):
            old.db.execute("BEGIN")
            for table, columns in (("meta", 2), ("records", 5), ("local", 5)):
                rows = old.db.execute(f"SELECT * FROM {table}")
                db.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * columns)})", rows)
        db.watch(self._settings.home / database.NAME)
        tx.rebuild_views()
        db.commit()
        tx.writable = False
        return tx

    def finish_interrupted(self) -> None:
        """Needs the write lock."""
        home = self._settings.home
        manifest = manifests.load(home)
        self.require_key(manifest)
        if folder.has_moved(home, manifest):
            with suppress(OSError):
                manifest = replace(manifest, home=str(home)).save(home)
        if manifest.swap:
            letting_go.wait_for_others(home)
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


def _connect(path: Path, key: MasterKey, *, or_read_only: bool) -> database.Connection:
    try:
        with database.translating():
            return database.connect(path, key)
    except StorageError:
        if not or_read_only:
            raise
    with database.translating():
        return read_only.connect(path, key)
