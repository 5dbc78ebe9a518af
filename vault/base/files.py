"""Private files that survive a crash, and locks between processes."""

import codecs
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from vault.errors import BusyError, StorageError

if TYPE_CHECKING:
    import filelock

T = TypeVar("T")

POSIX = os.name == "posix"
_TO_READ_AT_ONCE = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_BEAT_SECONDS = 0.5
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def declared_encoding(start: bytes, otherwise: str = "utf-8") -> str:
    return next((codec for bom, codec in _BOMS.items() if start.startswith(bom)), otherwise)


def user_path(name: str | Path) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 - pathlib raises for an unknown user


def private_opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def when_free(action: Callable[[], T], seconds: float = 1.0) -> T:
    """Windows refuses to move or delete a file that another process has open, and to open one that is being moved."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except PermissionError:
            if POSIX or time.monotonic() >= deadline:
                raise
        time.sleep(0.01)


def read_start(path: str | Path, most: int) -> bytes:
    """For a path that a stranger may have chosen or filled: it neither waits at a pipe nor reads without end."""
    descriptor = when_free(lambda: os.open(path, _TO_READ_AT_ONCE))
    try:
        return os.read(descriptor, most)
    finally:
        os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    """Make a rename or a new name last. Windows cannot open a folder, and journals its names anyway."""
    if POSIX:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write `path` whole or not at all, readable by its owner alone."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb", opener=private_opener) as file:
            yield file
            flush(file)
        when_free(lambda: partial.replace(path))
        flush_folder(path.parent)
    except OSError as error:
        if str(error.filename) == str(partial):  # a name that the user has never seen
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):  # it would hide the error that came first
            partial.unlink()


@contextmanager
def locked(path: Path, seconds: float, holder: str) -> Iterator[None]:
    if path.is_symlink():  # some versions of filelock would make or empty the file that it leads to
        raise StorageError(f"{path} is a link, where only a lock file belongs.", "delete it and try again")
    lock = _lock_on(path, os.getpid())
    try:
        lock.acquire(timeout=seconds, poll_interval=0.003)
    except TimeoutError:
        raise BusyError(f"Another memseal process is {holder}.", "try again when it has finished") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def showing_life(touch: Callable[[], object]) -> Iterator[None]:
    """Calls `touch` twice a second, so that those who wait for a lock can tell a slow holder from a stopped one."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_SECONDS):
            with suppress(OSError):
                touch()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


@lru_cache(64)
def _lock_on(path: Path, process: int) -> "filelock.BaseFileLock":
    """Making one costs as much as a commit. Each thread takes it separately, and a forked child needs its own."""
    import filelock  # slow to import

    return filelock.FileLock(path, mode=0o600)
