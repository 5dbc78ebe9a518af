"""Where transcripts lie: in the hosts' own folders, and at the paths that the owner names."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from vault.base import files
from vault.base.settings import Settings
from vault.conversations.sources import telling
from vault.conversations.sources.found import Skipped, Transcript
from vault.errors import InvalidInputError

# Below each host's folder: a pattern for the name at each level.
_PLACES = [
    ("claude-code", r"projects / .+ / (?!agent-).+\.jsonl"),
    ("codex", r"sessions / \d+ / \d+ / \d+ / rollout-.+\.jsonl"),
    ("codex", r"(archived_)?sessions / rollout-.+\.jsonl"),
    ("gemini", r"tmp / .+ / chats / session-.+\.jsonl?"),
    ("opencode", r"opencode(-\w+)?\.db"),
    ("cursor", r"projects / .+ / agent-transcripts / .+\.jsonl"),
    ("cursor", r"projects / .+ / agent-transcripts / [^.]+ / .+\.jsonl"),
]
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".zip", ".db")
_NOT_ENTERED = {"subagents", "tool-results", "node_modules", ".git", "__MACOSX"}
_SOURCES = "name a transcript, the zip that ChatGPT or Claude.ai exports, or JSON Lines with `messages`"


def of_hosts(settings: Settings) -> Iterator[Transcript]:
    """Every transcript that the hosts keep. No file is opened."""
    for host, place in _PLACES:
        for path in _matching(str(settings.host_folders[host]), place.split(" / ")):
            try:
                yield _transcript(Path(path), host)
            except OSError:
                continue


def at(paths: Iterable[str | Path]) -> Iterator[Transcript | Skipped]:
    """The transcripts among the named files, and within the named folders."""
    named = list(dict.fromkeys(files.user_path(path).absolute() for path in paths))
    for path in named:
        if not os.path.exists(path):  # noqa: PTH110 - pathlib raises for a folder that may not be entered
            raise InvalidInputError(f"There is no file or folder at {path}.", "check the path")
    if len(named) == 1 and not named[0].is_dir():
        return iter([_named_file(named[0])])
    return (found for path in named for found in (_in_folder(path) if path.is_dir() else [_or_skipped(path)]) if found)


def holds_conversations(path: str | Path) -> bool:
    """Whether it is a file for these readers, and not one of memories."""
    try:
        file = files.user_path(path)
        return str(path) != "-" and file.is_file() and telling.host_of(file, unless_memories=True) is not None
    except InvalidInputError:
        return True  # `at` says what is wrong with it
    except (OSError, ValueError):
        return False


def _matching(folder: str, levels: list[str]) -> Iterator[str]:
    try:
        names = [levels[0]] if levels[0].isidentifier() else os.listdir(folder)  # noqa: PTH208 - pathlib is slower
    except OSError:
        return
    for name in sorted(filter(re.compile(levels[0]).fullmatch, names)):
        path = folder + os.sep + name
        yield from _matching(path, levels[1:]) if levels[1:] else [path]


def _transcript(path: Path, host: str) -> Transcript:
    own = path.stat()
    if not stat.S_ISREG(own.st_mode):
        raise FileNotFoundError
    size, modified = own.st_size, own.st_mtime_ns
    if host == "opencode":
        try:
            log = Path(f"{path}-wal").stat()
            size, modified = size + log.st_size, max(modified, log.st_mtime_ns)
        except FileNotFoundError:
            pass
    return Transcript(path, host, size, modified)


def _recognised(path: Path) -> Transcript | None:
    host = telling.host_of(path) if path.is_file() else None
    return _transcript(path, host) if host else None


def _named_file(path: Path) -> Transcript:
    try:
        if transcript := _recognised(path):
            return transcript
    except OSError as error:
        raise InvalidInputError(f"Could not read {path}: {error.strerror}.", "check its permissions") from None
    raise InvalidInputError(f"{path} is not a file of conversations.", _SOURCES)


def _or_skipped(path: Path, *, is_named: bool = True) -> Transcript | Skipped | None:
    try:
        return _recognised(path) or (Skipped(path, 0, "it is not a file of conversations") if is_named else None)
    except InvalidInputError as error:
        return Skipped(path, 0, f"{error.message.rstrip('.')}: {error.help}")
    except OSError as error:
        return Skipped(path, 0, f"it cannot be read: {error.strerror}")


def _in_folder(root: Path) -> Iterator[Transcript | Skipped | None]:
    faults: list[OSError] = []
    for folder, inner, names in os.walk(root, onerror=faults.append):
        inner[:] = sorted(set(inner) - _NOT_ENTERED)
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES):
                yield _or_skipped(Path(folder, name), is_named=False)
    for fault in faults:
        yield Skipped(Path(fault.filename), 0, f"it cannot be read: {fault.strerror}")
