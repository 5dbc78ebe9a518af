"""`memseal hook` in each host's dialect, and for a host that runs two sets of hooks."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MEMSEAL, import_texts, posix_only, run, store_of

from vault.internal import InternalVault
from vault.memories import wording
from vault.operations import injected, injection
from vault_cli import hook_dialects

PORT, ASKS_PORT = "The staging Postgres listens on port 5433", "Which port is the staging database on?"
VS_CODES_TRANSCRIPT = "/u/workspaceStorage/1/GitHub.copilot-chat/transcripts/1.jsonl"


def hook(event, host, env=None, **payload):
    done = run("hook", event, *(["--host", host] if host else []), stdin=json.dumps(payload), env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "null")


def nested(event):
    return lambda text: {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def test_each_host_is_understood_and_answered_in_its_own_words(open_vault, tmp_path):
    (tmp_path / "app/.git").mkdir(parents=True)
    app = (tmp_path / "app").as_posix()
    vault = open_vault(project=app)
    answer = f"{wording.TITLE}\n{wording.memory_line(vault.explain(vault.store(PORT).id).memory)}"
    for host, id_key, place, at_start, at_prompt in (
        ("codex", "session_id", {"cwd": app}, nested("SessionStart"), nested("UserPromptSubmit")),
        ("gemini", "session_id", {"cwd": app}, nested("SessionStart"), nested("BeforeAgent")),
        ("cursor", "conversation_id", {"workspace_roots": [app]}, *[lambda text: {"additional_context": text}] * 2),
        ("vscode", "sessionId", {"cwd": app}, nested("SessionStart"), lambda _: None),
        ("copilot", "sessionId", {"cwd": app}, *[lambda text: {"additionalContext": text}] * 2),
    ):
        assert hook("session-start", host, **place, **{id_key: host}) == at_start(vault.briefing().text)
        assert hook("user-prompt", host, **place, **{id_key: host}, prompt=ASKS_PORT) is None
        assert hook("user-prompt", host, **place, **{id_key: f"{host} 2"}, prompt=ASKS_PORT) == at_prompt(answer)
    assert hook("session-start", "emacs", cwd=app) is None


def test_a_reply_is_found_under_each_hosts_key(vault):
    vault.set_policy("capture", True)
    hook("stop", "gemini", prompt="The prompt", prompt_response="The first reply")
    hook("stop", "cursor", text="The second reply")
    found = vault.recall("reply prompt", include_observations=True).observations
    assert sorted(each["text"] for each in found) == ["The first reply", "The second reply"]


@pytest.mark.parametrize(
    ("named", "payload", "real"),
    [
        (
            "claude-code",
            {"session_id": "1", "transcript_path": "/u/.claude/projects/-copilot-chat/1.jsonl"},
            "claude-code",
        ),
        ("claude-code", {"conversation_id": "1", "cursor_version": "3"}, "cursor"),
        ("claude-code", {"sessionId": "1", "hookEventName": "Stop"}, "vscode"),
        ("claude-code", {"session_id": "1", "transcript_path": VS_CODES_TRANSCRIPT}, "vscode"),
        ("copilot", {"session_id": "1", "transcript_path": VS_CODES_TRANSCRIPT}, "vscode"),
        ("copilot", {"sessionId": "1"}, "copilot"),
    ],
)
def test_a_host_that_runs_anothers_hook_is_known_for_itself(named, payload, real):
    assert hook_dialects.real_host(named, payload) == real


def test_cursors_spelling_of_a_drive_is_understood():
    assert hook_dialects.folder("cursor", {"workspace_roots": ["/c:/work/app"]}).as_posix() == "c:/work/app"


def test_a_host_that_runs_two_sets_of_hooks_at_once_is_answered_and_heard_once_under_its_own_name(vault):
    vault.store(PORT)
    vault.set_policy("capture", True)
    vault.set_policy("auto_promote", True)
    for conversation, (event, prompt) in enumerate(
        [("session-start", ""), ("user-prompt", ASKS_PORT), ("user-prompt", "I prefer tabs over spaces")], 1
    ):
        payload = {"conversation_id": conversation, "cursor_version": "3", "prompt": prompt}
        with ThreadPoolExecutor() as pool:
            calls = [pool.submit(hook, event, host, **payload) for host in (None, "cursor")]
        assert sum(PORT in str(call.result()) for call in calls) == ("tabs" not in prompt)
    assert vault.status()["pending_observations"] == 2
    assert vault.distill()["promoted"] == 1
    assert vault.explain(vault.recall("tabs").memories[0].id).chain[0].source == "cursor"


def test_of_two_hooks_that_both_found_nothing_given_only_one_may_give_it(vault):
    vault.store(PORT)
    context = vault._context
    assert [injected.claim_briefing(context, "a", ["1"], is_emptied=False) for _ in range(2)] == [True, False]
    assert [injected.claim_memories(context, "a", ["2"]) for _ in range(2)] == [True, False]


def test_the_same_words_are_heard_again_after_a_while(vault, clock):
    vault.set_policy("capture", True)
    for days, count in ((0, 1), (0, 1), (0.001, 2)):
        clock.advance(days)
        InternalVault.capture(vault, "I prefer tabs over spaces", reply=False)
        assert vault.status()["pending_observations"] == count


def test_a_briefing_still_comes_where_the_first_prompts_hook_runs_before_it(vault):
    vault.store(PORT)
    assert InternalVault.text_for_prompt(vault, ASKS_PORT, "a")
    assert InternalVault.text_for_session_start(vault, "a")


def test_a_host_that_drops_the_briefing_gets_it_again_once(vault):
    vault.store(PORT)
    for host, is_dropped in (("codex", False), ("gemini", True), ("copilot", True)):
        assert hook("session-start", host, session_id=host)
        assert bool(hook("session-start", host, session_id=host, source="resume")) == is_dropped
    assert not hook("session-start", "vscode", {"COPILOT_PROJECT_DIR": "."}, session_id="copilot", source="resume")
    hook("pre-compact", "copilot", session_id="copilot")
    assert hook("user-prompt", "copilot", session_id="copilot", prompt="ok") == {
        "additionalContext": vault.briefing().text
    }
    assert not hook("user-prompt", "copilot", session_id="copilot", prompt=ASKS_PORT)


def test_a_conversation_that_an_older_release_has_briefed_is_not_briefed_again(vault):
    id = vault.store(PORT).id
    with store_of(vault).writing() as tx:
        tx.local.put("injected", injected._key("a"), {"ids": [id]})
    assert InternalVault.text_for_session_start(vault, "a") == ""


def test_each_subagent_is_briefed_and_its_task_is_no_prompt(vault):
    vault.store(PORT)
    vault.set_policy("capture", True)
    assert hook("session-start", None, session_id="1")
    for subagent in "ab":
        output = hook("subagent-start", None, session_id="1", agent_id=subagent)
        assert output == nested("SubagentStart")(vault.briefing().text)
    assert hook("user-prompt", "codex", session_id="2", agent_id="c", prompt=ASKS_PORT) is None
    assert hook("user-prompt", "copilot", sessionId="d", agentId="d", prompt=ASKS_PORT) is None
    assert vault.status()["pending_observations"] == 0


def test_what_is_injected_stays_under_the_size_that_hosts_write_to_a_file(vault, monkeypatch):
    import_texts(vault, [f"{'should before ' * 40}{number}" for number in range(30)])
    whole = InternalVault.text_for_session_start(vault)
    assert whole == vault.briefing().text
    assert 5_000 < len(whole.encode()) < 10_000
    vault.pin(vault.store("倉" * 100).id)
    monkeypatch.setattr(injection, "_MOST_BYTES", 600)
    cut = InternalVault.text_for_session_start(vault)
    assert len(cut.encode()) <= 600
    assert vault.briefing().text.startswith(f"{cut}\n")
    assert "倉" in cut


@posix_only
def test_the_user_is_told_when_a_waiting_keychain_costs_the_briefing(keychain):
    assert run("store", PORT).returncode == 0
    with keychain.hanging(), ThreadPoolExecutor() as pool:
        at_start = pool.submit(hook, "session-start", None)
        assert hook("user-prompt", None, prompt=ASKS_PORT) is None
    assert at_start.result().keys() == {"systemMessage"}
    assert "password" in at_start.result()["systemMessage"]
    assert PORT in str(hook("session-start", None))


def test_the_user_is_told_when_the_deadline_costs_the_briefing(vault):
    vault.store(PORT)
    stuck = "import time, vault_cli.hooks as h; h.DEADLINE_SECONDS = 1; h._Hook._respond = lambda *_: time.sleep(60); "
    command = [sys.executable, "-c", f"{stuck}from vault_cli.main import main; main()", "hook", "session-start"]
    assert "memseal doctor" in json.loads(subprocess.check_output(command, input=b"{}"))["systemMessage"]


def test_a_hook_whose_arguments_a_host_drops_blocks_no_prompt():
    assert subprocess.run(MEMSEAL, input=b'{"prompt": "Hello"}', capture_output=True).returncode == 0
