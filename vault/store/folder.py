"""The files in a vault folder, and how a finished database takes the place of `vault.db`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from vault.base import files
from vault.custody import manifest as manifests
from vault.custody.manifest import Manifest
from vault.store import database

STAGED = database.STAGED
_SET_ASIDE, _SCRATCH = "damaged", "scratch"


def identity(home: Path) -> tuple[bytes | None, int | None]:
    """Changes with the key, with a repair, and when someone puts other files in the folder's place."""
    try:
        inode = os.stat(f"{home}/{database.NAME}").st_ino  # noqa: PTH116 - as in read_bytes
    except FileNotFoundError:
        inode = None
    return manifests.read_bytes(home), inode


def has_moved(home: Path, manifest: Manifest) -> bool:
    """As opposed to having been copied, which leaves an original that needs the same key."""
    return manifest.home != str(home) and not manifests.is_in(manifest.home)


def stage(home: Path) -> Path:
    """An empty private file in which to build a database."""
    remove_staged(home)
    (home / STAGED).touch(0o600, exist_ok=False)  # never through a link
    return home / STAGED


def remove_staged(home: Path) -> None:
    for path in home.glob(f"{STAGED}*"):
        path.unlink()


@contextmanager
def scratch_file(home: Path) -> Iterator[Path]:
    for left in home.glob(f"{_SCRATCH}-*"):  # by a process that was killed
        with suppress(OSError):  # Windows keeps one that is still in use, and elsewhere its user needs no name for it
            left.unlink()
    path = home / f"{_SCRATCH}-{os.urandom(4).hex()}"
    path.touch(0o600, exist_ok=False)
    try:
        yield path
    finally:
        files.when_free(lambda: path.unlink(missing_ok=True))


def set_aside(home: Path) -> list[Path]:
    return sorted(home.glob(f"{_SET_ASIDE}-*"))


def remove_leftovers(home: Path) -> None:
    """Delete whatever may still hold erased content, or open with an old key."""
    remove_staged(home)
    for path in [*set_aside(home), *home.glob(".*.partial")]:
        path.unlink(missing_ok=True)  # macOS deletes a file's `._` companion along with it


def finish_swap(home: Path, manifest: Manifest) -> Manifest:
    """Safe to repeat after a crash at any point. The old log goes first: beside the new file it would corrupt it."""
    if (home / STAGED).exists():
        aside = f"{_SET_ASIDE}-{len(list(home.glob(f'{_SET_ASIDE}-*.db'))) + 1}.db"
        with database.pairing(home, to_swap=True):
            for suffix in ("-wal", ""):
                if (old := home / f"{database.NAME}{suffix}").exists():
                    old.replace(home / f"{aside}{suffix}")
            (home / f"{database.NAME}-shm").unlink(missing_ok=True)
            (home / STAGED).replace(home / database.NAME)
            files.flush_folder(home)
    return replace(manifest, swap=False).save(home)
