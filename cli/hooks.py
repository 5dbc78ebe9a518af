"""`memseal hook`. It bypasses typer, which is slow to import and whose usage status would block the user's prompt."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from .options import Options

EVENTS = {
    "session-start": "SessionStart",
    "user-prompt": "UserPromptSubmit",
    "stop": "Stop",
    "pre-compact": "PreCompact",
}
DEADLINE_SECONDS = 6
_MAX_INPUT = 8 << 20
_MAX_CONTEXT = 10_000


def run(options: Options) -> NoReturn:
    """Exits 0 whatever happens. A write that the deadline cuts short is rolled back like any other."""

    def attempt() -> None:
        with suppress(Exception):
            _respond(options)

    worker = threading.Thread(target=attempt, daemon=True)
    worker.start()
    with suppress(KeyboardInterrupt):
        worker.join(DEADLINE_SECONDS)
    os._exit(0)


def _respond(options: Options) -> None:
    _, event, *more = options.rest
    for flag, setting in zip(more[::2], more[1::2], strict=True):  # a hook's entry has no `env` of its own
        name, _, value = setting.partition("=")
        if flag == "--env" and name.startswith(("MEMSEAL_", "SOVSEAL_", "HF_")):
            os.environ[name] = value
    payload: dict[str, Any] = json.loads(sys.stdin.read(_MAX_INPUT).removeprefix("\ufeff").strip() or "{}")

    from vault.base import patience
    from vault.base.settings import Settings
    from vault.internal import InternalVault

    settings = Settings.from_environment(options.home, options.project)
    if payload.get("cwd") and not os.environ.get("CLAUDE_PROJECT_DIR"):
        settings = replace(settings, directory=Path(payload["cwd"]))
    # Never closed, since closing waits for other writers.
    vault = InternalVault(settings, "hook", patience.HOOK).as_agent("claude-code")
    conversation = str(payload.get("session_id") or "")
    if event == "session-start":
        is_emptied = payload.get("source") in ("compact", "clear")
        _inject(event, vault.text_for_session_start(conversation, is_emptied=is_emptied))
    elif event == "user-prompt":
        _inject(event, vault.text_for_prompt(payload["prompt"], conversation))
        vault.capture(payload["prompt"], reply=False)
    elif event == "stop":
        vault.capture(payload["last_assistant_message"], reply=True)
    elif event == "pre-compact":
        if vault.is_capturing():
            nowhere = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", "vault_cli", "distill", "--home", str(settings.home)]
            subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
        vault.start_conversation_anew(conversation)


def _inject(event: str, text: str) -> None:
    if len(text) > _MAX_CONTEXT:
        text = text[:_MAX_CONTEXT].rpartition("\n")[0]
    if text:
        print(
            json.dumps({"hookSpecificOutput": {"hookEventName": EVENTS[event], "additionalContext": text}}), flush=True
        )
