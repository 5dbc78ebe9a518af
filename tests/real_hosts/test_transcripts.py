"""The transcripts that the real hosts write, with memseal's hooks installed."""

import time
from pathlib import Path

import pytest
from scripted_model import ANSWER, Call
from support import data, filler, wait_for

from vault.base.settings import Settings
from vault.conversations import sources
from vault.memories.wording import TITLE
from vault.operations import injected

RULE, FACT = "Never deploy on a Friday", "The staging Postgres listens on port 5433"
FIRST, SECOND = "Which port is the staging database on?", "Why does the walrus test fail?"
COMMAND, OUTPUT = "echo tool-$((6*7))-output", "tool-42-output"
PATCH = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {}\n+written\n*** End Patch\nEOF"
ALLOWING = {
    "claude-code": ["--allowedTools", "Bash,Write"],
    "codex": ["--sandbox", "workspace-write"],
    "gemini": ["--yolo"],
    "opencode": [],
}
RESUMING = {"claude-code": ["--continue"], "gemini": ["--resume", "latest"], "opencode": ["--continue"]}


def run_and_write(host, file):
    calls = {
        "claude-code": [("Bash", {"command": COMMAND}), ("Write", {"file_path": file, "content": "written"})],
        "codex": [("exec_command", {"cmd": COMMAND}), ("exec_command", {"cmd": PATCH.format(file)})],
        "gemini": [
            ("run_shell_command", {"command": COMMAND}),
            ("write_file", {"file_path": file, "content": "written"}),
        ],
        "opencode": [
            ("bash", {"command": COMMAND, "description": "Echo"}),
            ("write", {"filePath": file, "content": "written"}),
        ],
    }
    return [Call(FIRST, *call) for call in calls[host]]


@pytest.mark.parametrize("host", ALLOWING)
def test_only_what_was_said_and_done_is_read_and_it_is_searchable_with_no_command(host, turn, open_vault):
    data("install", host, "--yes")
    vault = open_vault(clock=time.time)
    vault.store(RULE, kind="rule")
    vault.store(FACT)
    for text in filler(40):  # the fact then comes with the prompt, and not in the briefing
        vault.pin(vault.store(text).id)
    file, began = Path("notes.txt").absolute(), time.time() * 1000

    prompt = f"{FIRST} <private>I live in Zanzibar.</private>"
    *_, last = turn(host, prompt, *ALLOWING[host], calls=run_and_write(host, str(file)))
    assert [text for text in (TITLE, RULE, FACT, OUTPUT) if text not in last.text] == []
    assert file.read_text().strip() == "written"
    [transcript] = sources.of_hosts(Settings.from_environment())
    assert list(sources.at([transcript.path])) == [transcript]
    [first] = sources.read(transcript)
    assert (first.host, first.folder, first.is_finished) == (host, str(Path.cwd()), True)
    assert (first.user, first.assistant) == (FIRST, f"$ {COMMAND}\nchanged: {file}\n{ANSWER}")
    assert injected.so_far(vault._context, first.conversation).has_briefing  # so its hooks gave the same id
    assert began < first.created < time.time() * 1000
    assert vault.import_conversations()["turns"] == 1

    vault.set_policy("keep_conversations", True)
    if host == "codex":
        turn(host, "resume", "--last", SECOND)
    else:
        turn(host, SECOND, *RESUMING[host])
    wait_for(lambda: SECOND in [each.user for each in vault.search_conversations("walrus").turns])
    [transcript] = sources.of_hosts(Settings.from_environment())
    again, second = sources.read(transcript, first.bookmark)
    assert (again.key, again.assistant) == (first.key, first.assistant)
    assert (second.user, second.assistant, second.conversation) == (SECOND, ANSWER, first.conversation)
    found, *_ = vault.search_conversations("walrus").turns
    whole = vault.read_conversation(found.conversation).turns
    assert [(each.user, each.assistant) for each in whole] == [(FIRST, first.assistant), (SECOND, ANSWER)]
    assert vault.import_conversations()["turns"] == 0
