"""A host's settings file: changed in memory, checked, then backed up and replaced."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

from vault.base import files
from vault.errors import InvalidInputError, StorageError

from . import json_text, toml_text

T = TypeVar("T")
Keys = tuple[str | int, ...]
_BOM = "\ufeff"


class Config:
    def __init__(self, path: Path, *, from_backup: bool = False) -> None:
        self.path, self.backup = path, path.with_name(f"{path.name}.memseal-backup")
        self._syntax: Any = toml_text if path.suffix == ".toml" else json_text
        source = self.backup if from_backup else path
        self._original = source.read_bytes() if source.exists() else None
        text = self._attempt((self._original or b"").decode)
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        self._text = self._first_text = text.removeprefix(_BOM).replace(self._newline, "\n")
        self._values = self._attempt(lambda: self._syntax.parse(self._text))
        self.get((), dict)

    @property
    def changed(self) -> bool:
        return self._text != self._first_text

    def get(self, keys: Keys, kind: type[T]) -> T:
        """The value at `keys`, or an empty one if it is absent. One of another kind is refused."""
        if keys and isinstance(keys[-1], str) and keys[-1] not in self.get(keys[:-1], dict):
            return kind()
        if not isinstance(value := _at(self._values, keys), kind):
            noun = {"dict": "an object", "list": "a list"}.get(kind.__name__, "text")
            raise self.refusal(f"{'.'.join(map(str, keys)) or 'its top level'} is not {noun}")
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """Keys of an object that `value` does not name are kept. The index past a list's end adds to it."""
        old = _at(self._values, keys)
        if isinstance(old, dict):
            for key, inner in value.items():
                self.put((*keys, key), inner)
        elif _at(self._values, keys[:-1]) is None:
            self.put(keys[:-1], [value] if isinstance(keys[-1], int) else {keys[-1]: value})
        elif old != value:
            meant = deepcopy(self._values)
            parent = _at(meant, keys[:-1])
            if isinstance(parent, list) and keys[-1] == len(parent):
                parent.append(None)
            parent[keys[-1]] = value
            self._accept(lambda: self._syntax.put(self._text, keys, value), meant)

    def drop(self, keys: Keys) -> None:
        """Also drops the containers that this leaves empty, unless they hold a comment."""
        meant = deepcopy(self._values)
        del _at(meant, keys[:-1])[keys[-1]]
        self._accept(lambda: self._syntax.drop(self._text, keys), meant)
        if self._syntax is json_text and (parent := keys[:-1]) and not _at(meant, parent):
            shorter = self._attempt(lambda: json_text.drop(self._text, parent))
            if json_text.comments(shorter) == json_text.comments(self._text):
                self.drop(parent)

    def undo(self, ours: dict[Keys, Any]) -> bool:
        """Go back to the backup, which alone knows how an emptied part looked, if only `ours` was added since."""
        with suppress(InvalidInputError, OSError, LookupError, TypeError):
            earlier = Config(self.path, from_backup=True)
            if earlier._original is None or any(_at(earlier._values, keys) is not None for keys in ours):
                return False
            text, values = earlier._text, earlier._values
            for keys, value in ours.items():
                earlier.put(keys, value)
            if earlier._text == self._text:
                self._text, self._values = text, values
                return True
        return False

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
        _write(target, (self._bom + self._text.replace("\n", self._newline)).encode(), target)
        return None if self._original is None else self.backup

    def refusal(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self.path} is left untouched: {cause}.", "mend the file, then try again")

    def _accept(self, edit: Callable[[], str], meant: dict[str, Any]) -> None:
        """An edit counts only if the text then reads as was meant. TOML does not spell out an emptied table."""
        text = self._attempt(edit)
        values = self._attempt(lambda: self._syntax.parse(text))
        if {key: {} for key in meant} | values != meant:
            raise self.refusal("its layout cannot be edited safely")
        self._text, self._values = text, values

    def _attempt(self, step: Callable[[], T]) -> T:
        try:
            return step()
        except UnicodeError:
            raise self.refusal("it is not saved as UTF-8") from None
        except RecursionError:
            raise self.refusal("it is nested too deeply") from None
        except ValueError as error:
            raise self.refusal(f"it cannot be parsed ({error})") from None


def _at(value: Any, keys: Keys) -> Any:
    for key in keys:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return None
    return value


def _write(path: Path, content: bytes, like: Path, permissions: int = 0o777) -> None:
    with files.replacing(path) as file:
        file.write(content)
        if files.POSIX and like.exists():
            status = like.stat()
            with suppress(PermissionError):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode) & permissions)
