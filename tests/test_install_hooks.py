"""The hooks that `install` writes, and the Claude Code plugin."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from installing import CLAUDES_SETTINGS, LAUNCH, PROGRAM, apply, read, snapshot, write
from support import ROOT, posix_only

import vault
from vault_cli import hosts
from vault_cli.hook_table import HOOKS
from vault_cli.hosts import entry, hook_entries, shell_lines, table
from vault_cli.hosts.plan import Plan

pytestmark = pytest.mark.usefixtures("model_left_unloaded")
PLUGIN = ".config/opencode/plugins/memseal.js"


def line(event, host):
    return f"/opt/memseal hook {event} --host {host} --home /v --env MEMSEAL_CUSTODY=file"


@pytest.mark.parametrize(
    ("name", "file", "event", "expected"),
    [
        (
            "codex",
            ".codex/hooks.json",
            "UserPromptSubmit",
            {"hooks": [{"type": "command", "command": line("user-prompt", "codex")}]},
        ),
        (
            "gemini",
            ".gemini/settings.json",
            "AfterAgent",
            {"hooks": [{"type": "command", "command": line("stop", "gemini")}]},
        ),
        ("cursor", ".cursor/hooks.json", "sessionStart", {"command": line("session-start", "cursor")}),
        (
            "vscode",
            ".copilot/hooks/memseal-vscode.json",
            "SessionStart",
            {"type": "command", "command": line("session-start", "vscode")},
        ),
        (
            "copilot",
            ".copilot/hooks/memseal.json",
            "sessionStart",
            {"type": "command", "timeoutSec": 10, "bash": line("session-start", "copilot")},
        ),
    ],
)
def test_each_host_gets_its_hooks_in_its_own_shape(name, file, event, expected):
    apply(name, LAUNCH, hooks=True)
    assert read(file)["hooks"][event] == [expected]
    assert read(file).get("version") == (None if name in ("codex", "gemini") else 1)


@pytest.mark.parametrize("name", HOOKS)
def test_hooks_are_added_once_seen_by_doctor_and_removed(name, ask, home):
    assert ask("install", name, "--yes")["hooks"]
    before = snapshot(but=home)
    assert ask("install", name)["hooks"]
    assert snapshot(but=home) == before
    [check] = hosts.checks()
    assert check["status"] == "ok"
    assert str(table.HOSTS[name].hook_file()) in check["detail"]
    apply(name, LAUNCH, sys.platform, hooks=True)
    assert "/opt/memseal, which is gone" in hosts.checks()[0]["detail"]
    ask("install", name)
    assert [check["status"] for check in hosts.checks()] == ["ok"]
    for file in ask("uninstall", name)["files"]:
        assert not Path(file["file"]).exists() or read(file["file"]) == {}
    assert hosts.checks() == []


@pytest.mark.parametrize("name", HOOKS)
def test_no_hooks_leaves_the_entry_and_a_dry_run_leaves_everything(name, ask, home):
    assert "hook" in json.dumps([file["difference"] for file in ask("install", name, "--yes", "--dry-run")["files"]])
    assert snapshot() == {}
    ask("install", name, "--yes")
    ask("install", name, "--no-hooks")
    plan = Plan(table.HOSTS[name])
    assert plan.hooks() == {}
    assert entry.command(plan.entry_files[0], table.HOSTS[name])[-1] == "--compact"
    assert "trusted_hash" not in plan.entry_files[0].path.read_text()


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {"sessionStart": [{"command": "./mine.sh"}]}}'),
        ("cursor", ".cursor/hooks.json", '{\n  "version": 1,\n  "hooks": {}\n}\n'),
        ("gemini", ".gemini/settings.json", '{\n\t// mine\n\t"hooks": {"AfterAgent": []},\n\t"mcpServers": {}\n}'),
        ("claude-code", CLAUDES_SETTINGS, '{\n  "permissions": {\n    "allow": []\n  }\n}\n'),
        ("codex", ".codex/config.toml", '# mine\n[hooks.state."/a/hooks.json:stop:0:0"]\nenabled = false\n'),
    ],
)
def test_a_file_with_entry_hooks_or_trust_gets_every_byte_back(name, file, text, ask):
    path = write(file, text.encode())
    assert str(path) in [each["file"] for each in ask("install", name, "--yes")["files"] if each["changed"]]
    ask("uninstall", name)
    assert path.read_bytes() == text.encode()


def test_vs_code_and_copilot_share_a_folder_and_not_their_hooks(ask):
    ask("install", "vscode", "--hooks")
    ask("install", "copilot", "--hooks")
    ask("uninstall", "vscode")
    assert [path.name for path in Path.home().glob(".copilot/hooks/*.json")] == ["memseal.json"]


def test_a_plugin_that_is_not_ours_is_never_replaced(ask):
    path = write(PLUGIN, "export const Mine = async () => ({})")
    assert "did not write it" in ask("install", "opencode", "--hooks")["message"]
    assert not ask("install", "opencode")["hooks"]
    assert ask("uninstall", "opencode")["files"][0]["changed"]
    assert path.read_text() == "export const Mine = async () => ({})"


def test_a_broken_file_of_hooks_that_never_names_us_stops_neither_install_nor_uninstall(ask):
    write(".codex/hooks.json", "{ broken")
    assert "No hooks were added" in ask("install", "codex", "--trust")["warnings"][0]
    assert ask("uninstall", "codex")["files"][0]["changed"]


def test_a_path_stays_text_in_the_plugin():
    program = '/a "b" \\1 ${c}\n\u2028/memseal'
    apply("opencode", entry.Launch([program], [], {}), hooks=True)
    [start] = Plan(table.HOSTS["opencode"]).hooks().values()
    assert start == {"command": program, "args": ["hook", "--host", "opencode"]}


def test_a_host_whose_hooks_do_not_reach_its_model_says_so(ask):
    reply = ask("install", "cline", "--hooks")
    assert "no hooks" in reply["warnings"][0]
    assert len(reply["files"]) == 1


def test_on_windows_a_line_is_written_for_powershell():
    apply("copilot", entry.Launch([r"C:\Users\Dara O'Neil\memseal.exe"], ["--home", r"C:\$v"], {}), "win32", hooks=True)
    [hook] = read(".copilot/hooks/memseal.json")["hooks"]["preCompact"]
    expected = r"& 'C:\Users\Dara O''Neil\memseal.exe' 'hook' 'pre-compact' '--host' 'copilot' '--home' 'C:\$v'"
    assert hook["powershell"] == expected
    apply("codex", entry.Launch([r"C:\bin\memseal.exe"], [], {}), "win32", hooks=True)
    [group] = read(".codex/hooks.json")["hooks"]["Stop"]
    assert group["hooks"][0]["command"] == r"C:\bin\memseal.exe hook stop --host codex"
    assert len(Plan(table.HOSTS["copilot"]).hooks()) == 4
    assert len(Plan(table.HOSTS["codex"]).hooks()) == 5


@given(st.lists(st.text("a '\"$`&\\\u2019é"), max_size=4), st.sampled_from([("linux", "/m"), ("win32", r"C:\m")]))
def test_a_line_reads_back_as_its_words(words, system):
    platform, program = system
    assert shell_lines.split(shell_lines.join([program, *words], platform)) == [program, *words]


def test_hooks_are_off_unless_wanted_and_no_hooks_removes_them(ask):
    reply = ask("install", "claude-code")
    assert not reply["hooks"]
    assert "--hooks" in reply["notes"][0]
    assert not (Path.home() / CLAUDES_SETTINGS).exists()
    assert "transcript" in ask("install", "claude-code", "--yes")["notes"][0]
    ask("install", "claude-code", "--no-hooks", "--yes")
    assert read(CLAUDES_SETTINGS).keys() == {"permissions"}
    assert "memseal" in read(".claude.json")["mcpServers"]


def test_the_entry_is_briefed_exactly_while_the_hooks_are_there(ask):
    def flags_after(*options):
        ask("install", "claude-code", *options)
        arguments = read(".claude.json")["mcpServers"]["memseal"]["args"]
        return arguments[arguments.index("--home") + 2 :]

    write(".claude.json", {"mcpServers": {"memseal": {"args": ["serve", "--tools", "graph"]}}})
    assert flags_after() == ["--tools", "graph", "--compact"]
    assert flags_after("--hooks") == ["--tools", "graph", "--compact", "--briefed"]
    assert flags_after() == ["--tools", "graph", "--compact", "--briefed"]
    assert flags_after("--no-hooks") == ["--tools", "graph", "--compact"]
    flags_after("--hooks")
    (Path.home() / CLAUDES_SETTINGS).unlink()
    assert flags_after() == ["--tools", "graph", "--compact"]


def test_a_host_without_our_hooks_keeps_the_users_own_briefed_flag():
    write(".cursor/mcp.json", {"mcpServers": {"memseal": {"args": ["serve", "--compact", "--briefed"]}}})
    apply("cursor", LAUNCH)
    assert read(".cursor/mcp.json")["mcpServers"]["memseal"]["args"] == [
        "serve",
        "--home",
        "/v",
        "--compact",
        "--briefed",
    ]


@posix_only
def test_a_shell_reads_the_hook_line_as_it_was_meant(tmp_path):
    program = write(tmp_path / "it's $here" / "memseal", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o700)
    apply("claude-code", entry.Launch([str(program)], ["--home", "/a `b`"], {"HF_HOME": "/c d"}), hooks=True)
    line = read(CLAUDES_SETTINGS)["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    words = subprocess.check_output(["sh", "-c", line], text=True).splitlines()
    assert words == ["hook", "user-prompt", "--home", "/a `b`", "--env", "HF_HOME=/c d"]


def test_windows_hooks_need_no_shell():
    program = r"C:\Users\Ana María\memseal.exe"
    apply("claude-code", entry.Launch([program], ["--home", r"C:\v"], {}), "win32", hooks=True)
    hook = {"type": "command", "command": program, "args": ["hook", "stop", "--home", r"C:\v"]}
    assert read(CLAUDES_SETTINGS)["hooks"]["Stop"] == [{"hooks": [hook]}]
    apply("claude-code", None)
    assert read(CLAUDES_SETTINGS) == {}


def test_other_hooks_and_the_vault_outlive_uninstall(ask, home):
    theirs = [{"type": "command", "command": line} for line in ("memseal hook stop && say done", "echo 'memseal")]
    stale = {"type": "command", "command": "/gone/python -m vault_cli hook stop", "timeout": 5}
    write(CLAUDES_SETTINGS, {"hooks": {"Stop": [{"hooks": [theirs[0], stale, theirs[1]]}]}})
    ask("install", "claude-code")
    (group,) = read(CLAUDES_SETTINGS)["hooks"]["Stop"]
    assert hook_entries.command(group["hooks"][1])[: len(PROGRAM) + 4] == [
        *PROGRAM,
        "hook",
        "stop",
        "--home",
        str(home),
    ]
    assert group["hooks"][1]["timeout"] == 5
    ask("uninstall", "claude-code")
    assert read(CLAUDES_SETTINGS) == {"hooks": {"Stop": [{"hooks": theirs}]}}
    assert read(".claude.json") == {}
    assert (home / "vault.db").exists()


def test_the_plugin_brings_the_server_and_every_hook():
    (listed,) = read(ROOT / ".claude-plugin/marketplace.json")["plugins"]
    plugin = ROOT / listed["source"]
    manifest = read(plugin / ".claude-plugin/plugin.json")
    assert (manifest["name"], manifest["version"]) == (listed["name"], vault.__version__)
    server = {"command": "memseal", "args": ["serve", "--compact", "--briefed"], "alwaysLoad": True}
    assert read(plugin / ".mcp.json") == {"mcpServers": {"memseal": server}}
    lines = {
        event: groups[0]["hooks"][0]["command"] for event, groups in read(plugin / "hooks/hooks.json")["hooks"].items()
    }
    assert lines == {event: f"memseal hook {name}; exit 0" for name, event in HOOKS["claude-code"].events.items()}


@posix_only
@pytest.mark.parametrize("script", [None, "#!/bin/sh\nexit 2\n"])
def test_the_plugin_blocks_no_prompt_when_memseal_is_missing_or_fails(script, tmp_path):
    if script:
        write(tmp_path / "bin/memseal", script).chmod(0o700)
    line = read(ROOT / "plugin/hooks/hooks.json")["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    done = subprocess.run(["/bin/sh", "-c", line], env={"PATH": str(tmp_path / "bin")}, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
