"""Tools and resources behind the protocol, in every revision that the SDK speaks.

It builds on the SDK's low-level server, since the high-level one ignores misspelt arguments and writes `anyOf` schemas.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import anyio.to_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

import vault as memseal
from vault import masking
from vault.base import inputs
from vault.base.replies import Reply
from vault.errors import NotFoundError, RefusedError, explained
from vault.internal import InternalVault
from vault.server.compact import reply_text
from vault.server.memory_tools import Resource
from vault.server.schema import Tool, quotable

Request = ServerRequestContext[Any, Any]
_CALLS_AT_ONCE = 16


class Grant(NamedTuple):
    """What one connection may do. Over stdio it is everything that the policy allows."""

    project: str | None = None
    confined: bool = False
    read_only: bool = False
    client: str = "mcp"  # for a client that does not name itself


class App:
    def __init__(
        self,
        vault: InternalVault,
        tools: Sequence[Tool],
        resources: Sequence[Resource],
        instructions: str,
        name: str = "memseal",
        *,
        compact: bool = False,
    ) -> None:
        self.vault, self._compact = vault, compact
        self._tools = {tool.name: tool for tool in tools}
        self._resources = {resource.uri: resource for resource in resources}
        self._places = places_by_name()
        self._agent = lru_cache(256)(vault.as_agent)
        self.server: Server[Any] = Server(
            name,
            version=memseal.__version__,
            instructions=instructions,
            on_list_tools=self._list_tools,
            on_call_tool=self.call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=list_no_templates,
            on_read_resource=self._read_resource,
        )
        self.server.middleware.clear()  # the SDK's tracing

    @property
    def reading_tools(self) -> list[str]:
        return [tool.name for tool in self._tools.values() if tool.read_only]

    def caller(self, request: Request) -> InternalVault:
        client, grant = request.session.client_params, _grant(request)
        name = client.client_info.name if client else grant.client
        return self._agent(name, project=grant.project, confined=grant.confined)

    async def offered(self, request: Request) -> list[Tool]:
        return [tool for tool in self._tools.values() if tool.read_only or not _grant(request).read_only]

    def run(self, request: Request, tool: Tool, arguments: dict[str, Any]) -> Reply:
        """Runs in a worker thread."""
        return tool.reply_to(self.caller(request), arguments)

    def tool_named(self, name: str) -> Tool:
        if name not in self._tools:
            raise NotFoundError(f"There is no tool {quotable(name)}.", f"use one of: {', '.join(self._tools)}")
        return self._tools[name]

    def result_of(self, tool: Tool, reply: Reply) -> types.CallToolResult:
        if self._compact:
            text = reply_text(tool.name, reply, self.vault.now())
            return types.CallToolResult(content=[types.TextContent(text=text)])
        return types.CallToolResult(content=[types.TextContent(text=inputs.json_text(reply))], structured_content=reply)

    async def in_thread(self, name: str, work: Callable[[], Any]) -> Any:
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._places[name])

    async def call_tool(self, request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            tool = self.tool_named(params.name)
            if _grant(request).read_only and not tool.read_only:
                raise RefusedError("This token is read-only.", "ask the owner for another: `memseal token create`")
            reply = await self.in_thread(tool.name, lambda: self.run(request, tool, params.arguments or {}))
            return self.result_of(tool, reply)
        except Exception as error:  # noqa: BLE001 - the SDK would log the exception, which may quote private text
            return failed(error)

    async def _list_tools(self, request: Request, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(t.listing()) for t in await self.offered(request)]
        )

    async def _list_resources(self, *_: object) -> types.ListResourcesResult:
        shown = [
            types.Resource(uri=uri, name=uri.rpartition("/")[2], description=description, mime_type=mime_type)
            for uri, description, _, mime_type, listed in self._resources.values()
            if listed
        ]
        return types.ListResourcesResult(resources=shown)

    async def _read_resource(
        self, request: Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        resource = self._resources.get(params.uri.replace("sovseal://context/", "memseal://context/"))
        if resource is None:
            unknown = NotFoundError(f"There is no resource {quotable(params.uri)}.", "list the resources")
            raise MCPError(types.INVALID_PARAMS, str(unknown))
        try:
            text = await self.in_thread(resource.uri, lambda: resource.read(self.caller(request)))
        except Exception as error:  # noqa: BLE001 - as for a tool
            raise MCPError(types.INTERNAL_ERROR, str(explained(error))) from None
        contents = types.TextResourceContents(uri=params.uri, text=text, mime_type=resource.mime_type)
        return types.ReadResourceResult(contents=[contents])


async def list_no_templates(*_: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


def failed(error: Exception) -> types.CallToolResult:
    # An application's error may hold a lone surrogate, on which the SDK's writer would die.
    text = str(explained(error)).encode(errors="replace").decode()
    return types.CallToolResult(content=[types.TextContent(text=masking.mask(text).text)], is_error=True)


def _grant(request: Request) -> Grant:
    grant: Grant = request.request.scope["memseal.grant"] if request.request else Grant()
    return grant


def places_by_name() -> defaultdict[str, anyio.CapacityLimiter]:
    """Each tool and resource has places of its own, so calls that wait for a lock hold up only more of their kind.

    anyio's shared threads are left to standard input and output, and to the look-up of tokens.
    """
    return defaultdict(lambda: anyio.CapacityLimiter(_CALLS_AT_ONCE))
