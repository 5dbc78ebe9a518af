"""The two things to which a `serve` can pass its host's lines: the resident, or a server process of its own."""

import json
import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple

from vault.contact.calling import Reached
from vault.contact.channel import ENDED, Frame


class Message:
    """A line from the host."""

    def __init__(self, line: bytes, tool: str | None = None) -> None:
        self.line, self.tool = line, tool  # the tool that it calls, if any
        self.handed_to: Link | None = None
        self.losses = 0  # how many links have ended without answering it


class LinkOwner(NamedTuple):
    on_line: Callable[["Link", bytes], None]
    on_end: Callable[["Link"], None]
    reading_tools: set[str]  # as the latest resident has named them. Any other tool may write


class Link:
    """It reads and writes in threads of its own, so nobody else ever waits on the other side."""

    def __init__(self, owner: LinkOwner) -> None:
        self._owner = owner
        self._outbox: SimpleQueue[Message | Frame | None] = SimpleQueue()
        self._handing_over = threading.Lock()
        self._is_abandoned = False
        self._has_begun_nothing_more = False  # true if the other side has ended without beginning any unanswered line
        for work in (self._write_all, self._read_all):
            threading.Thread(target=work, daemon=True).start()

    def send(self, message: Message) -> None:
        self._outbox.put(message)

    def end_input(self) -> None:
        self._outbox.put(Frame.END)

    def abandon(self) -> None:
        """Nothing more is handed over after this."""
        with self._handing_over:
            self._is_abandoned = True
        self._outbox.put(None)

    def may_have_applied(self, message: Message) -> bool:
        """Whether an unanswered message could take effect twice if it were sent elsewhere."""
        return self._may_write(message) and message.handed_to is self and not self._has_begun_nothing_more

    def silent_checks(self) -> int:
        """Asks for a sign of life, and returns how many such questions in a row have had none."""
        return 0

    def _may_write(self, message: Message) -> bool:
        return message.tool is not None and message.tool not in self._owner.reading_tools

    def _hand_over(self, message: Message) -> bool:
        with self._handing_over:
            if not self._is_abandoned:
                message.handed_to = self
            return not self._is_abandoned

    def _write_all(self) -> None:
        raise NotImplementedError

    def _read_all(self) -> None:
        raise NotImplementedError


class ResidentLink(Link):
    def __init__(self, reached: Reached, owner: LinkOwner) -> None:
        self.address, self._channel, self._pong = reached.address, reached.channel, threading.Event()
        self._silent_checks, self._is_writing_to_host = 0, False
        super().__init__(owner)

    def abandon(self) -> None:
        super().abandon()
        self._channel.hang_up()
        self._pong.set()

    def silent_checks(self) -> int:
        if self._is_writing_to_host:  # a host that is slow to read is no fault of the resident's
            return 0
        self._outbox.put(Frame.PING)
        self._silent_checks += 1
        return self._silent_checks - 1

    def _write_all(self) -> None:
        with suppress(*ENDED):
            while (item := self._outbox.get()) is not None:
                if isinstance(item, Frame):
                    self._channel.send(item)
                    continue
                if self._may_write(item):
                    # A write that never reached a dead or stopped resident can be done elsewhere without a doubt.
                    self._pong.clear()
                    self._channel.send(Frame.PING)
                    self._pong.wait()
                if self._hand_over(item):
                    self._channel.send(Frame.LINE, item.line)

    def _read_all(self) -> None:
        was_ready = has_said_bye = False
        with suppress(*ENDED):
            while not has_said_bye:
                frame, body = self._channel.receive()
                self._silent_checks = 0
                if frame is Frame.LINE:
                    self._is_writing_to_host = True
                    self._owner.on_line(self, body)
                    self._is_writing_to_host = False
                elif frame is Frame.PONG:
                    self._pong.set()
                elif frame is Frame.READY:
                    was_ready = True
                    self._owner.reading_tools.clear()
                    self._owner.reading_tools.update(json.loads(body))
                elif frame is Frame.BYE:
                    has_said_bye = True
        self._has_begun_nothing_more = not self._is_abandoned and (has_said_bye or not was_ready)
        self._owner.on_end(self)


class OwnServerLink(Link):
    """A process, and not a thread: it runs the code that is installed now, and frees its memory when it is done."""

    def __init__(self, command: Sequence[str], owner: LinkOwner) -> None:
        alone = {**os.environ, "MEMSEAL_RESIDENT": "off"}
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=alone)
        super().__init__(owner)

    def _write_all(self) -> None:
        assert self._process.stdin is not None
        with suppress(OSError), self._process.stdin as its_input:
            while isinstance(item := self._outbox.get(), Message) and self._hand_over(item):
                its_input.write(item.line)
                its_input.flush()

    def _read_all(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as its_output:
            for line in its_output:
                if line.endswith(b"\n"):  # and was not cut off by its death
                    self._owner.on_line(self, line)
        self._process.wait()
        self._owner.on_end(self)
