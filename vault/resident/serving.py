"""MCP for one client's host. Its lines are heard, and its pings answered, while the server is still being imported."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from vault.contact.channel import ENDED, Channel, Frame
from vault.resident.stay import Stay

if TYPE_CHECKING:
    from mcp_types import JSONRPCMessage

    from vault.server.protocol import App
    from vault.server.shortcut import Shortcut


class HostSession:
    def __init__(self, channel: Channel, stay: Stay) -> None:
        self._channel, self._stay = channel, stay
        self._loop = asyncio.new_event_loop()  # of its own, so that a client which does not read holds up no other
        self._inbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._shortcut: Shortcut | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._listener.start()
        try:
            yield
        finally:  # a garbage collection may be long in coming, and macOS allows only 256 descriptors
            self._channel.hang_up()
            self._listener.join()
            self._channel.close()
            self._loop.close()

    def end_input(self) -> None:
        """No later line is begun."""
        self._pass_on(None)

    def serve(self, app: "App") -> None:
        """Until the input has ended and the calls under way are answered."""
        from vault.server import exchanging
        from vault.server.shortcut import Shortcut

        async def send(message: "JSONRPCMessage") -> None:
            self._send(f"{message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())

        self._shortcut = shortcut = Shortcut(app, self._send)
        self._channel.send_json(Frame.READY, app.reading_tools)
        has_answered_all = self._loop.run_until_complete(exchanging.serve(app.server, self._inbox.get, send))
        if shortcut.close() and has_answered_all:
            self._channel.send(Frame.BYE)

    def _listen(self) -> None:
        try:
            with suppress(*ENDED):
                while True:
                    frame, line = self._channel.receive()
                    if frame is Frame.PING:
                        self._channel.send(Frame.PONG)
                    elif frame is not Frame.LINE or self._stay.is_over():
                        self.end_input()
                    elif not (self._shortcut and self._shortcut.takes(line)):
                        self._pass_on(line)
        finally:
            self.end_input()

    def _pass_on(self, line: bytes | None) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._inbox.put_nowait, line)

    def _send(self, line: bytes) -> None:
        with suppress(*ENDED):
            self._channel.send(Frame.LINE, line)
