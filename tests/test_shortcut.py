"""The resident answers plain calls without the SDK, and no host can tell."""

import json
import queue
import threading
from contextlib import contextmanager

import anyio
import anyio.to_thread
import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from vault.base import files
from vault.internal import InternalVault
from vault.server import exchanging, groups
from vault.server.shortcut import Shortcut


class Host:
    def __init__(self, revision, compact):
        self.vault = InternalVault.open()
        self.app = groups.assemble(self.vault, [], compact=compact)
        self.revision, self.inbox, self.replies = revision, queue.Queue(), queue.Queue()
        self.shortcut = Shortcut(self.app, lambda line: self.replies.put(json.loads(line)))

    def serve(self):
        async def send(message):
            self.replies.put(message.model_dump(mode="json", by_alias=True, exclude_unset=True))

        anyio.run(exchanging.serve, self.app.server, lambda: anyio.to_thread.run_sync(self.inbox.get), send)

    def line(self, tool, arguments, *, client="first", id=7, **more):
        meta = {"progressToken": 1}
        if self.revision in MODERN_PROTOCOL_VERSIONS:
            own = {"protocolVersion": self.revision, "clientCapabilities": {}}
            own["clientInfo"] = {"name": client, "version": "1"}
            meta |= {f"io.modelcontextprotocol/{name}": value for name, value in own.items()}
        params = {"name": tool, "arguments": arguments, "_meta": meta, **more}
        return json.dumps({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).encode()

    def by_sdk(self, line):
        self.inbox.put(line)
        return self.replies.get(timeout=30)

    def by_shortcut(self, line):
        assert self.shortcut.takes(line)
        return self.replies.get(timeout=30)


@contextmanager
def connected(revision, *, compact=False):
    host = Host(revision, compact)
    serving = threading.Thread(target=host.serve)
    serving.start()
    try:
        if revision in HANDSHAKE_PROTOCOL_VERSIONS:
            hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "first", "version": "1"}}
            host.by_sdk(json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}).encode())
        first = host.line("store_memory", {"content": "Café \u2028 opens at nine"})
        assert not host.shortcut.takes(first)
        host.by_sdk(first)
        yield host
    finally:
        host.inbox.put(None)
        serving.join()
        host.vault.close()


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("revision", [*HANDSHAKE_PROTOCOL_VERSIONS, *MODERN_PROTOCOL_VERSIONS])
def test_its_replies_and_errors_are_the_sdks_in_every_revision(revision, compact, no_model):
    with connected(revision, compact=compact) as host:
        for tool, arguments in [("list_memories", {}), ("get_briefing", {}), ("nonsense", {}), ("handoff", {"x": 1})]:
            line = host.line(tool, arguments, id="seven")
            assert host.by_shortcut(line) == host.by_sdk(line)


def test_it_writes_as_the_same_client_and_leaves_what_is_unusual_to_the_sdk(no_model):
    with connected(MODERN_PROTOCOL_VERSIONS[-1]) as host:
        id = host.by_shortcut(host.line("store_memory", {"content": "Another"}))["result"]["structuredContent"]["id"]
        assert host.vault.explain(id).chain[0].source == "first"
        for line in (
            host.line("list_memories", {}, client="second"),
            host.line("list_memories", {}, task={}),
            host.line("list_memories", [1]),
            host.line("list_memories", {}, id=True),
            host.line(["list_memories"], {}),
            host.line("store_memory", {"content": "\ud83d"}),
            b"[1]",
        ):
            assert not host.shortcut.takes(line)
        assert host.shortcut.close()
        assert not host.shortcut.takes(host.line("list_memories", {}))


def test_a_call_that_waits_holds_up_no_other_and_gets_no_reply_once_cancelled(home, no_model):
    with connected(HANDSHAKE_PROTOCOL_VERSIONS[-1]) as host:
        with files.locked(home / "write.lock", 5, "testing"):
            assert host.shortcut.takes(host.line("store_memory", {"content": "It waits"}))
            assert not host.shortcut.takes(host.line("list_memories", {}, id=8))
            host.shortcut.takes(b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}')
        assert host.shortcut.close()
        assert host.replies.empty()
