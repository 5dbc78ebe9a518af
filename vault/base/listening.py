"""What the HTTP server and the page share: a socket, and a web server that logs nothing."""

import socket
from collections.abc import Callable
from typing import Any

import uvicorn

from vault.errors import StorageError

SECONDS_TO_FINISH = 5
_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listening = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise StorageError(
            f"Cannot listen on {host}, port {port}: {error.strerror}.", "choose another --port"
        ) from None
    # Connections inherit this. Without it each reply waits 40 ms between its head and its body.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def quiet_config(app: Callable[..., Any], **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
        **more,
    )
