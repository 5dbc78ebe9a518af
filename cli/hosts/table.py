"""Where each host keeps its list of servers."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from vault.base.settings import moved_by
from vault.errors import UsageError

from ..hook_table import HOOKS


class ConfigLocation(NamedTuple):
    root: str  # a key of `roots`
    sign: str  # the folder or file that lies under the root if the host is installed
    file: str  # relative to the sign
    other_name: str = ""  # which the file may have instead
    named_by: str = ""  # a variable that gives the file's whole path

    def files_found(self, known_roots: dict[str, Path]) -> list[Path]:
        if named := os.environ.get(self.named_by):
            return [Path(named).expanduser().absolute()]
        if not (root := known_roots.get(self.root)):
            return []
        found = []
        for sign in filter(Path.exists, sorted(root.glob(self.sign)) if self.sign else [root]):
            there = [sign / name for name in (self.file, self.other_name) if name and (sign / name).exists()]
            found += there or [sign / self.file]
        return found


class Host(NamedTuple):
    name: str
    places: list[ConfigLocation]
    key: str = "mcpServers"
    usual: Mapping[str, Any] = MappingProxyType({})  # what else its entry has, unless the user has set it otherwise
    has_args: bool = True  # without them, `command` is the list of all the words
    env_key: str = "env"
    passes_session_bus: bool = False  # to its servers, which reach Linux's keychain through it
    advice: str = ""

    @property
    def has_hooks(self) -> bool:
        return self.name in HOOKS

    def files_found(self, platform: str = sys.platform) -> list[Path]:
        """One for each edition of the host that is installed. The file itself may not be there yet."""
        known = roots(platform)
        return list(dict.fromkeys(file for place in self.places for file in place.files_found(known)))

    def files(self, platform: str = sys.platform) -> list[Path]:
        first = self.places[0]
        return self.files_found(platform) or [roots(platform)[first.root] / first.sign / first.file]

    def hook_file(self) -> Path:
        return roots()[HOOKS[self.name].root] / HOOKS[self.name].file


_DESKTOP, _CLINE = "claude_desktop_config.json", "settings/cline_mcp_settings.json"
_DESKTOP_PLACES = [
    ConfigLocation("apps", "Claude", _DESKTOP),
    ConfigLocation("packaged_apps", "Packages/Claude_*", f"LocalCache/Roaming/Claude/{_DESKTOP}"),
    ConfigLocation("packaged_apps", "Claude-Data/claude_*", _DESKTOP),
]
_CLINE_PLACES = [
    ConfigLocation("cline", "", _CLINE, named_by="CLINE_MCP_SETTINGS_PATH"),
    ConfigLocation("apps", "Code/User/globalStorage/saoudrizwan.claude-dev", _CLINE),
]
_WINDSURF_PLACES = [
    ConfigLocation("home", ".codeium/windsurf", "mcp_config.json"),
    ConfigLocation("home", ".config/devin", "mcp_config.json"),
    ConfigLocation("apps", "devin", "mcp_config.json"),
]
HOSTS = {
    host.name: host
    for host in (
        Host(
            "claude-code",
            [ConfigLocation("claude_state", ".claude.json", "")],
            usual={"alwaysLoad": True},  # or its first request does not wait for the server
            passes_session_bus=True,
        ),
        Host("claude-desktop", _DESKTOP_PLACES),
        Host("cursor", [ConfigLocation("home", ".cursor", "mcp.json")]),
        Host("windsurf", _WINDSURF_PLACES),
        Host(
            "vscode",
            [ConfigLocation("apps", "Code/User", "mcp.json")],
            "servers",
            usual={"type": "stdio", "cwd": "${workspaceFolder}"},  # or it starts in the home folder, with no project
            advice="Where VS Code cannot resolve ${workspaceFolder}, as in a window with no folder or several, it does "
            'not start memseal. Set the entry\'s "cwd" to "~" then, which gives it no project.',
        ),
        Host(
            "codex",
            [ConfigLocation("codex", "", "config.toml")],
            "mcp_servers",
            # It does not wait for a server that is not required, and fails if one that is takes too long.
            usual={"required": True, "startup_timeout_sec": 60, "env_vars": ["DBUS_SESSION_BUS_ADDRESS"]},
            passes_session_bus=True,
        ),
        Host("gemini", [ConfigLocation("gemini", ".gemini", "settings.json")], passes_session_bus=True),
        Host("cline", _CLINE_PLACES),
        Host("zed", [ConfigLocation("zed", "", "settings.json")], "context_servers"),
        Host("antigravity", [ConfigLocation("home", ".gemini/config", "mcp_config.json")]),
        Host(
            "opencode",
            [ConfigLocation("opencode", "", "opencode.json", other_name="opencode.jsonc")],
            "mcp",
            usual={"type": "local"},
            has_args=False,
            env_key="environment",
            passes_session_bus=True,
        ),
        Host(
            "copilot",
            [ConfigLocation("copilot", "", "mcp-config.json")],
            usual={"type": "stdio", "tools": ["*"]},
            passes_session_bus=True,
            advice="Copilot CLI asks before memseal changes anything. With -p, give it `--allow-tool memseal`.",
        ),
    )
}


def named(name: str) -> Host:
    if host := HOSTS.get("-".join(name.lower().replace("_", " ").split())):
        return host
    raise UsageError("There is no such host.", f"choose one of {', '.join(HOSTS)}; docs/clients.md covers others")


def roots(platform: str = sys.platform) -> dict[str, Path]:
    """The folders below which hosts keep their settings. `Settings.host_folders` has those of their transcripts."""
    codex = moved_by("CODEX_HOME", ".codex")
    everywhere = {
        "home": Path.home(),
        "claude": moved_by("CLAUDE_CONFIG_DIR", ".claude"),
        "claude_state": moved_by("CLAUDE_CONFIG_DIR", ""),
        "codex": codex.resolve() if os.environ.get("CODEX_HOME") else codex,  # as Codex spells it, to trust a hook
        "gemini": moved_by("GEMINI_CLI_HOME", ""),
        "cline": moved_by("CLINE_DATA_DIR", moved_by("CLINE_DIR", ".cline") / "data"),
        "copilot": moved_by("COPILOT_HOME", ".copilot"),
        "opencode": moved_by("XDG_CONFIG_HOME", ".config") / "opencode",
    }
    if platform == "darwin":
        return everywhere | {"apps": Path.home() / "Library/Application Support", "zed": Path.home() / ".config/zed"}
    if platform == "win32":
        apps, local = moved_by("APPDATA", "AppData/Roaming"), moved_by("LOCALAPPDATA", "AppData/Local")
        return everywhere | {"apps": apps, "zed": apps / "Zed", "packaged_apps": local}
    apps = moved_by("XDG_CONFIG_HOME", ".config")
    return everywhere | {"apps": apps, "zed": apps / "zed"}
