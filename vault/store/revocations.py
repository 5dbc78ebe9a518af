"""Notes outside the vault's folder of the tokens that were revoked, so that an older copy brings none back."""

import os
from contextlib import suppress
from pathlib import Path

from vault.base import files
from vault.base.settings import Settings


def begin(settings: Settings, token_hash: str) -> None:
    """From here on the token is refused, in every copy of the vault."""
    files.make_private_folder(settings.config)
    _note(settings, token_hash).touch(0o600)
    files.flush_folder(settings.config)


def finish(settings: Settings, token_hash: str) -> None:
    """The token's row is gone from this folder, so from here on to find it there means a rollback."""
    with files.replacing(_note(settings, token_hash)) as file:
        file.write(b"\0".join(map(os.fsencode, settings.home_paths)))


def is_revoked(settings: Settings, token_hash: str) -> bool:
    return os.path.exists(_note(settings, token_hash))  # noqa: PTH110 - it never raises


def was_deleted_here(settings: Settings, token_hash: str) -> bool:
    with suppress(OSError):
        folders = _note(settings, token_hash).read_bytes().split(b"\0")
        return any(os.fsencode(path) in folders for path in settings.home_paths)
    return False


def _note(settings: Settings, token_hash: str) -> Path:
    return settings.config / f"{token_hash[:32]}.revoked"
