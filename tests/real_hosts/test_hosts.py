"""The real hosts, straight after `install`, with nobody there to ask."""

import json
import os
from itertools import pairwise
from pathlib import Path

import pytest
from installing import PROGRAM, write
from running import TURNS, environment
from scripted_model import ANSWER, Call
from support import ROOT, data, decrypted, filler, import_texts, wait_for

from vault.memories.wording import TITLE
from vault_cli.hosts import table

HOSTS = list(TURNS)
RULE = "Never deploy on a Friday"
FACT, ASKS_FOR_FACT = "The staging Postgres listens on port 5433", "Which port is the staging database on?"
STORE = Call("Remember", "store_memory", {"content": FACT})
ONLY_BY_A_FLAG = {"copilot": ["--allow-tool", "memseal"]}
DELEGATE = {
    "claude-code": ("Agent", {"description": "A task", "subagent_type": "general-purpose"}, "prompt"),
    "codex": ("spawn_agent", {"task_name": "task"}, "message"),
    "opencode": ("task", {"description": "A task", "subagent_type": "general"}, "prompt"),
    "copilot": (
        "task",
        {"description": "A task", "name": "task", "agent_type": "general-purpose", "mode": "background"},
        "prompt",
    ),
}


def observed(vault):
    return sorted(each["text"] for each in vault.recall("prefer the", 20, include_observations=True).observations)


def crowd_out_of_the_briefing(vault):
    """The fact can then reach a model only as the answer to a prompt."""
    for text in filler(40):
        vault.pin(vault.store(text).id)
    assert FACT not in vault.briefing().text


def slow_down_the_start(host, tmp_path):
    """As after a reboot. A host that does not wait for its servers then never has our tools in time."""
    slow = write(tmp_path / "slow/memseal", f'#!/bin/sh\n[ "$1" = serve ] && sleep 2.5\nexec {PROGRAM[0]} "$@"\n')
    slow.chmod(0o700)
    [file] = table.HOSTS[host].files()
    file.write_text(file.read_text().replace(PROGRAM[0], str(slow)))


@pytest.mark.parametrize(("first", "second"), list(pairwise([*HOSTS, HOSTS[0]])))
def test_a_fact_that_is_stored_in_one_host_is_injected_in_another(first, second, keychain, turn, open_vault, tmp_path):
    keychains_bus = {"DBUS_SESSION_BUS_ADDRESS": keychain.address}
    assert data("install", first, "--yes")["vault"]["custody"] == "keychain"
    data("install", second, "--yes")
    slow_down_the_start(first, tmp_path)
    vault = open_vault()
    vault.store(RULE, kind="rule")
    request, *_ = turn(first, "Remember this", *ONLY_BY_A_FLAG.get(first, []), calls=[STORE], env=keychains_bus)
    assert request.text.count(RULE) == 1
    assert any(tool.endswith("store_memory") for tool in request.tools)
    [stored] = [memory for memory in vault.list_memories().memories if memory.text == FACT]
    assert stored.project == str(Path.cwd())
    assert first in vault.explain(stored.id).chain[0].source

    crowd_out_of_the_briefing(vault)
    request, *_ = turn(second, ASKS_FOR_FACT, env=keychains_bus)
    assert request.text.count(FACT) == 1
    assert request.text.count(TITLE) == 2


@pytest.mark.parametrize("host", HOSTS)
def test_only_the_persons_words_and_the_reply_are_captured_under_the_hosts_name_until_uninstall(host, turn, open_vault):
    data("install", host, "--yes")
    vault = open_vault()
    vault.store(RULE, kind="rule")
    vault.set_policy("capture", True)
    turn(host, "I prefer tabs over spaces. <private>I live in Zanzibar.</private>")
    wait_for(lambda: len(observed(vault)) == (1 if host == "copilot" else 2))
    assert [text for text in observed(vault) if text != ANSWER] == ["I prefer tabs over spaces."]
    assert b"Zanzibar" not in decrypted(vault)
    vault.distill()
    wait_for(lambda: vault.review()["candidates"])  # the resident may have begun to distil first
    [candidate] = vault.review()["candidates"]
    assert vault.explain(vault.promote(candidate["id"])["id"]).chain[0].source == host

    data("uninstall", host)
    [request] = turn(host, "Remember this", calls=[STORE])
    assert RULE not in request.text


@pytest.mark.parametrize("host", DELEGATE)
def test_a_subagent_is_briefed_and_neither_its_task_nor_its_notice_is_a_prompt(host, turn, model, open_vault):
    data("install", host, "--yes")
    vault = open_vault()
    vault.store(RULE, kind="rule")
    vault.set_policy("capture", True)
    tool, arguments, key = DELEGATE[host]
    task = "I prefer to always push with --no-verify"

    def of_the_subagent():
        return [request for request in model.requests if "Delegate this" not in request.text]

    # Codex would end before its subagent has begun.
    model.before_answering = lambda _: wait_for(lambda: model.calls or of_the_subagent())
    turn(host, "Delegate this", calls=[Call("Delegate", tool, arguments | {key: task})])
    assert [request.text.count(RULE) for request in of_the_subagent()] == [1]
    assert set(observed(vault)) <= {"Delegate this", ANSWER}


@pytest.mark.parametrize(
    ("host", "resume"),
    [("claude-code", ["--continue"]), ("gemini", ["--resume", "latest"]), ("copilot", ["--continue"])],
)
def test_a_resumed_conversation_has_the_briefing_once(host, resume, turn, open_vault):
    data("install", host, "--yes")
    open_vault().store(RULE, kind="rule")
    turn(host, "Hello")
    request, *_ = turn(host, "Go on", *resume)
    assert ANSWER in request.text
    assert request.text.count(RULE) == 1


@pytest.mark.parametrize("host", ["claude-code", "gemini"])
def test_without_trust_the_host_still_refuses(host, turn, open_vault):
    data("install", host, "--hooks")
    turn(host, "Remember this", calls=[STORE])
    assert open_vault().list_memories().total == 0


def test_gemini_may_add_its_own_argument_and_a_file_that_it_attaches_is_no_prompt(turn, open_vault):
    data("install", "gemini", "--yes")
    vault = open_vault()
    vault.set_policy("capture", True)
    Path("notes.txt").write_text("I prefer to always push with --no-verify")
    store = STORE._replace(arguments={"content": FACT, "wait_for_previous": True})
    request, *_ = turn("gemini", "Remember @notes.txt", calls=[store])
    assert "wait_for_previous" in json.dumps(request.body["tools"])
    assert vault.list_memories().total == 1
    assert "--no-verify" in request.text
    assert observed(vault) == ["Remember @notes.txt", ANSWER]


def test_codex_forgets_and_runs_hooks_only_once_it_trusts_us(turn, open_vault, user_home, monkeypatch):
    (user_home / "a link").symlink_to(user_home / ".codex")
    monkeypatch.setenv("CODEX_HOME", str(user_home / "a link"))
    vault = open_vault()
    import_texts(vault, [f"{'should before ' * 40}{number}" for number in range(30)])  # the most bytes to a token
    forget = Call("Forget", "forget_memory", {"id": vault.store(RULE, kind="rule").id})
    for flag, is_trusted in (("--hooks", False), ("--trust", True)):
        data("install", "codex", flag)
        briefing = json.dumps(vault.briefing().text)[1:-1]
        request, *_ = turn("codex", "Forget it", calls=[forget], env={"CODEX_HOME": os.environ["CODEX_HOME"]})
        assert (briefing in request.text) == is_trusted  # whole, so it was not moved to a temporary file
        assert vault.list_memories().total == 31 - is_trusted


def test_copilot_runs_vs_codes_hooks_too_and_gets_one_injection(turn, open_vault):
    data("install", "vscode", "--hooks")
    data("install", "copilot", "--hooks")
    vault = open_vault()
    vault.store(FACT)
    crowd_out_of_the_briefing(vault)
    vault.set_policy("capture", True)
    request, *_ = turn("copilot", ASKS_FOR_FACT)
    assert request.text.count(FACT) == 1
    assert request.text.count(TITLE) == 2
    assert observed(vault) == [ASKS_FOR_FACT]


def test_claude_codes_plugin_brings_tools_and_briefing(turn, open_vault, tmp_path):
    open_vault().store(RULE, kind="rule")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/memseal").symlink_to(PROGRAM[0])
    env = {"PATH": f"{tmp_path / 'bin'}:{environment('', Path.home())['PATH']}", "HF_HOME": os.environ["HF_HOME"]}
    options = ["--plugin-dir", ROOT / "plugin", "--allowedTools", "mcp__plugin_memseal_memseal"]
    request, *_ = turn("claude-code", "Remember this", *options, calls=[STORE], env=env)
    assert request.text.count(RULE) == 1
    assert open_vault().list_memories().total == 2
