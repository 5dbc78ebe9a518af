"""A model hub of our own, on loopback, that is silent, stops halfway or is slow."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import filelock
import pytest

from vault.search.embedding import default

SHIPPING = "Releases go out on Thursdays"
WEIGHTS = "onnx/model_quantized.onnx"
FILES = {name: default.path_of(name) for name in default.FILES}
COMMAND = (
    "from vault.search.embedding import downloads as d; d.STALL_SECONDS = 2; from vault_cli.main import main; main()"
)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.partition(f"{default.REVISION}/")[2]
        if self.server.manner == "silent":
            self.server.ended.wait()
        if name not in FILES:
            self.send_error(404)
            return b""
        content = FILES[name].read_bytes()
        self.send_response(200)
        self.send_header("X-Repo-Commit", default.REVISION)
        self.send_header("ETag", default.FILES[name])
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content, sent = self.do_HEAD(), 0
        while self.path.endswith(WEIGHTS) and sent < 1_000_000:  # four seconds for a small part of the file
            self.wfile.write(content[sent : (sent := sent + 50_000)])
            if self.server.ended.wait(None if self.server.manner == "stops" else 0.2):
                return
        self.wfile.write(content[sent:])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(vault, no_model, monkeypatch):
    """The vault has a memory, and the cache has no model."""
    vault.store(SHIPPING)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.ended = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.ended.set()
        server.shutdown()


def recall(query):
    command = [sys.executable, "-c", COMMAND, "--json", "recall", query]
    return json.loads(subprocess.run(command, capture_output=True, timeout=40, check=True).stdout)["data"]


@pytest.mark.parametrize("manner", ["silent", "stops"])
def test_a_recall_uses_keywords_and_exits_once_the_download_has_stalled(hub, manner):
    hub.manner = manner
    found = recall("releases")
    assert found["memories"][0]["text"] == SHIPPING
    assert "keywords only" in found["warnings"][0]
    assert "no progress" in found["warnings"][0]


def test_a_recall_does_not_wait_for_a_stopped_process_that_holds_the_downloads_lock(hub):
    hub.manner = "slow"
    folder = f"{os.environ['HF_HUB_CACHE']}/.locks/models--{default.DEFAULT_MODEL.replace('/', '--')}"
    with filelock.FileLock(f"{folder}/{default.FILES[WEIGHTS]}.lock"):
        assert "no progress" in recall("releases")["warnings"][0]


def test_a_slow_download_that_moves_is_waited_for(hub):
    hub.manner = "slow"
    found = recall("when do we ship?")
    assert found["memories"][0]["text"] == SHIPPING
    assert "keywords only" not in str(found.get("warnings"))
