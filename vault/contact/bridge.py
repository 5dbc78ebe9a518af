"""A `serve` that only passes lines between its host and the resident, and hides it from the host if that one fails.

It keeps the host's handshake, and each request until its answer has come. When a link ends, both go to the next one:
another resident or, where there is none to be had, a server of its own. A write is never sent twice.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from vault.base import long_lines
from vault.contact.calling import Attempt
from vault.contact.channel import SILENT_SECONDS
from vault.contact.links import Link, LinkOwner, Message, OwnServerLink, ResidentLink

# Silence is counted in checks and not by the clock, which also runs while this process is suspended.
_SILENT_CHECKS = 6
_CHECK_SECONDS = SILENT_SECONDS / (_SILENT_CHECKS + 1)
_LOSSES_BEFORE_GOING_ALONE = 3  # of one request, which may be what brings each resident down
_RETRY_SECONDS = 3.0  # after no resident could be started, as in the middle of an upgrade
_REPLAYED_ID = "memseal: the handshake again"
_INTERNAL_ERROR = -32603
_IN_DOUBT = (
    "memseal's server was interrupted during this call, which may or may not have been carried out.\n"
    "help: look at what is stored, such as with list_memories, and call again only if the change is missing"
)
_UNANSWERED = "memseal's server ended each time that it was given this request.\nhelp: run `memseal doctor`"


class Bridge:
    def __init__(self, first: Attempt, attempt_again: Callable[[], Attempt], own_server: Sequence[str]) -> None:
        self._attempt_again, self._own_server = attempt_again, own_server
        self._attempt: Attempt | None = first  # one whose result has not been used yet
        self._link: Link | None = None
        self._as_owner = LinkOwner(self._from_link, self._on_end, set())
        self._unanswered: dict[int | str, Message] = {}
        self._handshake: list[Message] = []
        self._has_input_ended = False
        self._lock, self._writing = threading.Lock(), threading.Lock()
        self._is_waiting = threading.Event()

    def run(self) -> NoReturn:
        """Until the host closes the input and has its last answers."""
        if self._attempt and self._attempt.reached:
            self._choose_link()
        threading.Thread(target=self._read_host, daemon=True).start()
        while True:
            self._is_waiting.wait()
            time.sleep(_CHECK_SECONDS)
            with self._lock:
                if not (self._unanswered or self._has_input_ended):
                    self._is_waiting.clear()
                elif self._link and self._link.silent_checks() >= _SILENT_CHECKS:
                    self._give_up(self._link)

    def _give_up(self, link: Link) -> None:
        link.abandon()
        if isinstance(link, ResidentLink) and any(map(link.may_have_applied, self._unanswered.values())):
            # It may hold the vault's lock and, if it woke, would finish an old write on top of newer ones.
            link.address.kill()
        self._replace(link, go_alone=True)

    def _read_host(self) -> None:
        try:
            while line := long_lines.read_line(sys.stdin.buffer):
                self._from_host(line)
        finally:
            with self._lock:
                self._has_input_ended = True
                self._is_waiting.set()
                self._pass_on_the_end()

    def _from_host(self, line: bytes) -> None:
        fields = _parsed(line)
        params = fields["params"] if isinstance(fields.get("params"), dict) else {}
        message = Message(line, str(params.get("name")) if fields.get("method") == "tools/call" else None)
        with self._lock:
            self._choose_link()
            if "method" in fields and (id := _usable(fields.get("id"))) is not None:
                self._unanswered[id] = message
                self._is_waiting.set()
            elif fields.get("method") == "notifications/cancelled":
                self._unanswered.pop(_usable(params.get("requestId")), None)  # type: ignore[arg-type]
            if self._link:
                self._link.send(message)

    def _from_link(self, link: Link, line: bytes) -> None:
        fields = _parsed(line)
        id = None if "method" in fields else _usable(fields.get("id"))
        with self._lock:
            if link is not self._link or id == _REPLAYED_ID:
                return
            request = None if id is None else self._unanswered.pop(id, None)
            if request and request.tool is None and "result" in fields:
                self._keep_if_handshake(request)
        self._to_host(line)

    def _keep_if_handshake(self, request: Message) -> None:
        """Newer revisions have none: each of their requests says all that it would."""
        if (fields := _parsed(request.line)).get("method") == "initialize":
            again = {**fields, "id": _REPLAYED_ID}, {"jsonrpc": "2.0", "method": "notifications/initialized"}
            self._handshake = [Message(_as_line(each)) for each in again]

    def _choose_link(self) -> None:
        """Call with the lock. One that works alone goes back as soon as a resident has answered and nothing waits."""
        if isinstance(self._link, ResidentLink) or (self._link and self._unanswered):
            return
        attempt = self._attempt
        if attempt is None or (attempt.has_failed and time.monotonic() > attempt.begun + _RETRY_SECONDS):
            attempt = self._attempt = self._attempt_again()
            attempt.wait()
        if attempt.reached:
            if self._link:
                self._link.abandon()
            self._attempt = None
            self._use(ResidentLink(attempt.reached, self._as_owner))
        elif self._link is None:
            self._go_alone()

    def _go_alone(self) -> None:
        try:
            self._use(OwnServerLink(self._own_server, self._as_owner))
        except OSError:
            print("memseal cannot start its server.\nhelp: if it was moved, run `memseal install`", file=sys.stderr)
            os._exit(1)

    def _use(self, link: Link) -> None:
        self._link = link
        for message in (*self._handshake, *self._unanswered.values()):
            link.send(message)

    def _on_end(self, link: Link) -> None:
        with self._lock:
            if link is self._link:
                self._replace(link, go_alone=False)

    def _replace(self, link: Link, *, go_alone: bool) -> None:
        """Call with the lock. With nothing unanswered, the next link is left to the host's next line."""
        link.abandon()
        self._link = None
        for id, message in list(self._unanswered.items()):
            message.losses += 1
            if link.may_have_applied(message) or message.losses > _LOSSES_BEFORE_GOING_ALONE:
                del self._unanswered[id]
                self._to_host(_failure(id, message, _IN_DOUBT if link.may_have_applied(message) else _UNANSWERED))
            go_alone |= message.losses == _LOSSES_BEFORE_GOING_ALONE
        if self._unanswered or not self._has_input_ended:
            if go_alone:
                self._attempt = self._attempt or self._attempt_again()
                self._go_alone()
            elif self._unanswered:
                self._choose_link()
        if self._has_input_ended:
            self._pass_on_the_end()

    def _pass_on_the_end(self) -> None:
        if self._link:
            self._link.end_input()
            return
        with self._writing:
            os._exit(0)

    def _to_host(self, line: bytes) -> None:
        with self._writing:
            try:
                sys.stdout.buffer.write(line)
                sys.stdout.buffer.flush()
            except OSError:  # the host is gone
                os._exit(0)


def _parsed(line: bytes) -> dict[str, Any]:
    """What is wrong with a line is for the server to say."""
    try:
        fields = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _usable(id: object) -> int | str | None:
    """As the server gives it back."""
    if isinstance(id, str):
        return id.encode(errors="replace").decode()
    return id if isinstance(id, int) and not isinstance(id, bool) else None


def _as_line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _failure(id: int | str, request: Message, text: str) -> bytes:
    if request.tool is None:
        return _as_line({"jsonrpc": "2.0", "id": id, "error": {"code": _INTERNAL_ERROR, "message": text}})
    # Newer revisions need `resultType`, and older ones allow it.
    result = {"content": [{"type": "text", "text": text}], "isError": True, "resultType": "complete"}
    return _as_line({"jsonrpc": "2.0", "id": id, "result": result})
