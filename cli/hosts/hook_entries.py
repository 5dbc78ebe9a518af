"""Our hooks in a host's settings."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from ..hook_table import DEFAULT_HOST, HOOKS, Hooks
from ..options import Options
from . import shell_lines
from .config import Config, Keys, Values
from .entry import Launch

_OUR_EVENTS = {event for hooks in HOOKS.values() for event in hooks.events}


def options(host: str, launch: Launch) -> list[str]:
    """What follows the event's name."""
    variables = [word for name, value in launch.env.items() for word in ("--env", f"{name}={value}")]
    return [*([] if host == DEFAULT_HOST else ["--host", host]), *launch.options, *variables]


def find(config: Config, host: str) -> Values:
    return {keys: hook for keys, hook in with_the_users_own(config, host).items() if _is_ours(command(hook))}


def with_the_users_own(config: Config, host: str) -> Values:
    """All hooks of the events that we use, in their order."""
    return {
        (*keys, index): hook
        for event in HOOKS[host].events.values()
        for keys in _lists(config, HOOKS[host], event)
        for index, hook in enumerate(config.get(keys, list))
    }


def command(hook: Any) -> list[str]:
    match hook:
        case {"command": str(program), "args": list(arguments)}:
            return [program, *map(str, arguments)]
        case {"command": str(line)} | {"bash": str(line)} | {"powershell": str(line)}:
            return shell_lines.split(line)
    return []


def add(config: Config, host: str, launch: Launch, platform: str) -> None:
    hooks, is_windows = HOOKS[host], platform == "win32"
    if hooks.version and "version" not in config.get((), dict):
        config.put(("version",), hooks.version)
    present, after_event = find(config, host), options(host, launch)
    for name, event in hooks.events.items():
        words = [*launch.program, "hook", name, *after_event]
        last: Keys = ("hooks", event, len(config.get(("hooks", event), list)))
        ours = {keys: hook for keys, hook in present.items() if keys[1] == event}
        for keys, old in (ours or {(*last, "hooks", 0) if hooks.has_groups else last: {}}).items():
            # On Windows Claude Code gives a line to Git Bash or to PowerShell, and no quoting suits both.
            if hooks.takes_arguments and (is_windows or "args" in old):
                start: dict[str, Any] = {"command": words[0], "args": words[1:]}
            else:
                start = {hooks.line_keys[is_windows]: shell_lines.join(words, platform)}
            config.put(keys, {name: old.get(name, usual) for name, usual in hooks.settings.items()} | start)


def _lists(config: Config, hooks: Hooks, event: str) -> Iterator[Keys]:
    """Where the hooks of one event stand."""
    if hooks.has_groups:
        yield from (("hooks", event, group, "hooks") for group in range(len(config.get(("hooks", event), list))))
    else:
        yield "hooks", event


def _is_ours(words: list[str]) -> bool:
    """A line that does more than run our hook is the user's own."""
    as_module = words[1:3] == ["-m", "vault_cli"]
    if not (as_module or (words and PureWindowsPath(words[0]).name.lower() in ("memseal", "memseal.exe"))):
        return False
    rest = Options.split(words[3 if as_module else 1 :]).rest
    return rest[:2] in [["hook", name] for name in _OUR_EVENTS] and set(rest[2::2]) <= {"--env", "--host"}
