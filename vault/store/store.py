"""Transactions on one vault, for the threads of one process. No thread waits for the write lock in another's way."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace

from vault.base import files, inputs
from vault.base.settings import Settings
from vault.custody import manifest as manifests
from vault.custody.keeper import Keeper
from vault.custody.manifest import KeyPlace, Manifest
from vault.custody.master_key import MasterKey
from vault.errors import BusyError, DamagedError, NotFoundError, OtherVaultError, StorageError
from vault.ledger.records import Record, Seals
from vault.store import database, folder, letting_go, rotation, traces, witness
from vault.store.absence import Absence
from vault.store.following import Follower, LockNeededError
from vault.store.opening import Opener
from vault.store.transaction import Transaction, View
from vault.store.write_lock import PATIENTLY, WriteLock

_RECORDS_PER_TRANSACTION = 200
_SECONDS_BEHIND_A_THREAD = 2
SECONDS_FOR_READERS = 10.0  # how long clearing traces waits for them in all
_LOCKED_WAIT, _UNLOCKED_WAIT = 0.2, 0.6  # and in each round: other writers get most of that time
_MADE_ANEW = (
    "There was a vault in this folder before, and it is gone, so a new one was made. The old one's key is kept: "
    "put that folder back and run `memseal init`, or run `memseal restore` with a backup."
)


class Store:
    def __init__(
        self,
        settings: Settings,
        views: Sequence[View],
        on_create: Callable[[Transaction], None],
        *,
        clear_traces_on_opening: bool,
    ) -> None:
        self.notices: list[str] = []  # warnings for whichever call ends next
        self.settings, self.home, self.keeper = settings, settings.home, Keeper(settings, self.notices)
        self.appended = threading.Event()
        self.opener, self._on_create = Opener(settings, self.keeper, views), on_create
        self.absence, self._lock = Absence(settings, self.keeper.anchors, self.notices), WriteLock(self.home)
        on_opening = self.clear_traces_if_free if clear_traces_on_opening else lambda: None
        self._follower = Follower(self.home, self.opener, self._lock, self.absence, on_opening)
        self._signs_of_a_vault = self.home / manifests.NAME, self.home / database.NAME
        self._turn = self._follower.turn  # at the connection

    def exists(self) -> bool:
        """Raises where there may be a vault that is out of reach."""
        with database.translating():
            if any(path.exists() for path in self._signs_of_a_vault):
                return True
            self.absence.require_real()
            return False

    @property
    def is_open(self) -> bool:
        return self._follower.is_open

    @property
    def has_been_open(self) -> bool:
        return self._follower.has_found_a_vault

    def require(self) -> None:
        if not self.exists():
            raise NotFoundError(f"There is no vault in {self.home}.", "run `memseal init`, or name one with --home")

    def manifest(self) -> Manifest:
        self.require()
        return manifests.load(self.home)

    def close(self) -> None:
        with self._turn:
            self._follower.close()
            self.absence.stop_watching()

    @contextmanager
    def locked(self, seconds: float = PATIENTLY) -> Iterator[None]:
        """Keep every other writer out, for long if need be. Reads go on."""
        with database.translating(), self._lock.held_for_long(seconds):
            yield

    def let_others_write(self) -> None:
        with database.translating():
            self._lock.let_others_go_first()

    @contextmanager
    def alone(self) -> Iterator[Transaction]:
        """The current database with no other writer and no transaction open, as checkpoints and rotation need it."""
        with self._lock_and_turn(PATIENTLY) as tx, self.locked():
            yield tx

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """One consistent state of the vault. Where there is no vault it is empty, and nothing is made."""
        while True:
            with self._guarded():
                if (tx := self._follower.tx) and tx.db.in_transaction:
                    yield tx
                    return
                try:
                    tx = self._follower.begin()
                except LockNeededError:
                    pass
                else:
                    try:
                        yield tx
                        self._follower.require_undisturbed(tx)
                    finally:
                        if self._follower.tx is tx:
                            tx.db.rollback()
                    return
            with self._lock_and_turn(PATIENTLY):
                pass

    @contextmanager
    def writing(self, *, create: bool = True, seconds: float = PATIENTLY) -> Iterator[Transaction]:
        """Everything inside commits durably, or not at all. Changes to what must already exist pass `create=False`."""
        if self._lock.is_mine and (tx := self._follower.tx) and tx.writable:
            with self._guarded():
                yield tx
            return
        if not self.exists():
            if not create:
                with self.reading() as empty:
                    yield empty
                return
            self.create()
        if not self.is_open:
            with self.reading():
                pass  # a slow keychain must not keep other writers waiting
        with self._lock_and_turn(seconds) as tx:
            self.require()  # the folder may have gone meanwhile, and its stand-in keeps nothing
            last_row = tx.last_row()
            with tx.committing():
                yield tx
            if tx.last_row() != last_row:
                witness.update(tx)
                self.appended.set()

    @contextmanager
    def changing_many(self, *, dry_run: bool) -> Iterator[Transaction]:
        """For a change to what exists, which may read for long before it writes. A dry run only reads."""
        with (
            self.reading() if dry_run else self.writing(create=False) as tx,
            self.locked() if self._lock.is_mine else nullcontext(),
        ):
            yield tx

    def ingest(self, incoming: Iterable[Record]) -> Iterator[tuple[int, bool]]:
        """Each record's row and whether it was new, in short transactions so that other writers get their turns."""
        for batch in inputs.batches(incoming, _RECORDS_PER_TRANSACTION):
            with self.writing() as tx:
                outcomes = [tx.ingest(record) for record in batch]
            yield from outcomes
            if len(batch) == _RECORDS_PER_TRANSACTION:
                self.let_others_write()

    def create(self, custody: str | None = None, key: MasterKey | None = None, vault: str | None = None) -> bool:
        """Make the vault unless another process has. Restoring and linking bring their own key and vault id."""
        if self.exists():
            return False
        with database.translating():
            files.make_private_folder(self.home)
        with self.locked():
            if self.exists():
                return False
            self.home.chmod(0o700)
            known, key = key is not None, key or MasterKey.generate()
            replaces_another = any(anchor.vault != vault for anchor in self.keeper.anchors.here())
            manifest = self.new_manifest(vault or secrets.token_hex(16), secrets.token_hex(4), key, custody)
            try:
                with self.replacement(replace(manifest, shown=known), key) as tx:
                    self._on_create(tx)
            finally:
                if not self.exists():
                    self.keeper.places.delete(manifest, manifest.key)
            if replaces_another and not known:  # whoever gave a code has asked for that vault
                self.notices.append(_MADE_ANEW)
            return True

    def new_manifest(self, vault: str, slot: str, key: MasterKey, custody: str | None) -> Manifest:
        draft = Manifest(vault, slot, str(self.home), KeyPlace(key.id, ""))
        place = self.keeper.save(draft, key, custody or self.settings.custody or "keychain", may_fall_back=True)
        return replace(draft, key=place)

    def accept(self, key: MasterKey | None = None) -> None:
        """Stop refusing the vault that is in the folder: whichever it is or, given a key, only that key's."""
        with suppress(DamagedError):  # whatever opens it next says so
            if self.exists() and (key is None or self.manifest().key.key_id == key.id):
                try:
                    self.keeper.load(manifest := self.manifest(), manifest.key)
                except OtherVaultError:
                    self.keeper.accept(manifest, key)

    @contextmanager
    def replacement(self, manifest: Manifest, key: MasterKey) -> Iterator[Transaction]:
        """Fill a new database, under the lock, which then becomes the vault's in one step."""
        try:
            with self.opener.blank(folder.stage(self.home), Seals(key, manifest.vault), manifest.slot) as tx:
                yield tx
                tx.db.commit()
                database.empty_log(tx.db)
            self.keeper.expect(manifest)
        except BaseException:
            folder.remove_staged(self.home)
            raise
        with self._turn:
            self._follower.close()
            announced = self._announce_swap(manifest)
            files.when_free(lambda: folder.finish_swap(self.home, announced))  # a virus scanner may be reading it
            self.keeper.anchor(manifest)
            self.absence.watch()

    def _announce_swap(self, manifest: Manifest) -> Manifest:
        """Where the old file stays in use, the swap is called off: until it was finished, nobody could write."""
        before = manifests.read_bytes(self.home)
        announced = replace(manifest, swap=True).save(self.home)
        try:
            letting_go.wait_for_others(self.home)
        except BusyError:
            manifests.parse(before, self.home).save(self.home)
            folder.remove_staged(self.home)
            raise
        return announced

    def rotate(self, key: MasterKey, *, shown: bool = False) -> None:
        with self.locked(), self._own_connection() as tx:
            rotation.rotate(tx, key, self.keeper, shown=shown)

    def finish_erasing(self, what: str) -> None:
        """`clear_traces`, for a caller who must learn that `what` is erased even if its traces have to wait."""
        try:
            self.clear_traces()
        except (BusyError, StorageError) as error:
            cause = f"{what} can no longer be read, but its traces are not yet cleared. {error.message}"
            raise type(error)(cause, error.help) from None

    def clear_traces(self) -> None:
        """Destroy expired local rows, and leave no trace of them or of anything erased in the file or its log."""
        deadline = time.monotonic() + SECONDS_FOR_READERS
        while self._has_traces():
            with self.locked(), self._own_connection() as tx:
                try:
                    traces.clear_some(tx, _LOCKED_WAIT)
                    deadline, pause = time.monotonic() + SECONDS_FOR_READERS, 0.0
                    if not traces.are_due(tx):
                        return
                except BusyError:
                    if time.monotonic() >= deadline:
                        raise
                    pause = _UNLOCKED_WAIT
            time.sleep(pause)
            self.let_others_write()

    def clear_traces_if_free(self) -> None:
        """For a caller whose own job must not depend on it. In a large vault this is only the next step."""
        with suppress(BusyError, StorageError, DamagedError):
            if self._has_traces():
                with self.locked(0), self._own_connection() as tx:
                    traces.clear_some(tx, 0)

    def _has_traces(self) -> bool:
        with self.reading() as tx:
            return traces.are_due(tx)

    @contextmanager
    def _own_connection(self) -> Iterator[Transaction]:
        """For long work under the lock, beside which the other threads go on reading."""
        with self.reading():
            manifest = self.manifest()
        tx = self.opener.open(manifest)
        with closing(tx.db):
            tx.db.execute("PRAGMA cache_size = -8192")  # such work reads most pages only once
            yield tx

    @contextmanager
    def _lock_and_turn(self, seconds: float) -> Iterator[Transaction]:
        """Neither is held for long while the other is waited for."""
        while True:
            with database.translating(), self._lock.held(seconds):
                if self._turn.acquire(timeout=_SECONDS_BEHIND_A_THREAD):
                    try:
                        with self._guarded():
                            tx = self._follower.begin()
                            tx.db.rollback()
                            yield tx
                            return
                    finally:
                        self._turn.release()
            with self._turn:
                pass

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._turn:
            try:
                with database.translating():
                    yield
            except (DamagedError, StorageError):
                # After one failed page a SQLCipher connection fails on healthy pages too. One that is still in a
                # transaction is closed by the caller that began it.
                if (tx := self._follower.tx) and not tx.db.in_transaction:
                    self._follower.close()
                raise
