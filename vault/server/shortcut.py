"""A plain tool call, answered without the SDK, whose way in and out takes a fifth of a recall's time.

It knows no revision of the protocol. The SDK serves a connection's first call, and later ones in the same envelope
get the same caller and the same envelope back. Anything unusual, and any call beside another, is left to the SDK.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import pydantic_core
from mcp.server.context import CallNext, HandlerResult
from mcp_types import CallToolResult

from vault.base import long_lines
from vault.internal import InternalVault
from vault.server import exchanging
from vault.server.protocol import App, Request, failed

_PROTOCOLS_OWN = "io.modelcontextprotocol/"  # in `_meta`. Hosts add keys of their own there, which we do not read
_OF_THE_TOOL = {"content": "content", "structured_content": "structuredContent", "is_error": "isError"}


class _Precedent(NamedTuple):
    """What the latest call through the SDK has shown of this connection."""

    envelope: object
    caller: InternalVault
    around_result: dict[str, Any]


class Shortcut:
    """For one connection."""

    def __init__(self, app: App, send: Callable[[bytes], None]) -> None:
        self._app, self._send = app, send
        self._precedent: _Precedent | None = None
        self._worker, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._call: Future[None] | None = None
        self._awaited_id: object = None
        self._is_busy = self._is_closed = False
        app.server.middleware.append(self._learn)

    def takes(self, line: bytes) -> bool:
        """Never waits. If it returns False, the line is for the SDK."""
        precedent = self._precedent
        if precedent is None or long_lines.is_too_long(line):
            return False
        try:
            message = pydantic_core.from_json(line)
        except ValueError:
            return False
        with self._lock:
            match message:
                case {"method": "notifications/cancelled", "params": {"requestId": id}} if id == self._awaited_id:
                    self._awaited_id = None
                case {"jsonrpc": "2.0", "id": int() | str() as id, "method": "tools/call", "params": dict() as params}:
                    is_plain = not isinstance(id, bool) and _envelope_of(params) == precedent.envelope
                    if is_plain and not (self._is_busy or self._is_closed):
                        self._is_busy, self._awaited_id = True, id
                        self._call = self._worker.submit(self._answer, precedent, params)
                        return True
        return False

    def close(self) -> bool:
        """Returns whether the last call was answered."""
        with self._lock:
            self._is_closed = True
        self._worker.shutdown(wait=False)
        return self._call is None or not wait([self._call], exchanging.LAST_REPLIES_SECONDS).not_done

    async def _learn(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        if ctx.method == "initialize":
            self._precedent = None
        result = await call_next(ctx)
        if ctx.method == "tools/call" and isinstance(result, dict):
            envelope = _envelope_of(dict(ctx.params or {}))
            if envelope is not None and not result.get("isError"):
                around = {name: value for name, value in result.items() if name not in _OF_THE_TOOL.values()}
                self._precedent = _Precedent(envelope, self._app.caller(ctx), around)
        return result

    def _answer(self, precedent: _Precedent, params: dict[str, Any]) -> None:
        try:
            tool = self._app.tool_named(params["name"])
            result = self._app.result_of(tool, tool.reply_to(precedent.caller, params.get("arguments", {})))
            fields = _fields_of(result)
        except Exception as error:  # noqa: BLE001 - as in `App.call_tool`
            fields = _fields_of(failed(error))
        with self._lock:
            id, self._awaited_id, self._is_busy = self._awaited_id, None, False
        if id is not None:  # and it was not cancelled
            reply = {"jsonrpc": "2.0", "id": id, "result": fields | precedent.around_result}
            self._send(pydantic_core.to_json(reply) + b"\n")


def _fields_of(result: CallToolResult) -> dict[str, Any]:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True, include=set(_OF_THE_TOOL))


def _envelope_of(params: dict[str, Any]) -> object:
    """What the request says of its revision and its client. None if it is more than a name and arguments."""
    meta, arguments = params.get("_meta", {}), params.get("arguments", {})
    if params.keys() - {"name", "arguments", "_meta"} or not isinstance(params.get("name"), str):
        return None
    if not (isinstance(meta, dict) and isinstance(arguments, dict)):
        return None
    return {name: value for name, value in meta.items() if name.startswith(_PROTOCOLS_OWN)}
