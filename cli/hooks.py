"""`memseal hook`. It bypasses typer, which is slow to import and whose usage status would block the user's prompt."""

import json
import os
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from vault.base.hook_call import HookAnswer, HookCall
from vault.base.settings import Settings
from vault.contact import calling
from vault.contact.channel import ENDED, SILENT_SECONDS, Channel, Frame

from . import hook_dialects
from .hook_table import DEFAULT_HOST, HOOKS
from .options import Options

DEADLINE_SECONDS = 6
_MAX_INPUT = 8 << 20
_NO_BRIEFING = (
    f"memseal did not answer in {DEADLINE_SECONDS} s, so this conversation has no briefing.\n"
    "help: if your keychain is asking for a password, give it; otherwise run `memseal doctor`"
)


def run(options: Options) -> NoReturn:
    """Exits 0 whatever happens. A write that the deadline cuts short is rolled back like any other."""
    hook = _Hook(options)
    worker = threading.Thread(target=hook.attempt, daemon=True)
    worker.start()
    with suppress(KeyboardInterrupt, OSError):
        worker.join(DEADLINE_SECONDS)
        if worker.is_alive():
            hook.give_up()
    os._exit(0)


class _Hook:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._event, self._host = "", DEFAULT_HOST
        self._owes_briefing = self._has_spoken = False
        self._speaking = threading.Lock()

    def attempt(self) -> None:
        with suppress(Exception):
            self._read_arguments()
            payload = json.loads(sys.stdin.read(_MAX_INPUT).removeprefix("\ufeff").strip() or "{}")
            named, self._host = self._host, hook_dialects.real_host(self._host, payload)
            settings = Settings.from_environment(self._options.home, self._options.project)
            settings = settings._replace(directory=hook_dialects.folder(self._host, payload) or settings.directory)
            if self._event in HOOKS[self._host].events and settings.home.exists():
                self._owes_briefing = self._event == "session-start"
                call = hook_dialects.read(self._host, self._event, payload, is_borrowed=named != self._host)
                self._respond(settings, call)

    def give_up(self) -> None:
        if self._owes_briefing:
            self._say(HookAnswer(_NO_BRIEFING, is_for_user=True))

    def _read_arguments(self) -> None:
        remaining = iter(self._options.rest[1:])
        for argument in remaining:
            flag, equals, value = argument.partition("=")
            if not flag.startswith("--"):
                self._event = argument
                continue
            value = value if equals else next(remaining)
            name, _, setting = value.partition("=")
            if flag == "--host":
                self._host = value.lower()
            elif flag == "--env" and name.startswith(("MEMSEAL_", "SOVSEAL_", "HF_")):
                os.environ[name] = setting  # a hook's entry has no `env` of its own

    def _respond(self, settings: Settings, call: HookCall) -> None:
        reached = calling.as_client(settings, "hook", event=self._event).wait() if settings.uses_resident else None
        if not reached:
            self._work_alone(settings, call, capture=True)
        elif not self._leave_to_resident(reached.channel, call):
            self._work_alone(settings, call, capture=False)  # the resident may have captured it already

    def _leave_to_resident(self, channel: Channel, call: HookCall) -> bool:
        """Returns whether it gave the hook's output, or found that there is none."""
        with suppress(*ENDED):
            channel.send_json(Frame.LINE, call._asdict())
            while (received := channel.receive(SILENT_SECONDS))[0] is not Frame.BYE:
                if received[0] is Frame.LINE:
                    self._say(HookAnswer(**json.loads(received[1])))
            return True
        return self._has_spoken

    def _work_alone(self, settings: Settings, call: HookCall, *, capture: bool) -> None:
        import subprocess

        from vault.base import patience
        from vault.internal import InternalVault
        from vault.server import hook_events

        vault = InternalVault(settings, "hook", patience.HOOK)  # never closed, since closing waits for other writers
        should_distil = hook_events.respond(vault, self._event, call, self._say, capture=capture)
        if should_distil or (self._event == "stop" and vault.follow_once()):
            nowhere = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", "vault_cli", "distill", "--home", str(settings.home)]
            subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)

    def _say(self, answer: HookAnswer) -> None:
        """A host takes one JSON object, so the first to be said is the only one."""
        output = hook_dialects.output(self._host, self._event, answer)
        with self._speaking:
            if output and not self._has_spoken:
                self._has_spoken = True
                sys.stdout.buffer.write(json.dumps(output).encode() + b"\n")
                sys.stdout.buffer.flush()
