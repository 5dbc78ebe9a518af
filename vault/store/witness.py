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

    path: Path | None = None


def _path(tx: Transaction) -> Path:
    location = tx.per_connection(_Location)
    if location.path is None:
        folder = sha256(os.fsencode(tx.settings.home) + tx.meta("slot").encode()).hexdigest()[:32]
        location.path = tx.settings.config / f"{folder}.witness"
    return location.path


def _is_gone(tx: Transaction, seen: bytes) -> bool:
    return bool(re.fullmatch(rb"[0-9a-f]{64}", seen)) and not tx.value(
        "SELECT 1 FROM records WHERE hash = ?", bytes.fromhex(seen.decode())
    )


def rolled_back(tx: Transaction) -> bool:
    try:
        return _is_gone(tx, _path(tx).read_bytes())
    except OSError:
        return False


def update(tx: Transaction, *, accept: bool = False) -> None:
    """Best effort, since a witness must never lock the owner out. Later writes do not paper over a rollback."""
    newest = tx.value("SELECT hash FROM records ORDER BY n DESC LIMIT 1") or b""
    with suppress(OSError):
        if not _path(tx).exists():
            files.make_private_folder(tx.settings.config)
            _path(tx).touch(0o600)
        # Overwritten in place: truncating makes some file systems flush, which would double a write's time.
        with _path(tx).open("r+b", buffering=0) as file:
            if accept or not _is_gone(tx, file.read(64)):
                file.seek(0)
                file.write(newest.hex().encode().ljust(64))
