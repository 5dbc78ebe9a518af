"""Edits to TOML that leave all other text as it is.

tomlkit files a comment under the table above it, though people write it for the table below. So a whole table is
added at the end of the file and cut out by its lines, and tomlkit edits in place wherever that would not do.
"""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit

parse = tomllib.loads
_SETTINGS_OF_A_TABLE = r"(?:(?:\n[ \t]*(?:#.*|\r)?)*\n[ \t]*[^\[#\s].*)*"


def put(text: str, keys: Sequence[str | int], value: Any) -> str:
    if isinstance(value, dict) and value:
        table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(keys), value)).strip()
        longer = f"{text}\n{table}\n" if text.endswith("\n") else f"{text}\n\n{table}" if text else f"{table}\n"
        with suppress(tomllib.TOMLDecodeError):  # an inline table cannot be added to from outside
            parse(longer)
            return longer
    document: Any = tomlkit.parse(text)
    if isinstance(value, dict):
        value = _inline(value)
    reduce(getitem, keys[:-1], document)[keys[-1]] = value
    return tomlkit.dumps(document)


def drop(text: str, keys: Sequence[str | int]) -> str:
    name = r"\s*\.\s*".join(f"[\"']?{re.escape(str(key))}[\"']?" for key in keys)
    text = re.sub(rf"\n?\n?^[ \t]*\[\s*{name}\s*[.\]].*{_SETTINGS_OF_A_TABLE}", "", text, flags=re.MULTILINE)
    document: Any = tomlkit.parse(text)
    with suppress(KeyError):
        del reduce(getitem, keys[:-1], document)[keys[-1]]
        return tomlkit.dumps(document)
    return text


def _inline(values: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update({key: _inline(value) if isinstance(value, dict) else value for key, value in values.items()})
    return table
