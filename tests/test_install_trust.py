"""`install` widens a host's permissions only when it is told to, and says so."""

import json
from pathlib import Path

import pytest
from installing import CLAUDES_SETTINGS, LAUNCH, PROGRAM, apply, read, write

from vault_cli import hosts

pytestmark = pytest.mark.usefixtures("model_left_unloaded")
FILES = {"claude-code": CLAUDES_SETTINGS, "gemini": ".gemini/settings.json", "codex": ".codex/config.toml"}
LINES = {
    "claude-code": '"permissions": {"allow": ["mcp__memseal"]}',
    "gemini": '"trust": true',
    "codex": 'default_tools_approval_mode = "approve"',
}


def is_trusted(name):
    path = Path.home() / FILES[name]
    return path.exists() and any(
        word in path.read_text() for word in ("mcp__memseal", '"trust"', "trusted_hash", '"approve"')
    )


@pytest.mark.parametrize("name", FILES)
def test_without_a_yes_no_permission_is_widened_and_the_line_is_printed(name, say, ask):
    assert LINES[name] in say("install", name, "--hooks").out
    assert not is_trusted(name)
    assert "Allow that" in say("install", name, typed="n\n").err
    assert "Allow that" in say("install", name, typed="\n").err
    assert not is_trusted(name)
    assert not ask("install", name, "--no-trust", "--yes")["trusted"]
    assert not is_trusted(name)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("flags", "typed"), [(["--trust"], None), (["--yes"], None), ([], "y\ny\n")])
def test_trust_is_given_aloud_kept_and_taken_back(name, flags, typed, say, ask):
    assert f"This allows {name} to call memseal's tools" in say("install", name, *flags, typed=typed).out
    assert is_trusted(name)
    again = ask("install", name)
    assert again["trusted"]
    assert not any(file["changed"] for file in again["files"])
    assert not ask("install", name, "--no-trust")["trusted"]
    assert not is_trusted(name)


def test_only_our_rule_joins_and_leaves_the_users_own(ask):
    mine = {"allow": ["Bash(ls)", "mcp__memseal2"], "deny": ["mcp__memseal__forget_memory"]}
    write(CLAUDES_SETTINGS, {"permissions": mine})
    shown = json.dumps(ask("install", "claude-code", "--trust"))
    assert "Bash(ls)" not in shown
    assert read(CLAUDES_SETTINGS)["permissions"] == mine | {"allow": [*mine["allow"], "mcp__memseal"]}
    ask("install", "claude-code", "--hooks")
    ask("uninstall", "claude-code")
    assert read(CLAUDES_SETTINGS) == {"permissions": mine}


def test_codex_is_told_to_fetch_the_briefing_until_it_trusts_the_hooks(ask):
    def is_briefed(*flags):
        ask("install", "codex", *flags)
        return "--briefed" in read(FILES["codex"])["mcp_servers"]["memseal"]["args"]

    assert not is_briefed("--trust")
    assert not is_briefed("--hooks")
    [check] = hosts.checks()
    assert (check["status"], "/hooks" in check["help"]) == ("warning", True)
    assert is_briefed("--trust")
    assert hosts.checks()[0]["status"] == "ok"


@pytest.mark.parametrize("removal", [["uninstall", "codex"], ["install", "codex", "--no-hooks"]])
def test_codexs_trust_follows_the_users_own_hooks_when_ours_go(removal, ask):
    ask("install", "codex", "--yes")
    hooks, config = read(".codex/hooks.json"), Path.home() / FILES["codex"]
    hooks["hooks"]["Stop"] += [{"hooks": [{"type": "command", "command": name}]} for name in ("a", "untrusted", "b")]
    path = write(".codex/hooks.json", hooks)
    noted = "".join(
        f"\n[hooks.state.'{path}:stop:{at}:0']\ntrusted_hash = '{name}'\n" for at, name in ((1, "a"), (3, "b"))
    )
    write(config, config.read_text() + noted)
    ask(*removal)
    assert read(config)["hooks"]["state"] == {
        f"{path}:stop:0:0": {"trusted_hash": "a"},
        f"{path}:stop:2:0": {"trusted_hash": "b"},
    }


def test_a_hook_that_has_changed_is_not_trusted_anew_without_a_yes(ask):
    ask("install", "codex", "--yes")
    trusted = read(FILES["codex"])["hooks"]
    assert not ask("install", "codex", "--project", "shop")["trusted"]
    assert read(FILES["codex"])["hooks"] == trusted


@pytest.mark.parametrize("content", ["{ broken", '{"permissions": {"allow": "all"}}'])
def test_settings_that_cannot_be_read_stop_only_an_install_that_has_to_change_them(content, ask):
    path = write(CLAUDES_SETTINGS, content)
    assert "No permission was added" in ask("install", "claude-code")["warnings"][-1]
    assert str(path) in ask("install", "claude-code", "--trust")["message"]
    assert path.read_text() == content


def test_a_host_with_no_such_setting_says_so(ask):
    assert "no setting" in ask("install", "zed", "--trust")["warnings"][0]
    assert "--allow-tool memseal" in str(ask("install", "copilot")["notes"])


def test_installing_again_brings_the_first_releases_entry_and_hooks_up_to_date(ask, home):
    old = {"command": PROGRAM[0], "args": [*PROGRAM[1:], "serve", "--home", str(home)], "env": LAUNCH.env}
    write(".claude.json", {"mcpServers": {"memseal": old}})
    apply("claude-code", LAUNCH, hooks=True)
    settings = read(CLAUDES_SETTINGS)
    del settings["hooks"]["SubagentStart"]
    write(CLAUDES_SETTINGS, settings)
    ask("install", "claude-code")
    assert read(".claude.json")["mcpServers"]["memseal"]["args"] == [*old["args"], "--compact", "--briefed"]
    assert [len(groups) for groups in read(CLAUDES_SETTINGS)["hooks"].values()] == [1] * 5
    assert not is_trusted("claude-code")
