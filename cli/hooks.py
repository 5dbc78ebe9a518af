"""`memseal hook`. It bypasses typer, which is slow to import and whose usage status would block the user's prompt."""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from vault.base.settings import Settings
from vault.base.vocabulary import HOOK_EVENTS
from vault.contact import calling
from vault.contact.channel import ENDED, SILENT_SECONDS, Channel, Frame

from .options import Options

DEADLINE_SECONDS = 6
_MAX_INPUT = 8 << 20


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
    settings = Settings.from_environment(options.home, options.project)
    if payload.get("cwd") and not os.environ.get("CLAUDE_PROJECT_DIR"):
        settings = settings._replace(directory=Path(payload["cwd"]))
    if event not in HOOK_EVENTS or not settings.home.exists():
        return
    reached = calling.as_client(settings, "hook", event=event).wait() if settings.uses_resident else None
    if not reached:
        _work_alone(settings, event, payload, capture=True)
    elif not _leave_to_resident(reached.channel, payload):
        _work_alone(settings, event, payload, capture=False)  # the resident may have captured it already


def _leave_to_resident(channel: Channel, payload: dict[str, Any]) -> bool:
    """Returns whether it gave the hook's output, or found that there is none."""
    has_output = False
    with suppress(*ENDED):
        channel.send_json(Frame.LINE, payload)
        while (received := channel.receive(SILENT_SECONDS))[0] is not Frame.BYE:
            if received[0] is Frame.LINE:
                _say(received[1])
                has_output = True
        return True
    return has_output


def _work_alone(settings: Settings, event: str, payload: dict[str, Any], *, capture: bool) -> None:
    import subprocess

    from vault.base import patience
    from vault.internal import InternalVault
    from vault.server import hook_events

    vault = InternalVault(settings, "hook", patience.HOOK)  # never closed, since closing waits for other writers
    if hook_events.respond(vault, event, payload, _say, capture=capture):
        nowhere = subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", "vault_cli", "distill", "--home", str(settings.home)]
        subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)


def _say(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
