"""Streamable HTTP, behind a gate that checks Host, Origin, token and rate before the protocol sees a byte."""

import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import anyio
import anyio.to_thread
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vault.base import inputs, listening
from vault.base.endpoint import is_loopback
from vault.errors import InvalidInputError, MemsealError, RefusedError
from vault.server import stdio
from vault.server.connections import IDLE_SECONDS, Acceptor, HttpConnection
from vault.server.protocol import App, Grant
from vault.types import Token

PATH = "/mcp"
PROJECT_HEADER = "Memseal-Project"
DEFAULT_PROJECT_HEADER = "Memseal-Default-Project"  # yields to a token's own project
MAX_BODY_BYTES = 1 << 20
_STRANGERS_RATE = 20


class TurnedAwayError(Exception):
    def __init__(self, status: int, cause: str, help: str) -> None:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status)
        self.response = PlainTextResponse(f"{cause}\nhelp: {help}", status, headers)


class Listener:
    def __init__(
        self,
        app: App,
        host: str,
        port: int,
        names: Sequence[str],
        rate: int,
        certificate: Path | None,
        key: Path | None,
    ) -> None:
        if not is_loopback(host) and not certificate:
            raise RefusedError(
                f"{host} can be reached from other machines, so it needs TLS.", "add --tls-cert FILE and --tls-key FILE"
            )
        self._app, self._rate, self._names = app, rate, {name.lower() for name in (host, *names)}
        self._allowances: dict[str, tuple[float, float]] = {}
        # With no sessions, each request stands on its own token, and a revoked one has nothing left open.
        self._protocol = StreamableHTTPSessionManager(
            app.server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
        )
        self._config = listening.quiet_config(
            self._gate, timeout_keep_alive=IDLE_SECONDS, ssl_certfile=certificate, ssl_keyfile=key
        )
        try:
            self._config.load()
        except (ssl.SSLError, OSError):
            raise InvalidInputError(
                "The TLS certificate or its key cannot be read.", "give both as PEM files"
            ) from None
        self._socket = listening.listen(host, port)
        address = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if certificate else 'http'}://{address}:{self._socket.getsockname()[1]}{PATH}"

    def run(self) -> None:
        async def serve() -> None:
            server = uvicorn.Server(self._config)
            async with self._protocol.run(), anyio.create_task_group() as tasks:
                tasks.start_soon(Acceptor(server).accept_from, self._socket)
                await server.serve(sockets=[])
                tasks.cancel_scope.cancel()

        stdio.silence_logs()
        with suppress(KeyboardInterrupt):
            anyio.run(serve)

    async def _gate(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection, request = HttpConnection.of(scope), Request(scope)

        async def receive_body() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                connection.serving()
            return message

        connection.checking_token()
        token = None
        try:
            token = await self._token_of(request)
            scope["memseal.grant"] = self._admit(request, token)
        except TurnedAwayError as refusal:
            answer: ASGIApp = refusal.response
        else:
            answer = self._protocol.handle_request
        finally:
            wait_for_client = connection.waiting_with_token if token else connection.refused
            wait_for_client()
        try:
            await answer(scope, receive_body, send)
        finally:
            wait_for_client()

    async def _token_of(self, request: Request) -> Token:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name = None
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname
        if not is_loopback(name) and name not in self._names:
            raise TurnedAwayError(421, "This server does not answer to that name.", "start it with --allow-host NAME")
        if origin is not None and origin.lower() != f"{request.scope['scheme']}://{host}":
            raise TurnedAwayError(403, "Requests from web pages are refused.", "use an MCP client")
        scheme, _, presented = request.headers.get("authorization", "").partition(" ")
        token = None
        try:
            if scheme.lower() == "bearer":
                token = await anyio.to_thread.run_sync(self._app.vault.look_up_token, presented.strip())
        except MemsealError:
            raise TurnedAwayError(503, "The vault cannot be opened.", "run `memseal doctor` on the server") from None
        if token is None:
            self._spend("", _STRANGERS_RATE)
            raise TurnedAwayError(401, "A valid bearer token is needed.", "run `memseal token create` on the server")
        return token

    def _admit(self, request: Request, token: Token) -> Grant:
        self._spend(token["id"], self._rate)
        if request.scope["path"].rstrip("/") != PATH:
            raise TurnedAwayError(404, "There is nothing at this path.", f"use {PATH}")
        project = unquote(request.headers.get(PROJECT_HEADER, "")) or request.query_params.get("project")
        if project and (len(project) > inputs.MAX_NOTE or token["project"] not in (None, project)):
            raise TurnedAwayError(403, "This token is not for that project.", "name no project, or use another token")
        project = token["project"] or project or unquote(request.headers.get(DEFAULT_PROJECT_HEADER, ""))
        return Grant(project, token["project"] is not None, token["read_only"], token["name"])

    def _spend(self, holder: str, rate: int) -> None:
        now = time.monotonic()
        left, then = self._allowances.get(holder, (rate, now))
        left = min(rate, left + (now - then) * rate)
        self._allowances[holder] = (left - 1 if left >= 1 else left), now
        if left < 1:
            raise TurnedAwayError(429, "Too many requests.", "wait a second and try again")
