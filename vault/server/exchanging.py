"""One host's lines to a server, and its replies back, over whatever carries them."""

from collections.abc import Awaitable, Callable
from typing import Any, Self

import anyio
import mcp_types as types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.shared.message import SessionMessage

from vault.server.lines import BadLineError, Lines

LAST_REPLIES_SECONDS = 15
_TICK_SECONDS = 0.005

Send = Callable[[types.JSONRPCMessage], Awaitable[None]]


class _Replies:
    """The stream to which the SDK writes. It knows which requests still wait for their answer."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.awaited: list[object] = []

    def expect_for(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest):
            self.awaited.append(message.id)
        elif isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            self._settle((message.params or {}).get("requestId"))

    async def send(self, item: SessionMessage, /) -> None:
        await self._send(item.message)
        if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
            self._settle(item.message.id)

    def _settle(self, id: object) -> None:
        if id in self.awaited:
            self.awaited.remove(id)

    async def aclose(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass


async def serve(
    server: Server[Any], next_line: Callable[[], Awaitable[bytes | None]], send: Send, *, tools_change: bool = False
) -> bool:
    """Until `next_line` gives None. The SDK would drop the calls under way then, and here they are answered first.

    Returns whether all of them were.
    """
    lines, replies = Lines(), _Replies(send)
    server.middleware.append(lines.refuse_spoilt)
    options = server.create_initialization_options(NotificationOptions(tools_changed=tools_change))
    relay, relayed = anyio.create_memory_object_stream[SessionMessage | Exception](16)
    async with anyio.create_task_group() as tasks, relay:
        tasks.start_soon(server.run, relayed, replies, options)
        while (line := await next_line()) is not None:
            try:
                message = lines.message(line)
            except BadLineError as error:
                await send(error.reply)
                continue
            if message:
                replies.expect_for(message)
                await relay.send(SessionMessage(message))
        with anyio.move_on_after(LAST_REPLIES_SECONDS):
            while replies.awaited:
                await anyio.sleep(_TICK_SECONDS)
        left_unanswered = replies.awaited.copy()  # the SDK answers these with errors as it ends
    return not left_unanswered
