"""A server whose tools are an application's own, each allowed in certain states of one workflow."""

import inspect
import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import anyio.from_thread
import mcp_types as types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from vault.api import Vault
from vault.base.replies import Reply
from vault.errors import MemsealError, NotFoundError, RefusedError
from vault.internal import InternalVault
from vault.server import groups, signatures
from vault.server.protocol import App, Request
from vault.server.schema import Tool
from vault.workflows.step import Step, changes_of

_OUR_KEYS = {"line", "warnings"}


class GatedApp(App):
    def __init__(
        self,
        vault: InternalVault,
        definition: dict[str, Any],
        functions: Sequence[tuple[Callable[..., Any], tuple[str, ...]]],
        *,
        builtin_tools: bool,
        resources: bool,
        state_line: bool,
    ) -> None:
        self._definition, self._name, self._state_line = definition, definition["name"], state_line
        self._states = {function.__name__: states for function, states in functions}
        self._defined = False
        self._listed_state: str | None = None
        own = [
            Tool(f.__name__, inspect.getdoc(f) or f.__name__, self._gate(f), signatures.arguments(f))
            for f, _ in functions
        ]
        instructions = f"These tools follow the workflow `{self._name}`, whose state lasts across conversations."
        tools = [*(groups.WORKFLOW if builtin_tools else []), *own]
        super().__init__(vault, tools, groups.STATE_RESOURCES if resources else [], instructions, self._name)

    def caller(self, request: Request) -> InternalVault:
        """The workflow is added at the first request and not at start-up, so that the server always connects."""
        caller = super().caller(request)
        if not self._defined:
            caller.add_applications_workflow(self._definition)
            self._defined = True
        return caller

    async def offered(self, request: Request) -> list[Tool]:
        tools = await super().offered(request)
        if request.protocol_version in MODERN_PROTOCOL_VERSIONS:  # these forbid a list that changes
            return tools
        self._listed_state = state = await self._state(request) or self._definition["initial"]
        return [tool for tool in tools if state in (self._states.get(tool.name) or [state])]

    async def call_tool(self, request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        legacy = request.protocol_version not in MODERN_PROTOCOL_VERSIONS
        if legacy and self._listed_state is None:
            self._listed_state = await self._state(request)
        result = await super().call_tool(request, params)
        if legacy and (state := await self._state(request)) and state != self._listed_state:
            self._listed_state = state
            await request.session.send_tool_list_changed()
        return result

    def run(self, request: Request, tool: Tool, arguments: dict[str, Any]) -> Reply:
        caller = self.caller(request)
        # One at a time across processes, or a tool could act in a state that has just been left, or lose a value.
        with nullcontext() if tool.read_only else caller.workflow_lock():
            reply = super().run(request, tool, arguments)
        if not self._state_line and tool.name not in self._states:
            del reply["line"]
        return reply

    async def _state(self, request: Request) -> str | None:
        try:
            standing = await self.in_thread("the state", lambda: self.caller(request).inspect_workflow(self._name))
            return str(standing["state"])
        except NotFoundError:  # the owner has removed it, so it starts afresh
            self._defined = False
        except MemsealError:
            pass  # a call tells of the fault
        return None

    def _gate(self, function: Callable[..., Any]) -> Callable[..., Reply]:
        nulls = {each.name: None for each in signatures.parameters(function) if each.default is each.empty}

        def call(vault: Vault, /, **given: Any) -> Reply:
            before, states = vault.inspect_workflow(self._name), self._states[function.__name__]
            if states and before["state"] not in states:
                raise RefusedError(
                    f"{function.__name__} is not available now: {before['line']}", f"it works in: {', '.join(states)}"
                )
            step, arguments = Step(before), nulls | given
            try:
                if inspect.iscoroutinefunction(function):
                    result = anyio.from_thread.run(lambda: function(step, **arguments))
                else:
                    result = function(step, **arguments)
                reply = (
                    dict(result) if isinstance(result, dict) and not result.keys() & _OUR_KEYS else {"result": result}
                )
                # A result that cannot be sent must fail before the commit.
                json.dumps(reply, ensure_ascii=False).encode()
            except MemsealError:
                raise
            except (Exception, SystemExit) as error:  # noqa: BLE001 - its message is the application's, and may be private
                raise MemsealError(
                    f"{function.__name__} failed with {type(error).__name__}, and changed nothing: {before['line']}",
                    "check the arguments, or tell the application's author",
                ) from None
            changes = changes_of(step)
            after = vault.advance_workflow(
                self._name, changes.to, note=changes.notes, values=changes.values, expected_state=step.state
            )
            reply["warnings"] = after["warnings"]
            return {**reply, "line": after["line"]} if self._state_line else reply

        return call
