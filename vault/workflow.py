"""Serve your own MCP tools behind a workflow whose state lives in the vault. See docs/workflows.md."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from vault.base import inputs
from vault.errors import InvalidInputError
from vault.internal import InternalVault
from vault.masking.masker import Masker
from vault.workflows import definition
from vault.workflows.step import Step

__all__ = ["Step", "Workflow"]

F = TypeVar("F", bound=Callable[..., Any])


class Workflow:
    """`states` maps each state to its next states, or to a table with `next` and `description`."""

    def __init__(
        self,
        name: str,
        *,
        initial: str,
        states: Mapping[str, Sequence[str] | Mapping[str, Any]],
        values: Mapping[str, Any] | None = None,
    ) -> None:
        tables = {state: dict(body) if isinstance(body, Mapping) else {"next": body} for state, body in states.items()}
        self._definition: dict[str, Any] = {
            "name": name,
            "initial": initial,
            "states": tables,
            "values": dict(values or {}),
        }
        self._tools: list[tuple[Callable[..., Any], tuple[str, ...]]] = []
        definition.checked(Masker(), self._definition)

    def tool(self, *states: str) -> Callable[[F], F]:
        """Offer a function, plain or async, in these states only; with none, in all. Its docstring describes it."""
        for state in states:
            if state not in self._definition["states"]:
                known = ", ".join(self._definition["states"])
                raise InvalidInputError(
                    f"Unknown state `{inputs.one_line(str(state))}` for a tool.", f"use one of: {known}"
                )

        def register(function: F) -> F:
            self._tools.append((function, states))
            return function

        return register

    def serve(
        self,
        *,
        home: str | Path | None = None,
        project: str | None = None,
        builtin_tools: bool = True,
        resources: bool = True,
        state_line: bool = True,
    ) -> None:
        """Serve on standard input and output until the input closes."""
        from vault.server import stdio
        from vault.server.gated import GatedApp

        with InternalVault.open(home, project=project) as vault:
            app = GatedApp(
                vault,
                self._definition,
                self._tools,
                builtin_tools=builtin_tools,
                resources=resources,
                state_line=state_line,
            )
            stdio.run(app.server, tools_change=True)
