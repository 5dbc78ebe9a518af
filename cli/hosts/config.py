"""A host's settings in JSON or TOML. Each edit is checked against what was meant."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

from vault.errors import InvalidInputError

from . import json_text, toml_text
from .host_file import HostFile

T = TypeVar("T")
Keys = tuple[str | int, ...]
Values = dict[Keys, Any]


class Config(HostFile):
    def __init__(self, path: Path, *, from_backup: bool = False) -> None:
        super().__init__(path, from_backup=from_backup)
        self._syntax: Any = toml_text if path.suffix == ".toml" else json_text
        self._values = self._attempt(lambda: self._syntax.parse(self._text))
        self.get((), dict)

    def has(self, keys: Keys, value: Any) -> bool:
        """Whether `put` would change nothing."""
        if isinstance(value, dict):
            return all(self.has((*keys, key), inner) for key, inner in value.items())
        return bool(_at(self._values, keys) == value)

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
        if isinstance(old, dict) and isinstance(value, dict):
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

    def move(self, old: Keys, new: Keys) -> None:
        """Whatever is at `new` is replaced."""
        value = _at(self._values, old)
        for keys in (old, new):
            if _at(self._values, keys) is not None:
                self._drop(keys)
        self.put(new, value)

    def remove(self, ours: Values) -> None:
        if self._undo(ours):
            return
        for keys in reversed(ours):  # from the end, so that the other indexes hold
            if _at(self._values, keys) is not None:
                self._drop(keys)
        # Some hosts complain of a file of hooks that has none.
        if self._values.keys() == {"version"} and not json_text.comments(self._text):
            self.discard()

    def _drop(self, keys: Keys) -> None:
        """Also drops the containers that this leaves empty, unless they hold a comment."""
        meant = deepcopy(self._values)
        del _at(meant, keys[:-1])[keys[-1]]
        self._accept(lambda: self._syntax.drop(self._text, keys), meant)
        if self._syntax is json_text and (parent := keys[:-1]) and not _at(meant, parent):
            shorter = self._attempt(lambda: json_text.drop(self._text, parent))
            if json_text.comments(shorter) == json_text.comments(self._text):
                self._drop(parent)

    def _undo(self, ours: Values) -> bool:
        """Go back to the backup, which alone knows how an emptied part looked, if only `ours` was added since."""
        with suppress(InvalidInputError, OSError, LookupError, TypeError):
            earlier = Config(self.path, from_backup=True)
            if not self.backup.exists() or any(_at(earlier._values, keys) is not None for keys in ours):
                return False
            text, values = earlier._text, earlier._values
            for keys, value in ours.items():
                earlier.put(keys, value)
            if earlier._text == self._text:
                self._text, self._values = text, values
                return True
        return False

    def _accept(self, edit: Callable[[], str], meant: dict[str, Any]) -> None:
        """An edit counts only if the text then reads as was meant. TOML does not spell out an emptied table."""
        text = self._attempt(edit)
        values = self._attempt(lambda: self._syntax.parse(text))
        if self._attempt(lambda: _without_empty(values) != _without_empty(meant)):
            raise self.refusal("its layout cannot be edited safely")
        self._text, self._values = text, values

    def _attempt(self, step: Callable[[], T]) -> T:
        try:
            return step()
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


def _without_empty(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {key: inner for key, value in values.items() if (inner := _without_empty(value)) != {}}
