"""Windows moves no file that is open, so there each process lets go of `vault.db` when another wants to replace it."""

import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from vault.base import files
from vault.errors import BusyError
from vault.store import database

SECONDS_FOR_OTHERS = 10.0  # to end the reads that are under way
_LOOK_SECONDS = 0.5


def watch(home: Path, let_go: Callable[[], None], closed: threading.Event) -> None:
    """Until `closed` is set, calls the method `let_go` whenever a new database is being built or waits for its turn."""
    if files.POSIX:
        return
    reference = weakref.WeakMethod(let_go)  # a vault that is dropped without being closed must still be collected

    def look() -> bool:
        method = reference()
        with suppress(OSError):
            if method and (home / database.STAGED).exists():
                method()
        return method is not None

    def keep_looking() -> None:
        while not closed.wait(_LOOK_SECONDS) and look():
            pass

    threading.Thread(target=keep_looking, daemon=True).start()


def wait_for_others(home: Path) -> None:
    """Call once `vault.json` announces the swap, after which no memseal opens the old file."""
    if files.POSIX or not (home / database.STAGED).exists():
        return
    for suffix in ("", "-wal", "-shm"):
        path = home / f"{database.NAME}{suffix}"
        try:
            with suppress(FileNotFoundError):  # the last one to close the database deletes its log
                _wait_until_movable(path)
        except PermissionError:
            raise BusyError(
                f"Another program has {path} open, so the vault's database cannot be replaced yet. Nothing is lost.",
                "close it and try again; it may be a backup tool, or a memseal that is stopped or of an older release",
            ) from None


def _wait_until_movable(path: Path) -> None:
    files.when_free(lambda: path.rename(path), SECONDS_FOR_OTHERS)  # it changes nothing, and is refused like any move
