"""Reading a database where nothing can be written. SQLite's usual way needs room for an index of its log."""

from contextlib import suppress
from pathlib import Path

from vault.base import files
from vault.custody.master_key import MasterKey
from vault.errors import StorageError
from vault.store import database, salvage


class ReadOnlyConnection(database.Connection):
    """It may not see later writes, or keep them from pulling pages away beneath it. It can tell when there were any."""

    lacks_locks = False
    _watched: tuple[Path, list[tuple[int, int]]] | None = None

    def watch(self, path: Path) -> None:
        self._watched = path, _state(path)

    def is_outdated(self) -> bool:
        return self._watched is not None and _state(self._watched[0]) != self._watched[1]


def connect(path: Path, key: MasterKey) -> ReadOnlyConnection:
    if path.with_name(f"{path.name}-shm").exists():
        # This way keeps to SQLite's locks, and builds the index in memory if no writer maintains it.
        with suppress(StorageError), database.translating():
            return database.prepared(_opened(database.uri(path, "mode=ro&readonly_shm=1")), key, ())
    if salvage.has_commits(_log(path)):
        # An exclusive connection keeps the index in memory, and a file that is open to read cannot be locked so.
        # On closing it would delete a log without commits, which another process might have begun to use.
        db = _opened(database.uri(path, f"mode=ro&vfs={'unix' if files.POSIX else 'win32'}-none"))
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
    else:
        db = _opened(database.uri(path, "mode=ro&immutable=1"))  # this way ignores the log
    db.lacks_locks = True
    db.watch(path)
    return database.prepared(db, key, ())


def in_memory() -> ReadOnlyConnection:
    return database.prepared(_opened("file::memory:"), None, ())


def _opened(uri: str) -> ReadOnlyConnection:
    return ReadOnlyConnection(uri, uri=True, timeout=10, isolation_level=None, check_same_thread=False)


def _log(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _state(path: Path) -> list[tuple[int, int]]:
    state = []
    for each in (path, _log(path)):
        with suppress(FileNotFoundError):
            if (status := each.stat()).st_size:
                state.append((status.st_size, status.st_mtime_ns))
    return state
