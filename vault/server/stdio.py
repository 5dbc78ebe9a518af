"""Serving on standard input and output until the input closes."""

import io
import logging
import os
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from vault.base import long_lines
from vault.server import exchanging


def silence_logs() -> None:
    """Hosts keep a server's standard error in plain files, and libraries log the messages that they reject."""
    logging.disable(logging.CRITICAL)


def run(server: Server[Any], *, tools_change: bool = False) -> None:
    silence_logs()
    anyio.run(_serve, server, tools_change)


async def _serve(server: Server[Any], tools_change: bool) -> None:
    incoming = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:  # a program that a tool starts must not read the protocol
        os.dup2(nothing.fileno(), 0)
    async with stdio_server(anyio.wrap_file(io.StringIO())) as (unused, outgoing), unused, outgoing:  # it only writes
        await exchanging.serve(
            server,
            lambda: anyio.to_thread.run_sync(long_lines.read_line, incoming),
            lambda message: outgoing.send(SessionMessage(message)),
            tools_change=tools_change,
        )
