"""A small S3 store on loopback that has no `POST ?delete`, notes each request, and can be made to refuse."""

import threading
from contextlib import contextmanager
from email.utils import formatdate
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from s3 import CREDENTIALS


def error(code, more=""):
    return f"<Error><Code>{code}</Code>{more}</Error>".encode()


class Bucket(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects, self.headers = {}, []
        self.refuse = lambda request: None  # returns a status and a body
        self.url = f"http://127.0.0.1:{self.server_port}"


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        status, reply = self.server.refuse(self) or self.carry_out(body)
        self.send_response(status)
        self.send_header("ETag", _tag(body if self.command == "PUT" else reply))
        self.send_header("Last-Modified", formatdate(usegmt=True))
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PUT = do_POST = do_DELETE = answer

    def carry_out(self, body):
        address, objects = urlsplit(self.path), self.server.objects
        key = unquote(address.path).removeprefix("/vaults").removeprefix("/")
        if self.command == "POST":
            return 405, error("MethodNotAllowed")
        if self.command == "PUT":
            objects[key] = body
            return 200, b""
        if not key:
            return 200, self.listing(parse_qs(address.query).get("prefix", [""])[0])
        if key not in objects:
            return 404, error("NoSuchKey")
        if self.command == "DELETE":
            del objects[key]
            return 204, b""
        return 200, objects[key]

    def listing(self, prefix):
        entries = [
            f"<Contents><Key>{key}</Key><Size>{len(content)}</Size><ETag>{_tag(content)}</ETag>"
            "<LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
            for key, content in sorted(self.server.objects.items())
            if key.startswith(prefix)
        ]
        return f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()

    def log_message(self, *_):
        pass


def _tag(content):
    return f'"{sha256(content).hexdigest()}"'


@contextmanager
def running(monkeypatch):
    """Its one bucket is `vaults`."""
    with Bucket() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        for name, value in {**CREDENTIALS, "AWS_ENDPOINT_URL": server.url}.items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()
