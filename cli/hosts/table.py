"""Where each host keeps its list of servers."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from vault.errors import UsageError


class ConfigLocation(NamedTuple):
    root: str  # a key of `roots`
    sign: str  # what lies under the root if the host is installed
    file: str  # relative to the sign


class Host(NamedTuple):
    name: str
    places: list[ConfigLocation]
    key: str = "mcpServers"
    names_transport: bool = False
    has_hooks: bool = False

    def files_found(self, platform: str = sys.platform) -> list[Path]:
        """One for each edition of the host that is installed. The file itself may not be there yet."""
        known = roots(platform)
        return [
            sign / place.file
            for place in self.places
            if place.root in known
            for sign in (sorted(known[place.root].glob(place.sign)) if place.sign else [known[place.root]])
            if sign.exists()
        ]

    def files(self, platform: str = sys.platform) -> list[Path]:
        root, sign, file = self.places[0]
        return self.files_found(platform) or [roots(platform)[root] / sign / file]


_DESKTOP, _CLINE = "claude_desktop_config.json", "settings/cline_mcp_settings.json"
_DESKTOP_PLACES = [
    ConfigLocation("apps", "Claude", _DESKTOP),
    ConfigLocation("packaged_apps", "Packages/Claude_*", f"LocalCache/Roaming/Claude/{_DESKTOP}"),
    ConfigLocation("packaged_apps", "Claude-Data/claude_*", _DESKTOP),
]
_CLINE_PLACES = [
    ConfigLocation("cline", "", _CLINE),
    ConfigLocation("apps", "Code/User/globalStorage/saoudrizwan.claude-dev", _CLINE),
]
HOSTS = {
    host.name: host
    for host in (
        Host("claude-code", [ConfigLocation("claude_state", ".claude.json", "")], has_hooks=True),
        Host("claude-desktop", _DESKTOP_PLACES),
        Host("cursor", [ConfigLocation("home", ".cursor", "mcp.json")]),
        Host("windsurf", [ConfigLocation("home", ".codeium/windsurf", "mcp_config.json")]),
        Host("vscode", [ConfigLocation("apps", "Code/User", "mcp.json")], "servers", names_transport=True),
        Host("codex", [ConfigLocation("codex", "", "config.toml")], "mcp_servers"),
        Host("gemini", [ConfigLocation("gemini", ".gemini", "settings.json")]),
        Host("cline", _CLINE_PLACES),
        Host("zed", [ConfigLocation("zed", "", "settings.json")], "context_servers"),
        Host("antigravity", [ConfigLocation("home", ".gemini/config", "mcp_config.json")]),
    )
}


def named(name: str) -> Host:
    if host := HOSTS.get("-".join(name.lower().replace("_", " ").split())):
        return host
    raise UsageError("There is no such host.", f"choose one of {', '.join(HOSTS)}; docs/clients.md covers others")


def roots(platform: str = sys.platform) -> dict[str, Path]:
    def moved_by(variable: str, usual: str) -> Path:
        return Path(os.environ.get(variable) or Path.home() / usual).expanduser().absolute()

    everywhere = {
        "home": Path.home(),
        "claude": moved_by("CLAUDE_CONFIG_DIR", ".claude"),
        "claude_state": moved_by("CLAUDE_CONFIG_DIR", ""),
        "codex": moved_by("CODEX_HOME", ".codex"),
        "gemini": moved_by("GEMINI_CLI_HOME", ""),
        "cline": moved_by("CLINE_DATA_DIR", ".cline/data"),
    }
    if platform == "darwin":
        return everywhere | {"apps": Path.home() / "Library/Application Support", "zed": Path.home() / ".config/zed"}
    if platform == "win32":
        apps, local = moved_by("APPDATA", "AppData/Roaming"), moved_by("LOCALAPPDATA", "AppData/Local")
        return everywhere | {"apps": apps, "zed": apps / "Zed", "packaged_apps": local}
    apps = moved_by("XDG_CONFIG_HOME", ".config")
    return everywhere | {"apps": apps, "zed": apps / "zed"}
