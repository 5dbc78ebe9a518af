"""`install`, `uninstall`, and doctor's view of hosts."""

import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from installing import CLAUDES_SETTINGS, LAUNCH, PROGRAM, apply, read, snapshot, write
from support import ROOT, data, failure, fake_token, posix_only

from vault.internal import InternalVault
from vault_cli import hosts
from vault_cli.hosts import entry, json_text, table
from vault_cli.options import Options

ENTRY = {"command": "/opt/memseal", "args": ["serve", "--home", "/v", "--compact"], "env": {"MEMSEAL_CUSTODY": "file"}}
APPS = {"darwin": "Library/Application Support", "win32": "AppData/Roaming", "linux": ".config"}
PLACES = {
    "claude-code": (".claude.json", "mcpServers"),
    "claude-desktop": ("{apps}/Claude/claude_desktop_config.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers"),
    "vscode": ("{apps}/Code/User/mcp.json", "servers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "cline": (".cline/data/settings/cline_mcp_settings.json", "mcpServers"),
    "zed": ("{zed}/settings.json", "context_servers"),
    "antigravity": (".gemini/config/mcp_config.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.json", "mcp"),
    "copilot": (".copilot/mcp-config.json", "mcpServers"),
}
ENTRIES = {
    "claude-code": ENTRY | {"alwaysLoad": True},
    "vscode": ENTRY | {"type": "stdio", "cwd": "${workspaceFolder}"},
    "codex": ENTRY | {"required": True, "startup_timeout_sec": 60, "env_vars": ["DBUS_SESSION_BUS_ADDRESS"]},
    "opencode": {"type": "local", "command": [ENTRY["command"], *ENTRY["args"]], "environment": ENTRY["env"]},
    "copilot": ENTRY | {"type": "stdio", "tools": ["*"]},
}


@pytest.mark.parametrize("platform", APPS)
@pytest.mark.parametrize("name", PLACES)
def test_each_host_gets_its_entry_where_it_looks(name, platform):
    file, key = PLACES[name]
    file = file.format(apps=APPS[platform], zed="AppData/Roaming/Zed" if platform == "win32" else ".config/zed")
    assert table.HOSTS[name].files_found(platform) == []
    apply(name, LAUNCH, platform)
    assert read(file) == {key: {"memseal": ENTRIES.get(name, ENTRY)}}
    assert table.HOSTS[name].files_found(platform) == [Path.home() / file]
    apply(name, None, platform)
    assert read(file) == {}


def test_help_and_manual_name_every_host(ask):
    assert list(table.HOSTS) == list(PLACES)
    for text in (json.dumps(ask("help", "install")), (ROOT / "docs/clients.md").read_text(encoding="utf-8")):
        assert all(name in text for name in PLACES)


@pytest.mark.parametrize(
    ("name", "variable", "file"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("zed", "XDG_CONFIG_HOME", "zed/settings.json"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("cline", "CLINE_DIR", "data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DATA_DIR", "settings/cline_mcp_settings.json"),
        ("cline", "CLINE_MCP_SETTINGS_PATH", ""),
    ],
)
def test_a_host_moved_by_its_variable_is_followed(name, variable, file, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert table.HOSTS[name].files("linux") == [tmp_path / "moved" / file]


def test_of_clines_variables_the_most_exact_wins(tmp_path, monkeypatch):
    for variable, file in (
        ("CLINE_DIR", "data/settings/cline_mcp_settings.json"),
        ("CLINE_DATA_DIR", "settings/cline_mcp_settings.json"),
        ("CLINE_MCP_SETTINGS_PATH", ""),
    ):
        monkeypatch.setenv(variable, str(tmp_path / variable))
        assert table.HOSTS["cline"].files("linux") == [tmp_path / variable / file]


@pytest.mark.parametrize("platform", APPS)
def test_windsurfs_newer_agent_gets_the_entry_too(platform, user_home):
    for folder in (".codeium/windsurf", ".config/devin"):
        (user_home / folder).mkdir(parents=True)
    apply("windsurf", LAUNCH, platform)
    for folder in (".codeium/windsurf", ".config/devin"):
        assert read(f"{folder}/mcp_config.json") == {"mcpServers": {"memseal": ENTRY}}


def test_opencodes_settings_are_found_under_their_other_name_and_keep_their_vault(ask, tmp_path):
    old = {"type": "local", "command": ["memseal", "serve", "--home", str(tmp_path / "other"), "--rerank"]}
    path = write(".config/opencode/opencode.jsonc", f"// mine\n{json.dumps({'mcp': {'memseal': old}})}")
    assert [file["file"] for file in ask("install", "opencode")["files"]] == [str(path)]
    assert read(path)["mcp"]["memseal"]["command"] == [*PROGRAM, *old["command"][1:], "--compact"]


def test_what_the_user_has_set_otherwise_in_an_entry_stays():
    write(".config/Code/User/mcp.json", {"servers": {"memseal": {"cwd": "~"}}})
    apply("vscode", LAUNCH)
    assert read(".config/Code/User/mcp.json")["servers"]["memseal"] == ENTRIES["vscode"] | {"cwd": "~"}


@pytest.mark.parametrize(("name", "is_passed"), [("codex", True), ("claude-desktop", False)])
def test_the_entry_is_tried_with_the_session_bus_only_if_its_host_passes_that_on(
    name, is_passed, ask, handshakes, monkeypatch
):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/of/this/login")
    [file] = ask("install", name)["files"]
    [(_, env)] = handshakes
    assert ("DBUS_SESSION_BUS_ADDRESS" in env) == is_passed
    assert "/of/this/login" not in Path(file["file"]).read_text()


def test_every_installed_edition_of_a_host_gets_the_entry(user_home):
    for folder in ("AppData/Local/Packages/Claude_abc", "AppData/Roaming/Claude"):
        (user_home / folder).mkdir(parents=True)
    apply("claude-desktop", LAUNCH, "win32")
    for folder in ("AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude", "AppData/Roaming/Claude"):
        assert read(f"{folder}/claude_desktop_config.json") == {"mcpServers": {"memseal": ENTRY}}


JSON_FILES = [
    '{"theme":"dark"}',
    '{"mcpServers":{"a":{"command":"x"}},"n":1.50}\n',
    '\ufeff{\r\n\t"name": "Zoë \\u00e9",\r\n\t"mcpServers": {\r\n\t\t"a": {}\r\n\t}\r\n}\r\n',
    '// top\n{\n    "mcpServers": {\n        "a": {"u": "http://x/*y*/,}"}, // why\n        /* "b": {} */\n    },\n}',
    '{\n  "mcpServers": {\n    "a": {} // last, with no comma  \n  }\n}\n',
    '{\n  "mcpServers": {\n    // none yet {\n  }\n}\n',
    '{\r\n  "a": 1,\n  "b": [1, 2,]\r\n}\n',
    "{}",
]
TOML_FILES = [
    'model = "o3"',
    '# mine\n[mcp_servers.a]\ncommand = "x"  # why\n\n# about profiles\n[profiles.b]\nmodel = "y"\n',
    "\ufeffmodel = 'o3'\r\n\r\n[mcp_servers]\r\n",
    'mcp_servers.a.command = "x"\n\n[tui]\nanimations = false\n',
]
NEED_THE_BACKUP = [
    ("cursor", ""),
    ("cursor", "// only this"),
    ("cursor", '{"mcpServers": {\n  }}'),
    ("codex", ""),
    ("codex", 'mcp_servers = { a = { command = "x" } }\n'),
]


@pytest.mark.parametrize(
    ("name", "text", "keep_backup"),
    [("cursor", text, False) for text in JSON_FILES]
    + [("codex", text, False) for text in TOML_FILES]
    + [(*each, True) for each in NEED_THE_BACKUP],
)
def test_install_only_adds_and_uninstall_gives_back_every_byte(name, text, keep_backup):
    file, key = PLACES[name]
    path = write(file, text.encode())
    before = read(file)
    apply(name, LAUNCH)
    assert read(file) == before | {key: before.get(key, {}) | {"memseal": ENTRIES.get(name, ENTRY)}}
    written = iter(path.read_bytes())
    assert all(byte in written for byte in text.encode())
    backup = Path(f"{path}.memseal-backup")
    assert backup.read_bytes() == text.encode()
    if not keep_backup:
        backup.unlink()
    apply(name, None)
    assert path.read_bytes() == text.encode()


def test_the_entry_takes_the_files_indent_and_line_ends():
    path = write(".cursor/mcp.json", '{\r\n\t"mcpServers": {\r\n\t\t"a": {}\r\n\t}\r\n}')
    apply("cursor", LAUNCH)
    expected = json.dumps({"mcpServers": {"a": {}, "memseal": ENTRY}}, indent="\t")
    assert path.read_bytes() == expected.replace("\n", "\r\n").encode()


GAPS = st.lists(st.sampled_from([" ", "\n", "\r\n", "\t", '// ",{\n', "/* },\n */"]), max_size=3).map("".join)


@given(st.lists(GAPS, min_size=14, max_size=14), st.integers(0, 3), st.booleans(), st.sampled_from("abc"))
def test_any_layout_keeps_its_values_and_comments(gaps, count, trailing_comma, key):
    gap = iter(gaps).__next__
    members = ",".join(f'{gap()}"{name}"{gap()}:{gap()}[1]{gap()}' for name in "abc"[:count])
    text = f"{gap()}{{{members}{',' * (trailing_comma and count > 0)}{gap()}}}"
    values = {name: [1] for name in "abc"[:count]}
    longer = json_text.put(text, ["new"], {"x": 2})
    assert json_text.parse(longer) == values | {"new": {"x": 2}}
    shorter = json_text.drop(longer, ["new"])
    assert json_text.parse(shorter) == values
    assert json_text.comments(longer) == json_text.comments(shorter) == json_text.comments(text)
    if values.pop(key, None):
        assert json_text.parse(json_text.drop(text, [key])) == values


def test_uninstall_keeps_what_was_written_after_install():
    path = write(".codex/config.toml", 'model = "o3"\n')
    apply("codex", LAUNCH)
    later = '\n# the next server\n[mcp_servers.memseal2]\ncommand = "x"\n'
    write(path, path.read_bytes() + later.encode())
    apply("codex", None)
    assert path.read_text() == f'model = "o3"\n{later}'


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.memseal]\ncommand = "old" # mine\nargs = ["serve", "--rerank"]\n\n[tui]\na = 1\n',
        '[mcp_servers]\nmemseal = { command = "old", args = ["serve", "--rerank"] } # mine\n[tui]\na = 1\n',
        '[mcp_servers.memseal]\nargs = [\n"serve",\n"--rerank",\n]\n[tui]\na = 1 # mine\n[mcp_servers.memseal.env]\n',
    ],
)
def test_a_toml_entry_is_mended_and_removed_in_any_spelling(text):
    path = write(".codex/config.toml", text)
    apply("codex", LAUNCH)
    assert read(path) == {
        "mcp_servers": {"memseal": ENTRIES["codex"] | {"args": ["serve", "--home", "/v", "--rerank", "--compact"]}},
        "tui": {"a": 1},
    }
    assert "# mine" in path.read_text()
    apply("codex", None)
    assert {"mcp_servers": {}} | read(path) == {"mcp_servers": {}, "tui": {"a": 1}}


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o644, 0o660])
def test_a_link_stays_a_link_and_permissions_stay(mode, user_home):
    target = write("dotfiles/cursor.json", "{}")
    target.chmod(mode)
    (user_home / ".cursor").mkdir()
    (link := user_home / ".cursor/mcp.json").symlink_to(target)
    apply("cursor", LAUNCH)
    assert link.is_symlink()
    assert read(target) == {"mcpServers": {"memseal": ENTRY}}
    assert target.stat().st_mode & 0o777 == mode
    assert Path(f"{link}.memseal-backup").stat().st_mode & 0o777 == 0o600
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (".claude.json", '/* a\n */ {\n"a": }', "line 3"),
        (".claude.json", "{,}", "cannot be parsed"),
        (".claude.json", "{} /* open", "cannot be parsed"),
        (".claude.json", "[]", "top level is not an object"),
        (".claude.json", '{"mcpServers": []}', "mcpServers is not an object"),
        (".claude.json", '{"mcpServers": {"memseal": null}}', "memseal is not an object"),
        (".claude.json", '{"mcpServers": {"memseal": {"args": "serve"}}}', "args is not a list"),
        (".claude.json", '{"mcpServers": {}, "mcpServers": {}}', "repeated"),
        (".claude.json", '{"mcpServers": {"memseal": {"url": "http://localhost"}}}', "connects to a URL"),
        (".claude.json", '{"mcpServers": {"memseal": {"args": ["serve", "--url", "x"]}}}', "connects to a URL"),
        (".claude.json", "{}".encode("utf-16"), "UTF-8"),
        pytest.param(".claude.json", "[" * 200_000, "nested", id="deep"),
        (".claude/settings.json", '{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        (".codex/config.toml", "[mcp_servers", "cannot be parsed"),
        (".codex/config.toml", "[[mcp_servers]]", "mcp_servers is not an object"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_made(file, content, cause, ask):
    path = write(file, content)
    before = snapshot()
    error = ask("install", "codex" if "codex" in file else "claude-code", "--yes")
    assert str(path) in error["message"]
    assert cause in error["message"]
    assert snapshot() == before


def test_a_read_only_file_is_refused_but_can_be_previewed(ask, monkeypatch):
    path, access = write(".cursor/mcp.json", "{}"), os.access
    monkeypatch.setattr(os, "access", lambda file, mode: file != path and access(file, mode))  # root may write anything
    before = snapshot()
    assert "read-only" in ask("install", "cursor")["message"]
    assert ask("install", "cursor", "--dry-run")["files"][0]["difference"]
    assert snapshot() == before


def test_install_carries_settings_and_no_secret(ask, handshakes, monkeypatch, model_left_unloaded):
    work = Path.cwd()
    monkeypatch.setenv("MEMSEAL_HOME", "my vault")
    monkeypatch.setenv("SOVSEAL_KEY_FALLBACK", "file")
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "key")
    monkeypatch.setenv("MEMSEAL_PASSPHRASE_FILE", "phrase")
    monkeypatch.setenv("HF_HOME", "models")
    monkeypatch.setenv("HF_HUB_CACHE", "hub")
    for name in ("OPENAI_API_KEY", "HF_TOKEN"):
        monkeypatch.setenv(name, fake_token())
    assert ask("install", "Cursor", "--project", "shop")["vault"]["created"]
    command = [*PROGRAM, "serve", "--home", str(work / "my vault"), "--project", "shop", "--compact"]
    paths = {"MEMSEAL_KEY_FILE": "key", "MEMSEAL_PASSPHRASE_FILE": "phrase", "HF_HOME": "models", "HF_HUB_CACHE": "hub"}
    env = {"MEMSEAL_KEY_FALLBACK": "file", "MEMSEAL_CUSTODY": "file"} | {n: str(work / p) for n, p in paths.items()}
    assert read(".cursor/mcp.json")["mcpServers"]["memseal"] == {"command": command[0], "args": command[1:], "env": env}
    assert handshakes == [(command, env)]


def test_the_model_cache_is_named_only_when_it_is_not_the_usual_one(monkeypatch, user_home):
    monkeypatch.setenv("HF_HOME", str(user_home / ".cache/huggingface"))
    monkeypatch.setenv("HF_HUB_CACHE", str(user_home / ".cache/huggingface/hub"))
    assert entry.launch(PROGRAM, Options()).env == {"MEMSEAL_CUSTODY": "file"}
    monkeypatch.delenv("HF_HOME")
    monkeypatch.setenv("XDG_CACHE_HOME", str(user_home / "cache"))
    assert entry.launch(PROGRAM, Options()).env["HF_HOME"] == str(user_home / "cache/huggingface")


def test_mending_an_entry_keeps_its_vault_flags_and_extras(ask, monkeypatch, tmp_path, home):
    monkeypatch.delenv("MEMSEAL_CUSTODY")
    other, env = str(tmp_path / "other"), {"MINE": "1", "MEMSEAL_CUSTODY": "file"}
    old = {"command": "/gone", "args": [f"--home={other}", "serve", "--allow-erase"], "env": env, "timeout": 9}
    write(".cursor/mcp.json", {"mcpServers": {"memseal": old}})
    assert ask("install", "cursor")["vault"] == {"created": True, "home": other, "custody": "file"}
    new = read(".cursor/mcp.json")["mcpServers"]["memseal"]
    assert [new["command"], *new["args"]] == [*PROGRAM, "serve", "--home", other, "--allow-erase", "--compact"]
    assert new["timeout"] == 9
    assert new["env"].items() >= env.items()
    assert not home.exists()
    ask("install", "cursor", "--home", home)
    assert read(".cursor/mcp.json")["mcpServers"]["memseal"]["args"][-4:] == [
        "--home",
        str(home),
        "--allow-erase",
        "--compact",
    ]


def test_a_second_install_changes_nothing(ask, home):
    ask("install", "claude-code", "--hooks")
    before = snapshot(but=home)
    reply = ask("install", "claude-code")
    assert [file["changed"] for file in reply["files"]] == [False, False]
    assert reply["hooks"]
    assert snapshot(but=home) == before


def test_what_the_host_writes_during_the_download_is_kept(ask, monkeypatch):
    monkeypatch.setattr(InternalVault, "fetch_model", lambda _: write(".claude.json", {"numStartups": 2}) and [])
    ask("install", "claude-code")
    assert read(".claude.json").keys() == {"numStartups", "mcpServers"}


def test_offline_is_only_a_warning(ask, no_model):
    reply = ask("install", "cursor")
    assert reply["files"][0]["changed"]
    assert "keywords only" in reply["warnings"][0]


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_dry_run_shows_our_difference_and_makes_nothing(command, say, ask, handshakes):
    secret = {"env": {"PIN": "hunter2"}}
    write(".claude.json", {"mcpServers": {"other": secret, "memseal": {"command": "/gone", **secret}}})
    before = snapshot()
    shown = say(command, "claude-code", "--dry-run").out
    assert '- mcpServers.memseal.command = "/gone"' in shown
    assert (f"+ mcpServers.memseal.command = {json.dumps(PROGRAM[0])}" in shown) == (command == "install")
    assert "hunter2" not in shown + json.dumps(ask(command, "claude-code", "--dry-run"))
    assert snapshot() == before
    assert not handshakes


def test_with_no_host_and_no_terminal_it_only_reports(ask, say):
    assert "Found no host" in say("install").out
    write(".codex/config.toml", "")
    write(".cursor/argv.json", "")
    before = snapshot()
    assert ask("install", "--yes")["found"] == ["cursor", "codex"]
    assert snapshot() == before


def test_a_terminal_is_asked_for_the_host_and_the_hooks(say):
    write(".claude.json", "{}")
    shown = say("install", typed="claude code\ny\nn\n")
    assert "Found: claude-code." in shown.err
    assert "plain-text transcript" in shown.err
    assert "plain-text transcript" not in shown.out
    assert "`memseal link`" in shown.err
    assert shown.out.endswith("Restart claude-code to load memseal.\n")
    assert '"autoMemoryEnabled": false' in shown.out
    assert list(read(".claude/settings.json")["hooks"]) == [
        "SessionStart",
        "UserPromptSubmit",
        "Stop",
        "PreCompact",
        "SubagentStart",
    ]


def test_an_unknown_host_is_told_the_known_ones(ask):
    error = ask("uninstall", "emacs")
    assert error["code"] == "usage"
    assert "claude-desktop" in error["help"]


def test_uninstall_of_nothing_makes_nothing(ask):
    assert ask("uninstall", "claude-code")["notes"] == ["claude-code has no memseal entry."]
    assert snapshot() == {}


def test_doctor_reports_only_hosts_that_name_us():
    write(".gemini/settings.json", "{ broken")
    write(".cursor/mcp.json", {"mcpServers": {"memseal": {"command": sys.executable}}})
    write(".codex/config.toml", "[mcp_servers.memseal")
    gone = {"hooks": [{"type": "command", "command": "/gone/memseal hook stop"}]}
    write(CLAUDES_SETTINGS, {"hooks": {"Stop": [gone]}})
    checks = hosts.checks()
    assert [(each["name"], each["status"]) for each in checks] == [
        ("claude-code", "failed"),
        ("cursor", "ok"),
        ("codex", "warning"),
    ]
    assert "/gone/memseal" in checks[0]["detail"]
    assert "memseal install claude-code" in checks[0]["help"]


@pytest.mark.parametrize(
    ("servers", "status"),
    [
        (None, "warning"),
        ("{ broken", "warning"),
        ({"mcpServers": {"other": {"command": "/opt/memseal-like"}}}, "warning"),
        ({"mcpServers": {"memseal": {"url": "https://example.com/mcp"}}}, "ok"),
    ],
)
def test_doctor_does_not_call_a_host_connected_that_has_only_our_hooks(servers, status):
    apply("cursor", LAUNCH._replace(program=PROGRAM), sys.platform, hooks=True)
    if servers:
        write(".cursor/mcp.json", servers)
    [check] = hosts.checks()
    assert check["status"] == status
    assert ("mcp.json has no entry" in check["detail"]) == (status == "warning")


def test_doctor_looks_past_one_editions_broken_file():
    write(".codeium/windsurf/mcp_config.json", '{"mcpServers": {"memseal"')
    write(".config/devin/mcp_config.json", {"mcpServers": {"memseal": {"command": "/gone/memseal"}}})
    [check] = hosts.checks()
    assert check["status"] == "failed"


def test_the_written_entry_really_starts_and_doctor_sees_its_program_go(tmp_path):
    reply = data("install", "codex", "--home", "relative vault")
    assert reply["vault"]["home"] == str(tmp_path / "work/relative vault")
    assert "can read the vault" in reply["handshake"]
    assert [each["status"] for each in hosts.checks()] == ["ok"]
    apply("codex", LAUNCH)
    assert "/opt/memseal, which is gone" in failure("doctor")["message"]


def test_an_entry_that_does_not_start_fails_the_install():
    write(".cursor/mcp.json", {"mcpServers": {"memseal": {"args": ["serve", "--no-such-flag"]}}})
    error = failure("install", "cursor")
    assert error["code"] == "unhealthy"
    assert "entry is written" in error["message"]
    assert "--no-such-flag" in error["help"]
