"""An OpenAI-compatible endpoint on loopback, whose replies a test can spoil."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Endpoint(ThreadingHTTPServer):
    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests, self.keys = answer, [], set()
        self.spoil = lambda reply: reply  # returns a reply, raw bytes, a status, or a status and a reply
        self.models = 404  # the reply to Ollama's request for its list of models
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(self.server.models if self.path == "/api/tags" else 404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        self.send(self.server.spoil(self.server.answer(request)))

    def send(self, reply):
        status, reply = reply if isinstance(reply, tuple) else (reply if isinstance(reply, int) else 200, reply)
        body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running(answer, monkeypatch):
    with Endpoint(answer) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
        yield server
        server.shutdown()
