"""The page's HTTP: what is checked, what every reply forbids, and which few things are served without the key."""

import threading
from collections.abc import Callable
from pathlib import Path

import anyio.to_thread
import uvicorn
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from vault.base import listening
from vault.page import routes, templating
from vault.page.door import Door
from vault.page.visit import Visit

ADDRESS = "127.0.0.1"
KEY_HEADER = "Memseal-Key"
MOST_BODY_BYTES = 1 << 20
_ENTRANCE = "/enter/"
_STATIC = {"/page.css": "text/css", "/page.js": "text/javascript", "/icon.svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Site:
    def __init__(
        self, new_visit: Callable[[], Visit], port: int, idle_seconds: float, clock: Callable[[], float]
    ) -> None:
        self._socket = listening.listen(ADDRESS, port)
        self.door = Door(new_visit, idle_seconds, clock)
        self._host = f"{ADDRESS}:{self._socket.getsockname()[1]}".removesuffix(":80")  # as a browser names it
        self._server = uvicorn.Server(listening.quiet_config(self._serve))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), daemon=True)

    def start(self) -> None:
        """In a thread of its own, which leaves the terminal and its signals to the caller."""
        self._thread.start()

    def stop(self) -> None:
        self.door.lock()
        self._server.should_exit = True
        self._thread.join(listening.SECONDS_TO_FINISH)

    def new_link(self) -> str:
        return f"http://{self._host}{_ENTRANCE}{self.door.new_ticket()}"

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(Request(scope, receive))
        except ClientDisconnect:
            return
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        own_origin, origin = f"http://{self._host}", request.headers.get("origin")
        if request.headers.get("host") != self._host:
            return _refusal(421, "This page does not answer to that name.", "use the link that `memseal ui` shows")
        if origin != own_origin and (origin is not None or request.method != "GET"):
            return _refusal(403, "Only memseal's own page may ask that.", "use the link that `memseal ui` shows")
        if request.method == "GET":
            return self._without_a_key(request)
        if request.method == "POST":
            return await self._with_the_key(request)
        return _refusal(405, "That method is not used here.", "open the page in a browser")

    def _without_a_key(self, request: Request) -> Response:
        """Nothing that comes from the vault: only the empty frame, which its script fills."""
        path = request.scope["path"]
        if media_type := _STATIC.get(path):
            return Response((Path(__file__).parent / "static" / path[1:]).read_bytes(), media_type=media_type)
        if not path.startswith(_ENTRANCE):
            return HTMLResponse(templating.render("frame.html", key="", is_spent=False))
        is_only_a_guess = "sec-purpose" in request.headers  # a browser that loads ahead must not use the link up
        key = None if is_only_a_guess else self.door.enter(path.removeprefix(_ENTRANCE))
        return HTMLResponse(templating.render("frame.html", key=key or "", is_spent=not key), 200 if key else 403)

    async def _with_the_key(self, request: Request) -> Response:
        path = request.scope["path"]
        visit = self.door.admit(request.headers.get(KEY_HEADER, ""), is_activity=path != "/pulse")
        if path in ("/pulse", "/active"):
            return JSONResponse({"locked": visit is None})
        if visit is None:
            return _refusal(401, "The page is locked.", "press Enter where `memseal ui` runs, for a new link")
        if path == "/lock":
            self.door.lock()
            return JSONResponse({"locked": True})
        if path not in routes.BY_PATH:
            return _refusal(404, "There is nothing at this path.", "open the page in a browser")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MOST_BODY_BYTES:
                return _refusal(413, "That is too much text: the limit is 1 MiB.", "shorten or split it")
        return JSONResponse(await anyio.to_thread.run_sync(routes.answer, path, visit, QueryParams(body)))


def _refusal(status: int, cause: str, help: str) -> Response:
    return PlainTextResponse(f"{cause}\nhelp: {help}", status)
