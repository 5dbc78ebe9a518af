"""Our hooks in Claude Code's settings."""

import shlex
import sys
from pathlib import Path, PureWindowsPath
from typing import Any

from vault.base.vocabulary import HOOK_EVENTS

from ..options import Options
from . import table
from .config import Config, Keys
from .entry import Launch

EVENTS = {theirs: ours for ours, theirs in HOOK_EVENTS.items()}


def file() -> Path:
    return table.roots()["claude"] / "settings.json"


def find(config: Config) -> dict[Keys, Any]:
    return {
        ("hooks", event, group, "hooks", index): hook
        for event in config.get(("hooks",), dict)
        if event in EVENTS
        for group in range(len(config.get(("hooks", event), list)))
        for index, hook in enumerate(config.get(("hooks", event, group, "hooks"), list))
        if _is_ours(command(hook))
    }


def command(hook: Any) -> list[str]:
    match hook:
        case {"command": str(program), "args": list(arguments)}:
            return [program, *map(str, arguments)]
        case {"command": str(line)}:
            try:
                return shlex.split(line)
            except ValueError:
                return []
    return []


def add(config: Config, launch: Launch, platform: str = sys.platform) -> None:
    variables = [word for name, value in launch.env.items() for word in ("--env", f"{name}={value}")]
    for event, name in EVENTS.items():
        words = [*launch.program, "hook", name, *launch.options, *variables]
        ours = {keys: hook for keys, hook in find(config).items() if keys[1] == event}
        ours = ours or {("hooks", event, len(config.get(("hooks", event), list)), "hooks", 0): {}}
        for keys, old in ours.items():
            # On Windows a line goes to Git Bash or to PowerShell, and no quoting suits both. A list needs no shell.
            if platform == "win32" or "args" in old:
                config.put(keys, {"type": "command", "command": words[0], "args": words[1:]})
            else:
                config.put(keys, {"type": "command", "command": shlex.join(words)})


def remove(config: Config) -> None:
    if (ours := find(config)) and not config.undo(ours):
        for keys in reversed(ours):  # from the end, so that the other indexes hold
            config.drop(keys)


def _is_ours(words: list[str]) -> bool:
    """A line that does more than run our hook is the user's own."""
    as_module = words[1:3] == ["-m", "vault_cli"]
    if not (as_module or (words and PureWindowsPath(words[0]).name.lower() in ("memseal", "memseal.exe"))):
        return False
    rest = Options.split(words[3 if as_module else 1 :]).rest
    return rest[:2] in [["hook", name] for name in EVENTS.values()] and set(rest[2::2]) <= {"--env"}
