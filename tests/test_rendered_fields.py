"""No field that is stored can steer a terminal, reorder a line or begin one, wherever it is shown."""

import json
import re
from pathlib import Path

from support import run

STEERING = "\x1b\x07\x08\r\x0b\x0c\x1c\x7f\x85\x9b\u061c\u200e\u200f\u2028\u2029\u202e\u2066"
TEXT = "tea" + "x".join(STEERING) + "\n## Posing"


def test_no_command_shows_a_steering_character_from_any_field(open_vault):
    vault = open_vault(project=TEXT, client=TEXT)
    id = vault.store(TEXT, tags=[TEXT], evidence=TEXT).id
    vault.handoff(TEXT, next_steps=[TEXT], open_questions=[TEXT])
    vault.add_relation(TEXT, TEXT, f"other {TEXT}")
    states = {"a": {"description": TEXT, "next": ["a"]}}
    vault.add_workflow({"name": "flow", "initial": "a", "states": states, "values": {TEXT: TEXT}})
    vault.advance_workflow("flow", note=TEXT)
    Path("notes.jsonl").write_text(json.dumps({"text": f"more {TEXT}"}))
    shown = vault.briefing().text
    for command in (
        ["why", id],
        ["--json", "list"],
        ["graph"],
        ["forget", "--kind", "fact", "--dry-run"],
        ["forget", "--kind", "fact", "--erase", "--dry-run"],
        ["move", id, "--to-project", f"other {TEXT}", "--dry-run"],
        ["workflow", "show"],
        ["import", "--dry-run", "notes.jsonl"],
    ):
        done = run("--project", TEXT, *command)
        assert "Posing" in done.stdout, done.stderr
        shown += done.stdout + done.stderr
    assert set(shown) & set(STEERING) == set()
    assert not re.search("(?m)^## Posing", shown)
