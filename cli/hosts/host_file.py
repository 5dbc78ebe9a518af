"""One of a host's files: changed in memory, then backed up and replaced or deleted."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from vault.base import files
from vault.errors import InvalidInputError, StorageError

_BOM = "\ufeff"


class HostFile:
    def __init__(self, path: Path, *, from_backup: bool = False) -> None:
        self.path, self.backup = path, path.with_name(f"{path.name}.memseal-backup")
        source = self.backup if from_backup else path
        self._original = source.read_bytes() if source.exists() else None
        try:
            text = (self._original or b"").decode()
        except UnicodeError:
            raise self.refusal("it is not saved as UTF-8") from None
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        self._text = self._first_text = text.removeprefix(_BOM).replace(self._newline, "\n")
        self._is_discarded = False

    @property
    def changed(self) -> bool:
        return self._text != self._first_text

    def discard(self) -> None:
        """For a file that held nothing but what is ours. A link is kept, and leads to what is left of the text."""
        self._is_discarded = not self.path.is_symlink()

    def require_writable(self) -> None:
        target = self.path.resolve()
        folder = next(parent for parent in target.parents if parent.exists())
        if not (os.access(folder, os.W_OK) and (self._original is None or os.access(target, os.W_OK))):
            raise StorageError(f"{self.path} is read-only.", "make it writable, or copy the change from --dry-run")

    def save(self) -> Path | None:
        """Returns the backup, if there was a file to back up."""
        target = self.path.resolve()  # writing to a link's target leaves it a link
        target.parent.mkdir(parents=True, exist_ok=True)
        if self._original is not None:
            _write(self.backup, self._original, target, permissions=0o600)
        if self._is_discarded:
            target.unlink()
        else:
            _write(target, (self._bom + self._text.replace("\n", self._newline)).encode(), target)
        return None if self._original is None else self.backup

    def refusal(self, cause: str, help: str = "mend the file, then try again") -> InvalidInputError:
        return InvalidInputError(f"{self.path} is left untouched: {cause}.", help)


def _write(path: Path, content: bytes, like: Path, permissions: int = 0o777) -> None:
    with files.replacing(path) as file:
        file.write(content)
        if files.POSIX and like.exists():
            status = like.stat()
            with suppress(PermissionError):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode) & permissions)
