"""Telling our objects by their names from whatever else lies in a replica, and naming that safely."""

import re

from vault.base import clutter, inputs

SUFFIX = ".seg"
_OBJECT = r"[0-9a-f]{32}\.seg"
_MOST_NAMED = 20


def is_object(name: str) -> bool:
    return bool(re.fullmatch(_OBJECT, name))


def is_half_put(name: str) -> bool:
    """obstore writes to such a name, and then renames it."""
    return bool(re.fullmatch(rf"({_OBJECT}|moved.*)#\d+", name))


def is_object_or_copy(name: str) -> bool:
    """Sync services name their conflict copies and partial downloads after the original."""
    return bool(re.search(r"[0-9a-f]{32}.*\.seg", name))


def is_the_systems(name: str) -> bool:
    """File managers and sync services leave these in any folder, so they are not worth a warning."""
    last = name.rpartition("/")[2]
    return last.startswith(".") or clutter.is_clutter(last)


def shown(name: str) -> str:
    return inputs.one_line(name.encode(errors="backslashreplace").decode())[:120]


def at_most_a_screen(warnings: list[str]) -> list[str]:
    more = len(warnings) - _MOST_NAMED
    return warnings[:_MOST_NAMED] + ([f"There are {more:,} more warnings about the replica."] if more > 0 else [])
