"""Serving on standard input and output until the input closes."""

import io
import logging
from typing import Any

import anyio
import anyio.to_thread
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from vault.server.lines import BadLineError, Lines

_LAST_REPLIES_SECONDS = 15
_TICK_SECONDS = 0.03


def silence_logs() -> None:
    """Hosts keep a server's standard error in plain files, and libraries log the messages that they reject."""
    logging.disable(logging.CRITICAL)


async def serve(server: Server[Any], *, tools_change: bool = False) -> None:
    """The SDK drops the calls under way when the input closes. Here they are answered first."""
    under_way = 0

    async def count(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        nonlocal under_way
        ends = ctx.method != "subscriptions/listen"
        under_way += ends
        try:
            return await call_next(ctx)
        finally:
            under_way -= ends

    lines = Lines()
    server.middleware.extend([count, lines.refuse_spoilt])
    options = server.create_initialization_options(NotificationOptions(tools_changed=tools_change))
    relay, relayed = anyio.create_memory_object_stream[SessionMessage | Exception](16)
    async with (
        stdio_server(anyio.wrap_file(io.StringIO())) as (unused, outgoing),  # it only writes
        unused,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(server.run, relayed, outgoing, options)
        async with relay:
            while True:
                try:
                    message = await anyio.to_thread.run_sync(lines.next_message)
                except BadLineError as error:
                    await outgoing.send(SessionMessage(error.reply))
                    continue
                if message is None:
                    break
                await relay.send(SessionMessage(message))
            with anyio.move_on_after(_LAST_REPLIES_SECONDS):
                quiet_ticks = 0
                while quiet_ticks < 2:
                    await anyio.sleep(_TICK_SECONDS)
                    quiet_ticks = 0 if under_way or relay.statistics().current_buffer_used else quiet_ticks + 1


def run(server: Server[Any], *, tools_change: bool = False) -> None:
    silence_logs()
    anyio.run(lambda: serve(server, tools_change=tools_change))
