"""One connection to whichever database is the vault's now, through other processes' rotations, repairs and upgrades."""

import threading
from collections.abc import Callable
from pathlib import Path

from vault.custody import manifest as manifests
from vault.custody.manifest import Manifest
from vault.errors import BusyError, DamagedError, MemsealError, StorageError
from vault.store import database, folder, letting_go
from vault.store.absence import Absence
from vault.store.opening import Opener
from vault.store.read_only import ReadOnlyConnection
from vault.store.transaction import Transaction
from vault.store.write_lock import WriteLock

_TRIES_IN_A_ROTATION = 3


class LockNeededError(Exception):
    """There is nothing to read until another writer is done. The caller waits for it, without holding up a thread."""


class Follower:
    """For the one thread that holds `turn`. It never waits for the write lock."""

    def __init__(
        self, home: Path, opener: Opener, lock: WriteLock, absence: Absence, on_opening: Callable[[], None]
    ) -> None:
        self._home, self._opener, self._lock, self._absence, self._on_opening = home, opener, lock, absence, on_opening
        self.turn = threading.RLock()
        self.tx: Transaction | None = None
        self._closed = threading.Event()  # a new one for each connection
        self._has_let_go = False  # then a server's jobs must go on as if it were open, and the next of them reopens it
        self._opened_as: tuple[bytes | None, int | None] = None, None
        self.has_found_a_vault = False  # at any time
        self._is_rotating = False
        self._is_only_for_reading = False

    @property
    def is_open(self) -> bool:
        return self._has_let_go or (self.tx is not None and self._opened_as[0] is not None)

    def close(self) -> None:
        if self.tx:
            self.tx.db.close()
        self.tx, self._has_let_go = None, False
        self._closed.set()

    def begin(self) -> Transaction:
        """Start a read, reopening first if another process has rotated, repaired, upgraded or made the vault."""
        if self._is_only_for_reading and self._lock.is_mine:
            self.close()
        failures = 0
        while True:
            try:
                with database.translating():
                    tx = self.tx or self._connect()
                    tx.db.execute("BEGIN")
                    is_current = self._is_current(tx)
            except LockNeededError:
                self.close()
                raise
            except MemsealError as error:
                self.close()
                failures += 1
                # A rotation changes the pages' key before `vault.json` says so.
                may_be_rekeyed = self._is_rotating and isinstance(error, DamagedError)
                if self._is_unchanged() and not (may_be_rekeyed and failures < _TRIES_IN_A_ROTATION):
                    raise
            else:
                if is_current and self._is_unchanged():
                    return tx
                self.close()

    def require_undisturbed(self, tx: Transaction) -> None:
        """Call at the end of a read."""
        if isinstance(tx.db, ReadOnlyConnection) and tx.db.lacks_locks and tx.db.is_outdated():
            raise BusyError("The vault changed while it was read from a full or read-only disk.", "try again")

    def _close_if_outdated(self) -> None:
        """Between transactions, and from a thread that has nothing else to do."""
        with self.turn:
            if self.tx and not self._is_unchanged():
                self.close()
                self._has_let_go = True

    def _is_unchanged(self) -> bool:
        return folder.identity(self._home) == self._opened_as

    def _is_current(self, tx: Transaction) -> bool:
        if self._opened_as == (None, None):
            self._absence.require_real()
        if isinstance(tx.db, ReadOnlyConnection) and tx.db.is_outdated():
            return False
        if self._is_rotating and tx.meta("key") != tx.seals.key.id:
            return False
        return bool(tx.meta("views") == tx.views_version())

    def _connect(self, *, is_first_try: bool = True) -> Transaction:
        self._opened_as, self._is_only_for_reading, self._is_rotating = folder.identity(self._home), False, False
        self._has_let_go = False
        if self._opened_as == (None, None):
            self.tx = self._opener.stand_in()
            return self.tx
        self._absence.watch()
        self.has_found_a_vault = True
        manifest = manifests.parse(self._opened_as[0], self._home)
        if manifest.swap or manifest.next or folder.has_moved(self._home, manifest):
            manifest = self._finish_interrupted(manifest)
        self._is_rotating = manifest.next is not None
        self.tx = tx = self._opener.open(manifest, or_read_only=not self._lock.is_mine)
        self._closed = threading.Event()
        letting_go.watch(self._home, self._close_if_outdated, self._closed)
        if database.format_of(tx.db) < len(database.MIGRATIONS) or tx.meta("views") != tx.views_version():
            self.tx = self._upgraded(tx)
        self._is_only_for_reading |= isinstance(self.tx.db, ReadOnlyConnection)
        if is_first_try and not self._is_only_for_reading:
            self._on_opening()
        return self.tx or self._connect(is_first_try=False)

    def _finish_interrupted(self, manifest: Manifest) -> Manifest:
        """A reader that cannot, because the work is still under way or the disk is full, reads the vault as it is."""
        self._opener.require_key(manifest)  # a slow keychain must not keep other writers waiting
        try:
            with database.translating(), self._lock.held_for_long(0):
                self._opener.finish_interrupted()
                # Read any later, it could show the start of another repair or rotation, which would pass for finished.
                self._opened_as = folder.identity(self._home)
        except (BusyError, StorageError) as error:
            if self._lock.is_mine:
                raise
            if manifest.swap and isinstance(error, BusyError):
                raise LockNeededError from None
            self._is_only_for_reading = True
        return manifests.parse(self._opened_as[0], self._home)

    def _upgraded(self, tx: Transaction) -> Transaction:
        try:
            if not isinstance(tx.db, ReadOnlyConnection):
                with database.translating(), self._lock.held_for_long(0):
                    if self._is_only_for_reading or not self._is_unchanged():
                        raise BusyError("The vault changed as it was opened.", "try again")
                    with tx.committing():
                        database.migrate(tx.db)
                        tx.rebuild_views()
                return tx
        except (BusyError, StorageError) as error:
            if self._lock.is_mine:
                raise
            if isinstance(error, BusyError):
                raise LockNeededError from None
        return self._opener.upgraded_in_memory(tx)
