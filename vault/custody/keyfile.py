"""A key file: a key in hex on each line, then the slot of the folder that needs it. It has no temporary copy."""

import re
import shlex
from pathlib import Path

from vault.base import files
from vault.custody.master_key import MasterKey
from vault.errors import InvalidInputError, KeyAbsentError, LockedError

_KEY = re.compile(rb"\b([0-9a-f]{64})\b(?: ([0-9a-f]{8})\b)?")
_MAX_BYTES = 65_536


def read(path: Path) -> list[MasterKey]:
    try:
        with path.open("rb") as file:
            stored = file.read(_MAX_BYTES)
    except FileNotFoundError:
        raise KeyAbsentError(
            f"The vault's key file, {path}, is missing.",
            "put it back, point MEMSEAL_KEY_FILE at it, or run `memseal key recover` with your recovery code",
        ) from None
    if files.POSIX and path.stat().st_mode & 0o077:
        raise LockedError(
            f"Other users can read or change the key file {path}, so it is refused.",
            f"run `chmod 600 {shlex.quote(str(path))}`",
        )
    return [MasterKey(bytes.fromhex(line.decode())) for line, _ in _KEY.findall(stored)]


def has(path: Path, key_id: str, slot: str) -> bool:
    """Whether that key was filed for the folder with this slot."""
    with path.open("rb") as file:
        lines = _KEY.findall(file.read(_MAX_BYTES))
    return any(MasterKey(bytes.fromhex(key.decode())).id == key_id for key, mark in lines if mark == slot.encode())


def add(path: Path, key: MasterKey, slot: str) -> None:
    files.make_private_folder(path.parent)
    with open(path, "a+b", opener=files.private_opener) as file:
        file.seek(0)
        stored = file.read(_MAX_BYTES)
        if not re.fullmatch(rb"[0-9a-f\s]*", stored):
            raise InvalidInputError(
                f"{path} exists and is not a key file.", "move it away, or point MEMSEAL_KEY_FILE at a new file"
            )
        path.chmod(0o600)
        if (key.secret.hex().encode(), slot.encode()) not in _KEY.findall(stored):
            # A write that a full disk cut short must not run into this one.
            file.write((b"\n" if stored[-1:].strip() else b"") + f"{key.secret.hex()} {slot}\n".encode())
            files.flush(file)
    files.flush_folder(path.parent)


def remove(path: Path, key_id: str, slot: str, *, unmarked_too: bool) -> None:
    """A line that the owner wrote by hand is marked with no slot."""
    if not path.exists():
        return
    with path.open("r+b") as file:
        for found in _KEY.finditer(file.read(_MAX_BYTES)):
            is_ours = found[2] == slot.encode() if found[2] else unmarked_too
            if is_ours and MasterKey(bytes.fromhex(found[1].decode())).id == key_id:
                file.seek(found.start())
                file.write(b" " * len(found[0]))
        files.flush(file)
    if not path.read_bytes().strip():
        path.unlink()
