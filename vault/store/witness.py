"""A note outside the vault folder of its newest record, by which `verify` notices a rolled-back vault."""

import os
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from vault.base import files
from vault.store.transaction import Transaction


class _Location:
    """Worked out once, since every write updates the witness."""

    paths: list[Path] | None = None


def _paths(tx: Transaction) -> list[Path]:
    """One for each of the folder's names, since a link to an older copy can take the folder's place."""
    location = tx.per_connection(_Location)
    if location.paths is None:
        names = (sha256(os.fsencode(home) + tx.meta("slot").encode()) for home in tx.settings.home_paths)
        location.paths = [tx.settings.config / f"{name.hexdigest()[:32]}.witness" for name in names]
    return location.paths


def _is_gone(tx: Transaction, seen: bytes) -> bool:
    return bool(re.fullmatch(rb"[0-9a-f]{64}", seen)) and not tx.value(
        "SELECT 1 FROM records WHERE hash = ?", bytes.fromhex(seen.decode())
    )


def rolled_back(tx: Transaction) -> bool:
    for path in _paths(tx):
        with suppress(OSError):
            if _is_gone(tx, path.read_bytes()):
                return True
    return False


def update(tx: Transaction, *, accept: bool = False) -> None:
    """Best effort, since a witness must never lock the owner out. Later writes do not paper over a rollback."""
    newest = tx.value("SELECT hash FROM records ORDER BY n DESC LIMIT 1") or b""
    for path in _paths(tx):
        with suppress(OSError):
            if not path.exists():
                files.make_private_folder(tx.settings.config)
                path.touch(0o600)
            # Overwritten in place: truncating makes some file systems flush, which would double a write's time.
            with path.open("r+b", buffering=0) as file:
                if accept or not _is_gone(tx, file.read(64)):
                    file.seek(0)
                    file.write(newest.hex().encode().ljust(64))
