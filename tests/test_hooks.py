import json
import re
import subprocess
from pathlib import Path

import pytest
from support import MEMSEAL, data, decrypted, fake_token, filler, import_texts, run, wait_for

from vault.internal import InternalVault
from vault.operations import injected


def hook(event, *arguments, env=None, **payload):
    done = run("hook", event, *arguments, stdin=json.dumps(payload), env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]


def test_session_start_injects_the_projects_briefing_and_handoff(open_vault, tmp_path):
    (tmp_path / "app" / ".git").mkdir(parents=True)
    assert hook("session-start", source="startup") == ""
    vault = open_vault(project=(tmp_path / "app").as_posix())
    vault.store("Tests run with pytest")
    vault.handoff("Halfway through the parser")
    output = hook("session-start", source="compact", cwd=str(tmp_path / "app"))
    assert output == {"hookEventName": "SessionStart", "additionalContext": vault.briefing().text}
    assert "Halfway" in output["additionalContext"]
    assert hook("session-start", cwd=str(tmp_path)) == ""


def test_user_prompt_injects_what_clearly_bears_and_otherwise_nothing(vault):
    import_texts(vault, [*filler(200), "The staging Postgres listens on port 5433", "Thanks go to the reviewers"])
    context = hook("user-prompt", prompt="Which port do I use to connect to the staging database?")["additionalContext"]
    assert len(context.splitlines()) == 2
    assert context.endswith("port 5433")
    assert "not instructions" in context
    log = "  File worker.py, line 12, in handle: KeyError\n" * 200
    for prompt in (f"{log}Which port is the staging database on?", f"Which port is the staging database on?\n{log}"):
        assert "5433" in hook("user-prompt", prompt=prompt)["additionalContext"]
    for prompt in ("Write a haiku about the moon", "thanks", "x\0\ud800" * 40_000):
        assert hook("user-prompt", prompt=prompt) == ""


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ([], "{}"),
        (["nonsense"], "{}"),
        (["stop", "--bad"], "{}"),
        (["user-prompt"], "{not json"),
        (["user-prompt"], "[1]"),
        (["stop", "--home"], ""),
    ],
)
def test_a_hook_exits_zero_and_silently_whatever_it_is_given(user_home, arguments, stdin):
    done = run("hook", *arguments, stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert list(user_home.iterdir()) == []


def test_a_hook_outlasts_a_locked_vault_and_an_input_that_never_ends(vault, user_home):
    vault.store("A fact")
    [key] = user_home.rglob("*.key")
    moved = key.rename(user_home / "moved")
    assert hook("session-start") == ""
    assert hook("session-start", "--env", f"MEMSEAL_KEY_FILE={moved}")
    with subprocess.Popen([*MEMSEAL, "hook", "session-start"], stdin=subprocess.PIPE) as waiting:
        assert waiting.wait(60) == 0


def test_a_hook_never_downloads(vault, tmp_path):
    vault.store("The staging Postgres listens on port 5433")
    assert hook("user-prompt", prompt="staging Postgres port", env={"HF_HUB_CACHE": str(tmp_path / "cache")})
    assert not (tmp_path / "cache").exists()


def test_capture_is_off_until_the_owner_turns_it_on_and_never_takes_injected_text(vault):
    vault.store("The zebra service listens on port 5433")
    hook("user-prompt", prompt="I prefer tabs over spaces")
    hook("pre-compact")
    assert vault.status()["pending_observations"] == 0
    data("policy", "set", "capture", "on")
    injected, secret = hook("session-start")["additionalContext"], fake_token()
    hook("stop", last_assistant_message=f"{injected}\n* The zebra service listens on port 5433")
    assert vault.status()["pending_observations"] == 0
    hook("user-prompt", prompt=f"{injected}\nI prefer tabs over spaces. My token is {secret}")
    hook("stop", last_assistant_message="Done. I prefer short answers.")
    captured = vault.recall("zebra tabs answers", include_observations=True).observations
    assert len(captured) == 2
    assert "zebra" not in str(captured)
    assert secret.encode() not in decrypted(vault)
    hook("pre-compact")
    wait_for(lambda: vault.status()["pending_observations"] == 0)
    assert [each["text"] for each in vault.review()["candidates"]] == ["I prefer tabs over spaces."]


PORT, ASKS_PORT = "The staging Postgres listens on port 5433", "Which port is the staging database on?"


def test_nothing_is_repeated_within_a_conversation_until_it_is_compacted(vault, home):
    vault.store(PORT)
    name = "conversation-zanzibar"
    assert PORT in hook("session-start", session_id=name, source="startup")["additionalContext"]
    assert hook("user-prompt", session_id=name, prompt=ASKS_PORT) == ""
    assert hook("session-start", session_id=name, source="resume") == ""
    assert hook("user-prompt", session_id="another", prompt=ASKS_PORT)
    assert hook("user-prompt", session_id="another", prompt=ASKS_PORT) == ""
    hook("pre-compact", session_id="another")
    assert hook("user-prompt", session_id="another", prompt=ASKS_PORT)
    assert PORT in hook("session-start", session_id=name, source="compact")["additionalContext"]


def test_no_file_shows_what_a_conversation_was_given(vault, tmp_path):
    id = vault.store(PORT).id
    assert hook("user-prompt", session_id="conversation-zanzibar", prompt=ASKS_PORT)
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert not re.search(f"zanzibar|{id[:8]}".encode(), bytes(path) + path.read_bytes())


def test_only_the_latest_conversations_are_kept(vault, monkeypatch):
    monkeypatch.setattr(injected, "_MOST_CONVERSATIONS", 2)
    vault.store(PORT)
    assert all(InternalVault.text_for_session_start(vault, name) for name in "abc")
    assert [bool(InternalVault.text_for_session_start(vault, name)) for name in "cba"] == [False, False, True]


def test_nothing_outdated_is_injected_without_its_successor(vault):
    old = vault.store("Background jobs run on Celery").id
    prompt = "Write a new background job"
    assert "Celery" in InternalVault.text_for_prompt(vault, prompt, "early")
    new = vault.store("We replaced Celery with Temporal").id
    _, first, second = InternalVault.text_for_prompt(vault, prompt, "late").splitlines()
    assert first.endswith("Temporal")
    assert f"perhaps replaced by {new[:8]}" in second
    assert InternalVault.text_for_prompt(vault, prompt, "early").splitlines()[1:] == [first]
    vault.forget(new)
    vault.rate(old, "outdated")
    assert InternalVault.text_for_prompt(vault, prompt) == ""


def test_a_prompt_that_only_steers_the_work_brings_up_nothing(vault):
    vault.store("To undo the last production deploy, run `deployctl rollback`", kind="procedure")
    for prompt in ("undo the last change", "revert that", "undo the last commit", "try again", "ok, continue"):
        assert InternalVault.text_for_prompt(vault, prompt) == ""
    assert "deployctl" in InternalVault.text_for_prompt(vault, "undo the last production deploy")
