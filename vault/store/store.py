"""Transactions on one vault, which follow other processes' changes to it, and the lock around each write."""

import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from vault.base import files, inputs
from vault.base.settings import Settings
from vault.custody import manifest as manifests
from vault.custody.keeper import Keeper
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey
from vault.errors import BusyError, DamagedError, MemsealError, NotFoundError, StorageError
from vault.ledger.records import Record, Seals
from vault.store import database, folder, rotation, witness
from vault.store.opening import Opener
from vault.store.transaction import Transaction, View

_RECORDS_PER_TRANSACTION = 500
_LOCK_SECONDS = 120  # longer than a rotation or repair of a large vault


class Store:
    def __init__(
        self,
        settings: Settings,
        views: Sequence[View],
        on_create: Callable[[Transaction], None],
        *,
        clear_traces_on_opening: bool,
    ) -> None:
        self._clear_traces_on_opening = clear_traces_on_opening
        self.settings, self.home, self.keeper = settings, settings.home, Keeper(settings)
        self.appended = threading.Event()
        self.opener, self._on_create = Opener(settings, self.keeper, views), on_create
        self._turn = threading.RLock()
        self._tx: Transaction | None = None
        self._opened_as: tuple[bytes | None, int | None] = None, None
        self._holds_lock = False

    def exists(self) -> bool:
        with database.translating():
            return (self.home / manifests.NAME).exists() or (self.home / database.NAME).exists()

    @property
    def is_open(self) -> bool:
        return self._tx is not None and self._opened_as[0] is not None

    def require(self) -> None:
        if not self.exists():
            raise NotFoundError(f"There is no vault in {self.home}.", "run `memseal init`, or name one with --home")

    def manifest(self) -> Manifest:
        self.require()
        return manifests.load(self.home)

    def close(self) -> None:
        with self._turn:
            if self._tx:
                self._tx.db.close()
            self._tx = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other writer out. On SQLite's busy timeout alone, some of eight writers would starve."""
        with self._guarded():
            if self._holds_lock:
                yield
                return
            with files.locked(self.home / "write.lock", _LOCK_SECONDS, "writing to the vault"):
                self._holds_lock = True
                try:
                    yield
                finally:
                    self._holds_lock = False

    @contextmanager
    def alone(self) -> Iterator[Transaction]:
        """The current database with no other writer and no transaction open, as checkpoints and VACUUM need it."""
        with self.locked():
            tx = self._begin()
            tx.db.rollback()
            yield tx

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """One consistent state of the vault. Where there is no vault it is empty, and nothing is made."""
        with self._guarded():
            if self._tx and self._tx.db.in_transaction:
                yield self._tx
                return
            tx = self._begin()
            try:
                yield tx
            finally:
                if self._tx is tx:
                    tx.db.rollback()

    @contextmanager
    def writing(self, *, create: bool = True) -> Iterator[Transaction]:
        """Everything inside commits durably, or not at all. Changes to what must already exist pass `create=False`."""
        with self._guarded():
            if self._tx and self._tx.writable:
                yield self._tx
                return
            if not self.exists():
                if not create:
                    with self.reading() as empty:
                        yield empty
                    return
                self.create()
            if not self.is_open:
                self._begin().db.rollback()  # a slow keychain must not keep other writers waiting
            with self.alone() as tx:
                self.require()  # the folder may have gone meanwhile, and its stand-in keeps nothing
                last_row = tx.last_row()
                with tx.committing():
                    yield tx
                if tx.last_row() != last_row:
                    witness.update(tx)
                    self.appended.set()

    def ingest(self, incoming: Iterable[Record]) -> Iterator[tuple[int, bool]]:
        """Each record's row and whether it was new, in short transactions so that other writers get their turns."""
        for batch in inputs.batches(incoming, _RECORDS_PER_TRANSACTION):
            with self.writing() as tx:
                outcomes = [tx.ingest(record) for record in batch]
            yield from outcomes

    def create(self, custody: str | None = None, key: MasterKey | None = None, vault: str | None = None) -> bool:
        """Make the vault unless another process has. Restoring and linking bring their own key and vault id."""
        with self._guarded():
            files.make_private_folder(self.home)
            with self.locked():
                if self.exists():
                    return False
                self.home.chmod(0o700)
                known, key = key is not None, key or MasterKey.generate()
                manifest = self.new_manifest(vault or secrets.token_hex(16), secrets.token_hex(4), key, custody)
                try:
                    with self.replacement(replace(manifest, shown=known), key) as tx:
                        self._on_create(tx)
                finally:
                    if not self.exists():
                        self.keeper.delete(manifest, manifest.key)
                return True

    def new_manifest(self, vault: str, slot: str, key: MasterKey, custody: str | None) -> Manifest:
        draft = Manifest(vault, slot, str(self.home), KeyPlace(key.id, ""))
        place = self.keeper.save(draft, key, custody or self.settings.custody or "keychain", may_fall_back=True)
        return replace(draft, key=place)

    @contextmanager
    def replacement(self, manifest: Manifest, key: MasterKey) -> Iterator[Transaction]:
        """Fill a new database, under the lock, which then becomes the vault's in one step."""
        try:
            with self.opener.blank(folder.stage(self.home), Seals(key, manifest.vault), manifest.slot) as tx:
                yield tx
                tx.db.commit()
                database.empty_log(tx.db)
        except BaseException:
            folder.remove_staged(self.home)
            raise
        self.close()
        folder.finish_swap(self.home, replace(manifest, swap=True).save(self.home))

    def rotate(self, key: MasterKey, *, shown: bool = False) -> None:
        def reopen(manifest: Manifest) -> Transaction:
            self.close()
            return self.opener.open(manifest)

        with self.alone() as tx:
            self.require()
            rotation.rotate(tx, key, self.keeper, reopen, shown=shown)

    def finish_erasing(self, what: str) -> None:
        """`clear_traces`, for a caller who must learn that `what` is erased even if its traces have to wait."""
        try:
            self.clear_traces()
        except (BusyError, StorageError) as error:
            cause = f"{what} can no longer be read, but its traces are not yet cleared. {error.message}"
            raise type(error)(cause, error.help) from None

    def clear_traces(self, *, patient: bool = True) -> None:
        """Destroy expired local rows, and leave no trace of them or of anything erased in the file or its log."""
        with self.reading() as tx:
            if not (tx.has_traces or tx.local.any_expired(self.settings.now())):
                return
        with self.alone() as tx:
            if not patient:
                database.empty_log(tx.db, patient=False)
            with self.writing() as tx:
                tx.local.delete_expired(self.settings.now())
                tx.has_traces = True
                for view in tx.views:
                    view.clear_traces(tx)
            folder.remove_leftovers(self.home)
            # secure_delete clears deleted rows, but not the copies that splitting a page leaves in its free space.
            tx.db.execute("VACUUM")
            database.empty_log(tx.db)
            with tx.committing():
                tx.has_traces = False

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._turn:
            try:
                with database.translating():
                    yield
            except (DamagedError, StorageError):
                # After one failed page a SQLCipher connection fails on healthy pages too. One that is still in a
                # transaction is closed by the caller that began it.
                if self._tx and not self._tx.db.in_transaction:
                    self.close()
                raise

    def _begin(self) -> Transaction:
        """Start a read, reopening first if another process has rotated, repaired, upgraded or made the vault."""
        while True:
            try:
                with database.translating():
                    tx = self._tx or self._connect()
                    tx.db.execute("BEGIN")
                    current = tx.meta("views") == tx.views_version()
            except MemsealError:
                self.close()
                if folder.identity(self.home) == self._opened_as:
                    raise
            else:
                if current and folder.identity(self.home) == self._opened_as:
                    return tx
                self.close()

    def _connect(self, *, may_clear_traces: bool = True) -> Transaction:
        self._opened_as = folder.identity(self.home)
        if self._opened_as == (None, None):
            self._tx = self.opener.stand_in()
            return self._tx
        manifest = manifests.parse(self._opened_as[0], self.home)
        if manifest.swap or manifest.next or folder.has_moved(self.home, manifest):
            with self.locked():
                self.opener.finish_interrupted()
                # Read any later, it could show the start of another repair or rotation, which would pass for finished.
                self._opened_as = folder.identity(self.home)
            manifest = manifests.parse(self._opened_as[0], self.home)
        self._tx = tx = self.opener.open(manifest)
        if database.format_of(tx.db) < len(database.MIGRATIONS) or tx.meta("views") != tx.views_version():
            with self.locked(), tx.committing():
                database.migrate(tx.db)
                tx.rebuild_views()
        if may_clear_traces and self._clear_traces_on_opening:
            with suppress(BusyError, StorageError, DamagedError):  # reading must not depend on it
                self.clear_traces(patient=False)
        return self._tx or self._connect(may_clear_traces=False)
