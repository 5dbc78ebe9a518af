"""A stdio server that passes each request on to a `serve --http`. It holds a token and never a key."""

import ssl
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

import vault as memseal
from vault.base import endpoint, files, repository
from vault.base.settings import Settings
from vault.errors import MemsealError, RefusedError, RemoteError, explained
from vault.masking.names import project_name
from vault.server import conversation_tools, memory_tools
from vault.server.http import DEFAULT_PROJECT_HEADER, PATH, PROJECT_HEADER
from vault.server.protocol import Request, failed, list_no_templates, places_by_name

_REVISION = "2025-11-25"


class Relay:
    def __init__(self, url: str, settings: Settings, certificate: Path | None) -> None:
        self._local = endpoint.is_loopback(endpoint.web_host("--url", url))
        if not self._local and not url.startswith("https:"):
            raise RefusedError("Memories would cross the network unencrypted.", "use an https:// address")
        self._url = url if urlsplit(url).path.strip("/") else urlsplit(url)._replace(path=PATH).geturl()
        self._settings, self._certificate = settings, certificate
        self._places = places_by_name()
        self._found_project = repository.project_of(settings.directory)
        self.server: Server[Any] = Server(
            "memseal",
            version=memseal.__version__,
            instructions=memory_tools.INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=list_no_templates,
            on_read_resource=self._read_resource,
        )
        self.server.middleware.clear()

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        try:
            listing = await self._pass_on("tools/list")
        except MemsealError:  # hosts ask only once, so the fault is told at the first call instead
            listing = {"tools": [tool.listing() for tool in (*memory_tools.tools(), *conversation_tools.TOOLS)]}
        return types.ListToolsResult.model_validate(listing)

    async def _call_tool(self, _: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            async with self._places[params.name]:
                result = await self._pass_on("tools/call", name=params.name, arguments=params.arguments or {})
        except MemsealError as error:
            return failed(error)
        return types.CallToolResult.model_validate(result)

    async def _list_resources(self, *_: object) -> types.ListResourcesResult:
        return types.ListResourcesResult.model_validate(await self._or_protocol_error("resources/list"))

    async def _read_resource(self, _: Request, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        return types.ReadResourceResult.model_validate(await self._or_protocol_error("resources/read", uri=params.uri))

    async def _or_protocol_error(self, method: str, **params: Any) -> Any:
        try:
            return await self._pass_on(method, **params)
        except MemsealError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        trusted = ssl.create_default_context(cafile=self._certificate) if self._certificate else True
        return httpx2.AsyncClient(
            verify=trusted,
            trust_env=not self._local,
            timeout=httpx2.Timeout(150, connect=5),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        )

    def _headers(self) -> dict[str, str]:
        token = self._settings.token
        if self._settings.token_file:
            stored = self._settings.token_file.read_bytes()
            token = stored.decode(files.declared_encoding(stored)).strip()
        if not token:
            raise RefusedError("There is no token for the server.", "set MEMSEAL_TOKEN_FILE or MEMSEAL_TOKEN")
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        for name, project in ((PROJECT_HEADER, self._settings.project), (DEFAULT_PROJECT_HEADER, self._found_project)):
            if project:
                headers[name] = quote(project_name(project))
        return {**headers, "MCP-Protocol-Version": _REVISION}

    async def _pass_on(self, method: str, **params: Any) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        try:
            response = await self._client.post(self._url, json=message, headers=self._headers())
            reply = response.json() if response.status_code == 200 else {"error": {"message": response.text[:500]}}
        except (httpx2.HTTPError, ValueError):
            raise RemoteError(
                f"{self._url} cannot be reached, or its certificate is not trusted.",
                "check that `memseal serve --http` runs there; --tls-cert names a certificate to trust",
            ) from None
        except OSError as error:
            raise explained(error) from None
        if "result" not in reply:
            cause, _, help = reply["error"]["message"].partition("\nhelp: ")
            raise RemoteError(
                cause or "The server refused the request.", help or "check the address and the request's size"
            )
        return reply["result"]
