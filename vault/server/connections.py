"""Accepting HTTP connections so that those without a token cannot crowd out those with one.

uvicorn accepts without limit, and has no deadline for a request that never begins or never ends.
"""

import asyncio
import socket
import sys
import time

import uvicorn
from starlette.types import Scope
from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 512
STRANGER_SECONDS = 10.0  # to finish the TLS handshake and show a valid token
IDLE_SECONDS = 75  # for a token's holder to send the next request, and then its body
_GRACE_SECONDS = 0.5  # however crowded it is, a new client has this long to show its token
_FILES_FOR_THE_VAULT = 64
_PAUSE_SECONDS = 0.02


class HttpConnection(H11Protocol):
    """One client. While the server waits for it, and not it for the server, it has a deadline and may be dropped."""

    def __init__(self, server: uvicorn.Server, acceptor: "Acceptor") -> None:
        super().__init__(server.config, server.server_state, {"connection": self})
        self._acceptor = acceptor
        self._opening: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None
        self._was_refused = False

    @staticmethod
    def of(scope: Scope) -> "HttpConnection":
        connection: HttpConnection = scope["state"]["connection"]
        return connection

    def open(self, accepted: socket.socket) -> None:
        async def shake_hands() -> None:
            try:
                await self.loop.connect_accepted_socket(lambda: self, accepted, ssl=self.config.ssl)
            except OSError:
                self._forget()

        self._acceptor.open.add(self)
        self._opening = self.loop.create_task(shake_hands())
        self._wait_among(self._acceptor.strangers, STRANGER_SECONDS)

    def checking_token(self) -> None:
        """A slow keychain is not the client's fault. But one wrong token after another must not buy time."""
        if not self._was_refused:
            self.serving()

    def refused(self) -> None:
        if not self._was_refused:
            self._was_refused = True
            self._wait_among(self._acceptor.strangers, STRANGER_SECONDS)

    def waiting_with_token(self) -> None:
        self._was_refused = False
        self._wait_among(self._acceptor.idle, IDLE_SECONDS)

    def serving(self) -> None:
        """The client now waits for the server, so it has no deadline and is not dropped."""
        if self._deadline:
            self._deadline.cancel()
        self._acceptor.strangers.pop(self, None)
        self._acceptor.idle.pop(self, None)

    def drop(self) -> None:
        self._forget()
        if self.transport:
            self.transport.abort()
        elif self._opening:
            self._opening.cancel()

    def connection_lost(self, exc: Exception | None) -> None:
        self._forget()
        super().connection_lost(exc)

    def _wait_among(self, waiting: dict["HttpConnection", float], seconds: float) -> None:
        self.serving()
        if self in self._acceptor.open:
            waiting[self] = time.monotonic()
            self._deadline = self.loop.call_later(seconds, self.drop)

    def _forget(self) -> None:
        self.serving()
        self._acceptor.open.discard(self)


class Acceptor:
    def __init__(self, server: uvicorn.Server) -> None:
        self._server, self._most = server, _most_connections()
        self.open: set[HttpConnection] = set()
        # Those that the server waits for, without and with a token, and since when. The oldest comes first.
        self.strangers: dict[HttpConnection, float] = {}
        self.idle: dict[HttpConnection, float] = {}

    async def accept_from(self, listening: socket.socket) -> None:
        listening.setblocking(False)
        while not self._server.should_exit:
            try:
                accepted, _ = await asyncio.get_running_loop().sock_accept(listening)
            except OSError:  # the client has gone, or the process has no file to spare
                self._drop_one()
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            while len(self.open) >= self._most and not self._drop_one():
                await asyncio.sleep(_PAUSE_SECONDS)
            HttpConnection(self._server, self).open(accepted)
            await asyncio.sleep(0)  # a queue that is never empty must not keep the loop from its other work

    def _drop_one(self) -> bool:
        """A stranger, unless idle holders of tokens leave newcomers less than a quarter of the places."""
        for waiting in (self.idle, self.strangers) if len(self.strangers) < self._most // 4 else (self.strangers,):
            oldest = next(iter(waiting), None)
            if oldest and time.monotonic() > waiting[oldest] + _GRACE_SECONDS:
                oldest.drop()
                return True
        return False


def _most_connections() -> int:
    if sys.platform == "win32":
        return MOST_CONNECTIONS
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if files == resource.RLIM_INFINITY:
        return MOST_CONNECTIONS
    return min(MOST_CONNECTIONS, max(files - _FILES_FOR_THE_VAULT, files // 4))
