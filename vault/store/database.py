"""A SQLCipher connection that is proven to encrypt, its schema, and what its failures mean."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from vault.base import files, suspending
from vault.custody import manifest as manifests
from vault.custody.master_key import MasterKey
from vault.errors import BusyError, MemsealError, StorageError, explained, newer_format
from vault.ledger.records import damaged

if TYPE_CHECKING:
    import sqlite3 as driver  # the same interface, with type information
else:
    import sqlcipher3 as driver

Connection = driver.Connection
AnyConnection = TypeVar("AnyConnection", bound=Connection)
NAME, STAGED = "vault.db", "staged.db"
PAGE_SIZE = 4096
_BUSY_SECONDS = 10
_SECONDS_TO_OPEN = 0.25
_FOR_WRITING = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # macOS's plain fsync stops at the drive's cache
    "secure_delete = ON",
    "recursive_triggers = ON",  # so that a row which a REPLACE deletes also leaves a copy that `rewriting` makes
    "journal_size_limit = 8388608",
)
_DISK_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")


def run_script(db: Connection, script: str) -> None:
    """Like `executescript`, which would commit the transaction around it. A statement ends with `;` and a new line."""
    for statement in script.split(";\n"):
        db.execute(statement)


def _create_format_1(db: Connection) -> None:
    run_script(
        db,
        """
        CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
        CREATE TABLE records (
            n INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, header BLOB NOT NULL, structure BLOB NOT NULL,
            content BLOB);
        CREATE INDEX records_stripped ON records (n) WHERE content IS NULL;
        CREATE TABLE local (
            n INTEGER PRIMARY KEY, space TEXT NOT NULL, key TEXT NOT NULL, expires INTEGER, sealed BLOB NOT NULL,
            UNIQUE (space, key));
        CREATE INDEX local_expiry ON local (expires) WHERE expires IS NOT NULL;
        CREATE INDEX local_order ON local (space, n, expires);
        """,
    )


MIGRATIONS: list[Callable[[Connection], None]] = [_create_format_1]
"""Entry i takes a database from format i to format i + 1. A released entry never changes."""


def format_of(db: Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise newer_format("The vault")
    return version


def migrate(db: Connection) -> None:
    for step in MIGRATIONS[format_of(db) :]:
        step(db)
    db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def key_literal(key: MasterKey) -> str:
    return f"\"x'{key.pages.hex()}'\""


@contextmanager
def pairing(folder: Path, *, to_swap: bool = False) -> Iterator[None]:
    """SQLite finds a file's log by name as a connection opens, and deletes it by name as the last one closes.

    In the middle of a swap that would be another database's log. So opening, closing and swapping each hold this.
    Where no swap is in sight, a slow or stopped holder is only opening or closing, and need not be waited for.
    """
    with ExitStack() as stack:
        stack.enter_context(suspending.put_off())
        path, holder = folder / "open.lock", "opening or closing the vault"
        try:
            stack.enter_context(files.locked(path, _SECONDS_TO_OPEN, holder))
        except BusyError:
            if to_swap or _is_swap_in_sight(folder):
                stack.enter_context(files.locked(path, _BUSY_SECONDS, holder))
        yield


def _is_swap_in_sight(folder: Path) -> bool:
    try:
        return (folder / STAGED).exists() or manifests.load(folder).swap
    except MemsealError:
        return True


class _FileConnection(Connection):
    folder: Path | None = None

    def close(self) -> None:
        folder, self.folder = self.folder, None
        if folder:
            with ExitStack() as stack:
                with suppress(MemsealError, OSError, ImportError):  # nothing can be imported while Python shuts down
                    if folder.is_dir():  # the lock would bring a deleted folder back
                        stack.enter_context(pairing(folder))
                super().close()

    __del__ = close


def has_first_page(path: Path) -> bool:
    """Without one, SQLite would take the file for a new database."""
    return path.exists() and path.stat().st_size >= PAGE_SIZE


def uri(path: Path, options: str) -> str:
    """`Path.as_uri` gives `file://server/...` for a Windows share, and SQLite refuses a server's name there."""
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"


def connect(path: Path | None, key: MasterKey) -> Connection:
    """Open a file that exists or, with no path, a database in memory."""
    if not path:
        return prepared(driver.connect(":memory:", isolation_level=None, check_same_thread=False), None, _FOR_WRITING)
    with pairing(path.parent):
        db = _FileConnection(
            uri(path, "mode=rw"), uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        db.folder = path.parent
        return prepared(db, key, _FOR_WRITING)


def connect_scratch(path: Path) -> Connection:
    db = driver.connect(uri(path, "mode=rw"), uri=True, isolation_level=None)
    return prepared(db, MasterKey.generate(), ("journal_mode = OFF", "synchronous = OFF"))


def prepared(db: AnyConnection, key: MasterKey | None, pragmas: Sequence[str]) -> AnyConnection:
    try:
        db.execute("PRAGMA cipher_log_level = NONE")
        if key:
            db.execute(f"PRAGMA key = {key_literal(key)}")
            if db.execute("PRAGMA cipher_status").fetchall() != [("1",)]:
                raise MemsealError("This build of SQLCipher does not encrypt.", "reinstall the sqlcipher3 package")
        format_of(db)
        for pragma in (*pragmas, "temp_store = MEMORY", "cache_size = -49152"):
            db.execute(f"PRAGMA {pragma}")
    except BaseException:
        db.close()
        raise
    return db


def empty_log(db: Connection, seconds: float = _BUSY_SECONDS) -> None:
    """Move the write-ahead log into the file and cut it to nothing. Beside a reader SQLite only returns a flag."""
    db.execute(f"PRAGMA busy_timeout = {seconds * 1000:.0f}")
    busy = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    db.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
    if busy:
        raise BusyError(
            "Another process is in the middle of a long read, so old pages are still in the vault's log.",
            "run the command again when it has finished",
        )


def failed_pages(db: Connection) -> list[str]:
    """This check reads the file alone, in which a checkpoint that was killed or held up by a reader leaves holes."""
    if not db.execute("PRAGMA cipher_integrity_check").fetchall():
        return []
    empty_log(db)
    return [line for (line,) in db.execute("PRAGMA cipher_integrity_check")]


@contextmanager
def translating() -> Iterator[None]:
    try:
        yield
    except (driver.ProgrammingError, driver.InterfaceError):
        raise
    except (driver.Error, MemoryError) as error:  # SQLCipher reports some failed page checks as a lack of memory
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_DISK_FAULTS):
            raise StorageError(
                f"The vault could not be written or read ({error}): its disk may be full, or its folder read-only.",
                "free some space or mend the folder's permissions, then try again; nothing stored earlier is lost",
            ) from None
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise BusyError("Another program holds the vault's database.", "close it and try again") from None
        raise damaged("The vault's database is damaged: a page failed its check.") from error
    except OSError as error:
        raise explained(error) from None
