"""How long the resident stays: it counts its clients, and watches for all that makes it unfit to serve them."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vault.base import patience
from vault.base.settings import Settings
from vault.contact import addresses
from vault.contact.addresses import Address
from vault.errors import MemsealError

if TYPE_CHECKING:
    from vault.internal import InternalVault

LINGER_SECONDS = 50.0  # so that, with its leaving, it is gone a minute after its last client
_SECONDS_FOR_LAST_CALLS = 5.0
_SECONDS_TO_CLOSE = 2.0
_LOOK_SECONDS = 1.0
_ANY_SOURCE_FILE = addresses.PACKAGE / "__init__.py"


class Stay:
    def __init__(self, settings: Settings, address: Address, unlocked_seconds: float | None) -> None:
        self._settings, self._address = settings, address
        self._code, self._installation = _code_on_disk(), _stamp_of(_ANY_SOURCE_FILE)
        self._published: object = None
        self._unlocked_file = addresses.file_for_unlocked(settings)
        self._lacks_passphrase_file = addresses.passphrase_file_stamp(settings) is None
        self.unlocked_until = None if unlocked_seconds is None else time.time() + unlocked_seconds
        # The wall clock can be set back, and the other one stands still while the machine sleeps.
        self._unlocked_until_monotonic = time.monotonic() + (unlocked_seconds or 0)
        self._vault: InternalVault | None = None
        self.importing = threading.Lock()  # two threads that import one package can see it half made
        self._changed = threading.Condition()
        self._dismissals: list[Callable[[], None]] = []  # one for each client
        self._idle_since, self._has_had_a_client = time.monotonic(), False
        self._is_over = False

    def begin(self) -> None:
        """Let clients find the resident. It leaves once its address is withdrawn or replaced."""
        self._address.publish()
        self._published = _stamp_of(self._address.file)
        if not self._address.is_published():
            self.end()

    def vault(self) -> "InternalVault":
        """As its owner has it. No client is ever given this one."""
        if self._vault is None:
            with self.importing:
                from vault.internal import InternalVault

                self._vault = self._vault or InternalVault(self._settings, "memseal", patience.SERVER)
        return self._vault

    @property
    def clients(self) -> int:
        return len(self._dismissals)

    @contextmanager
    def for_client(self, dismiss: Callable[[], None]) -> Iterator[None]:
        """`dismiss` is called when the resident is to leave."""
        with self._changed:
            self._dismissals.append(dismiss)
            self._has_had_a_client = True
            if self._is_over:
                dismiss()
        try:
            yield
        finally:
            with self._changed:
                self._dismissals.remove(dismiss)
                self._idle_since = time.monotonic()
                self._changed.notify_all()

    def is_over(self, *, compare_all_code: bool = False) -> bool:
        """Asked before each request. An installer rewrites every file, but a `git pull` only some."""
        if not self._is_over and (self._is_unfit() or (compare_all_code and _code_on_disk() != self._code)):
            self.end()
        return self._is_over

    def end(self) -> None:
        with self._changed:
            if not self._is_over:
                self._is_over = True
                with suppress(OSError):
                    self._address.withdraw()
                for dismiss in self._dismissals:
                    dismiss()
                self._changed.notify_all()

    def wait_until_over(self) -> None:
        """Until the resident is to leave, has answered the calls under way and has closed the vault."""
        with self._changed:
            while not self.is_over():
                if not self.clients and not self._is_worth_waiting():
                    self.end()
                    break
                self._changed.wait(_LOOK_SECONDS)
            self._changed.wait_for(lambda: not self.clients, _SECONDS_FOR_LAST_CALLS)
        if self._vault:
            self._vault.close_within(_SECONDS_TO_CLOSE)

    def _is_unfit(self) -> bool:
        if _stamp_of(self._address.file) != self._published or _stamp_of(_ANY_SOURCE_FILE) != self._installation:
            return True
        if self.unlocked_until is not None:
            if time.time() >= self.unlocked_until or time.monotonic() >= self._unlocked_until_monotonic:
                return True
        elif self._has_to_give_way():
            return True
        return self._has_lost_its_vault()

    def _has_to_give_way(self) -> bool:
        """To an unlocked one, or to one for a passphrase file that has appeared. Its own clients need not have that."""
        if addresses.read(self._unlocked_file):
            return True
        return self._lacks_passphrase_file and addresses.passphrase_file_stamp(self._settings) is not None

    def _has_lost_its_vault(self) -> bool:
        if self._vault is None:
            return False
        try:
            return self._vault.key_standing().holds_a_former_key
        except (MemsealError, OSError):
            # Its folder was moved, or its drive is away. A new resident would take it for deleted, and make another.
            return self._has_had_a_client and not self.clients

    def _is_worth_waiting(self) -> bool:
        """Whether a resident that has no client should stay for the next one."""
        if self.unlocked_until is not None:
            return True
        with suppress(MemsealError):
            if self._vault and self._vault.key_standing().is_under_passphrase:
                return False
        return time.monotonic() - self._idle_since < LINGER_SECONDS


def _code_on_disk(folder: str = str(addresses.PACKAGE)) -> object:
    with suppress(OSError), os.scandir(folder) as entries:
        return {
            entry.name: _code_on_disk(entry.path) if entry.is_dir() else _stamp_of(entry)
            for entry in entries
            if entry.name.endswith(".py") or (entry.is_dir() and entry.name != "__pycache__")
        }
    return None


def _stamp_of(file: Path | os.DirEntry[str]) -> tuple[int, int, int] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns
