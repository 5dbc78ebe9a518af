"""The lock around each write. It is waited for as long as its holder shows signs of life, and not much longer."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vault.base import files, suspending
from vault.custody import keychain
from vault.errors import BusyError
from vault.store import database, folder

PATIENTLY = 3600.0  # seconds: a repair of a million passages takes minutes, and no write may fail for it
BRIEFLY = 0.1  # enough for an ordinary write to end
SILENT_SECONDS = 10.0
_ATTEMPT_SECONDS = 0.25
_GAP_SECONDS = 0.01  # enough for a writer that waits to take the lock
_LOOK_SECONDS, _MOST_LOOKS = 0.05, 60


class WriteLock:
    """On SQLite's busy timeout alone, some of eight writers would starve."""

    def __init__(self, home: Path) -> None:
        self._home, self._path = home, home / "write.lock"
        self._among_threads = threading.Lock()  # so that only one of them polls the file
        self._holder: int | None = None
        # Kept from one wait to the next, so that a server's later writes do not each sit out the same silence.
        self._last_sign: tuple[list[int], float] | None = None

    @property
    def is_mine(self) -> bool:
        return self._holder == threading.get_ident()

    @contextmanager
    def held(self, seconds: float = PATIENTLY) -> Iterator[None]:
        if self.is_mine:
            yield
            return
        with self._acquire(seconds):
            self._holder, self._last_sign = threading.get_ident(), None
            try:
                yield
            finally:
                self._holder = None

    @contextmanager
    def held_for_long(self, seconds: float = PATIENTLY) -> Iterator[None]:
        """For work that may write nothing for a while. The folder's time is touched to show that it goes on."""
        with self.held(seconds), files.showing_life(lambda: os.utime(self._home)), keychain.in_others_way():
            yield

    def let_others_go_first(self) -> None:
        """Between the steps of a long job. It seldom asks, so that two such jobs do not keep a writer out in turn."""
        time.sleep(_GAP_SECONDS)
        for _ in range(_MOST_LOOKS):
            with suppress(BusyError), self.held(0):
                return
            time.sleep(_LOOK_SECONDS)

    def _acquire(self, seconds: float) -> ExitStack:
        deadline, attempt = time.monotonic() + seconds, min(seconds, _ATTEMPT_SECONDS)
        while True:
            if self._among_threads.acquire(timeout=attempt):
                with suppress(BusyError), ExitStack() as stack:
                    stack.callback(self._among_threads.release)
                    stack.enter_context(suspending.put_off())
                    stack.enter_context(files.locked(self._path, attempt, "writing to the vault"))
                    return stack.pop_all()
            if time.monotonic() >= deadline:
                raise BusyError("Another memseal process is writing to the vault.", "try again when it has finished")
            if self._silence() > SILENT_SECONDS:
                raise BusyError(
                    f"Another memseal process holds the vault, and has been silent for {SILENT_SECONDS:.0f} s.",
                    "it may be stopped: resume it (`fg`) or end it (`memseal lock` ends the resident), and try again",
                )

    def _silence(self) -> float:
        """Seconds since anything was seen to change."""
        sign, last, now = [], self._last_sign, time.monotonic()
        for name in ("", f"{database.NAME}-wal", f"{folder.STAGED}-wal"):
            with suppress(OSError):
                sign.append((self._home / name).stat().st_mtime_ns)
        if last is None or last[0] != sign:
            last = self._last_sign = sign, now
        return now - last[1]
