"""Connections that show no token, against a server of our own on loopback."""

import http.client
import json
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import urlsplit

import pytest
from support import data, posix_only
from test_http import write_certificate

from vault.base import files

HEAD = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json\r\n"
ENDLESS_BODY = b"Content-Length: 1000\r\n\r\n{"
LOITERERS = {
    "silent": b"",
    "half a request": HEAD,
    "an endless body": HEAD + ENDLESS_BODY,
    "idle after a refusal": HEAD + b"Authorization: Bearer wrong\r\nContent-Length: 0\r\n\r\n",
}


@pytest.fixture
def token():
    return data("token", "create")["token"]


@contextmanager
def serving(set_up, *arguments):
    """Yields the port of a server that has first run `set_up`."""
    script = f"from vault.server import connections; {set_up}; from vault_cli.main import main; main()"
    command = [sys.executable, "-c", script, "serve", "--http", "--port", "0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield urlsplit(process.stderr.readline().split()[1]).port
        finally:
            process.kill()


def loiter(stack, port, sent):
    loiterer = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=30))
    loiterer.sendall(sent)
    return loiterer


def briefing_status(client, token):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "get_briefing"}}
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Accept": "application/json"}
    client.request("POST", "/mcp", json.dumps(body), headers)
    response = client.getresponse()
    assert b"structuredContent" in response.read()
    return response.status


def wait_until_closed(connection):
    """A connection that stays open ends this with a time-out."""
    with suppress(ConnectionError):
        while connection.recv(4096):
            pass


@posix_only
@pytest.mark.parametrize("tls", [False, True])
def test_more_loiterers_than_open_files_keep_out_neither_a_new_client_nor_an_old_one(token, tls):
    set_up = (
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)); connections.STRANGER_SECONDS = 600"
    )
    write_certificate()

    def connect():
        if not tls:
            return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30))
        trusted = ssl.create_default_context(cafile="cert.pem")
        return closing(http.client.HTTPSConnection("127.0.0.1", port, timeout=30, context=trusted))

    arguments = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"] if tls else []
    openings = [b"", b"\x16\x03\x01\x02\x00\x01"] * 2 if tls else list(LOITERERS.values())
    with serving(set_up, *arguments) as port, ExitStack() as stack, connect() as old, connect() as new:
        assert briefing_status(old, token) == 200
        kept_alive = old.sock
        for sent in openings * 45:
            loiter(stack, port, sent)
        assert briefing_status(new, token) == 200
        assert briefing_status(old, token) == 200
        assert old.sock is kept_alive


def test_whoever_keeps_the_server_waiting_is_closed_in_time_and_whoever_waits_for_it_is_not(token, home):
    with_token = HEAD + f"Authorization: Bearer {token}\r\n".encode()
    params = {"name": "handoff", "arguments": {"summary": "Halfway"}}
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
    with serving("connections.STRANGER_SECONDS = connections.IDLE_SECONDS = 1") as port, ExitStack() as stack:
        for loiterer in [loiter(stack, port, sent) for sent in [*LOITERERS.values(), with_token + ENDLESS_BODY]]:
            wait_until_closed(loiterer)
        with files.locked(home / "write.lock", 5, "testing"):
            caller = loiter(stack, port, with_token + b"Content-Length: %d\r\n\r\n%s" % (len(call), call))
            for _ in range(2):
                wait_until_closed(loiter(stack, port, b""))
        assert b" 200 " in caller.recv(4096)
