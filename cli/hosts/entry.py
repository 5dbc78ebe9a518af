"""Our entry in a host's list of servers, and the settings that it carries into a bare environment."""

import os
from pathlib import Path
from typing import NamedTuple

from vault.base.settings import Settings
from vault.errors import ConflictError, UsageError

from ..options import Options
from .config import Config, Values
from .table import HOSTS, Host

NAME = "memseal"
_CHOICES = ("MEMSEAL_KEY_FALLBACK", "SOVSEAL_KEY_FALLBACK", "MEMSEAL_CUSTODY", "MEMSEAL_RESIDENT")
_PATHS = ("MEMSEAL_KEY_FILE", "MEMSEAL_PASSPHRASE_FILE", "HF_HOME", "HF_HUB_CACHE")
NOT_SECRET = (*_CHOICES, *_PATHS, *(name for host in HOSTS.values() for name in host.usual))
_SESSION_BUS = "DBUS_SESSION_BUS_ADDRESS"


class Launch(NamedTuple):
    program: list[str]
    options: list[str]
    env: dict[str, str]
    briefed: bool | None = None  # whether our hooks give the briefing; None leaves the entry's flag as it is


def launch(program: list[str], options: Options) -> Launch:
    """MEMSEAL_PROJECT is not carried: it belongs to one shell, and the entry serves every project."""
    settings = Settings.from_environment(options.home)
    usual = (Path.home() / ".cache/huggingface").resolve()
    cache = _path("HF_HOME") or (_path("XDG_CACHE_HOME") or usual.parent) / usual.name
    env = {
        "MEMSEAL_KEY_FALLBACK": "file" if settings.key_fallback else None,
        "MEMSEAL_CUSTODY": settings.custody,
        "MEMSEAL_RESIDENT": None if settings.uses_resident else "off",
        "MEMSEAL_KEY_FILE": settings.key_file,
        "MEMSEAL_PASSPHRASE_FILE": settings.passphrase_file,
        "HF_HOME": cache if cache != usual else None,
        "HF_HUB_CACHE": hub if (hub := _path("HF_HUB_CACHE")) != cache / "hub" else None,
    }
    project = ["--project", options.project] if options.project else []
    carried = {name: str(value) for name, value in env.items() if value}
    return Launch(program, ["--home", str(settings.home_paths[0]), *project], carried)


def inherit(config: Config, host: Host, options: Options) -> None:
    """Take from an existing entry what this run was not told, so that mending an entry never changes its vault."""
    _, *arguments = command(config, host)
    old, env = Options.split(arguments), environment(config, host)
    options.project = options.project or old.project or env.get("MEMSEAL_PROJECT")
    if not (options.home or _path("MEMSEAL_HOME")) and (home := old.home or env.get("MEMSEAL_HOME")):
        if not Path(home).expanduser().is_absolute():
            raise UsageError(f"The entry in {config.path} has no absolute path for its vault.", "name it with --home")
        options.home = home
    for name, value in env.items():
        if (name in _CHOICES and value.isalpha()) or (name in _PATHS and Path(value).expanduser().is_absolute()):
            os.environ.setdefault(name, value)


def is_named_in(path: Path) -> bool:
    """The faults of a file that never names us are not ours to report."""
    return path.exists() and NAME.encode() in path.read_bytes()


def find(config: Config, host: Host) -> Values:
    servers = config.get((host.key,), dict)
    return {(host.key, NAME): servers[NAME]} if NAME in servers else {}


def command(config: Config, host: Host) -> list[str]:
    """Its program is empty if there is no entry."""
    keys = (host.key, NAME, "args" if host.has_args else "command")
    words = [config.get((*keys, index), str) for index in range(len(config.get(keys, list)))]
    return [config.get((host.key, NAME, "command"), str), *words] if host.has_args else words or [""]


def environment(config: Config, host: Host) -> dict[str, str]:
    return {name: str(value) for name, value in config.get((host.key, NAME, host.env_key), dict).items()}


def environment_at_start(config: Config, host: Host) -> dict[str, str]:
    """The bus's address changes with each login, so no entry can carry it."""
    bus = os.environ.get(_SESSION_BUS) if host.passes_session_bus else None
    return ({_SESSION_BUS: bus} if bus else {}) | environment(config, host)


def add(config: Config, host: Host, launch: Launch) -> None:
    words = Options.split(command(config, host)[1:]).rest
    relays = any(word.partition("=")[0] == "--url" for word in words)
    if relays or config.get((host.key, NAME), dict).keys() & {"url", "serverUrl", "httpUrl"}:
        raise ConflictError(
            f"The memseal entry in {config.path} connects to a URL.", f"run `memseal uninstall {host.name}` first"
        )
    flags = words[words.index("serve") + 1 :] if "serve" in words else []
    if launch.briefed is False:
        flags = [flag for flag in flags if flag != "--briefed"]
    ours = ["--compact", "--briefed"] if launch.briefed else ["--compact"]
    flags += [flag for flag in ours if flag not in flags]
    line = [*launch.program, "serve", *launch.options, *flags]
    start = {"command": line[0], "args": line[1:]} if host.has_args else {"command": line}
    old = config.get((host.key, NAME), dict)
    usual = {name: value for name, value in host.usual.items() if name not in old}
    config.put((host.key, NAME), {**usual, **start, host.env_key: launch.env})


def _path(variable: str) -> Path | None:
    return Path(value).expanduser().resolve() if (value := os.environ.get(variable, "").strip()) else None
