"""A command as the one line that a host hands to a shell, and back. On Windows that shell is PowerShell."""

import re
import shlex
from collections.abc import Sequence

_QUOTES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes each of these for a single quote
_NEEDS_NO_QUOTES = re.compile(r"[\w:=\\/.-]+")
_QUOTED_WORD = re.compile(rf" '((?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*+)'")
_WINDOWS_PATH_FIRST = re.compile(r"[A-Za-z]:\\|\\\\")


def join(words: Sequence[str], platform: str) -> str:
    if platform != "win32":
        return shlex.join(words)
    if all(map(_NEEDS_NO_QUOTES.fullmatch, words)):  # then cmd.exe reads it too
        return " ".join(words)
    escaped = (re.sub(f"[{_QUOTES}]", r"\g<0>\g<0>", word) for word in words)
    return "&" + "".join(f" '{word}'" for word in escaped)


def split(line: str) -> list[str]:
    """Of a line that `join` wrote for any platform. Empty if it cannot be read."""
    if line.startswith("&") and _QUOTED_WORD.sub("", line) == "&":
        return [re.sub(f"[{_QUOTES}]([{_QUOTES}])", r"\1", word) for word in _QUOTED_WORD.findall(line)]
    if _WINDOWS_PATH_FIRST.match(line):
        return line.split()
    try:
        return shlex.split(line)
    except ValueError:
        return []
