"""Adding, showing and moving workflows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vault.base.inputs import json_text, one_line
from vault.base.replies import Reply

from .. import mermaid, render
from ..session import session
from .parameters import Mermaid, Scope, Yes

commands = typer.Typer()
workflow = typer.Typer(help="Add, show and move state machines that agents follow.")
commands.add_typer(workflow, name="workflow", rich_help_panel="Memories")


def _standing(reply: Reply) -> Iterator[str]:
    yield render.bold(reply["line"])
    if "description" in reply:
        yield one_line(reply["description"])
    yield from (f"  {one_line(name)} = {json_text(value)}" for name, value in reply.get("values", {}).items())
    yield from (f"  note: {one_line(note)}" for note in reply.get("notes", []))
    for event in reply.get("history", []):
        move = f"{event['from']} -> {event['to']}" if "to" in event else ""
        yield render.dim(
            f"{event['at']} {event['action']} {move} by {event['source']}{', overtaken' * ('overtaken' in event)}"
        )


@workflow.command()
def add(file: Path, scope: Scope = None) -> None:
    """Add a workflow from a TOML file, or update one."""
    session.show(session.vault.add_workflow(file, scope=scope), _standing)


@workflow.command("list")
def list_workflows() -> None:
    """List the workflows and where they stand."""
    session.show(
        session.vault.workflows(), lambda reply: [one_line(each["line"]) for each in reply["workflows"]] or "None yet."
    )


@workflow.command()
def show(name: Annotated[str | None, typer.Argument()] = None, as_mermaid: Mermaid = False) -> None:
    """Show a workflow's state, values, notes and history."""
    result = session.vault.inspect_workflow(name, full=True)
    if as_mermaid:
        edges = ((state, "", to) for state, body in result["states"].items() for to in body["next"])
        diagram = mermaid.flowchart(result["states"], edges, result["state"])
        session.show({**result, "mermaid": diagram}, lambda _: diagram)
    else:
        session.show(result, _standing)


@workflow.command()
def advance(
    name: str,
    to: str,
    note: Annotated[str | None, typer.Option(help="Kept with the move.")] = None,
    expected_state: Annotated[str | None, typer.Option(help="Refuse if it is no longer in this state.")] = None,
) -> None:
    """Move a workflow to one of its next states."""
    session.show(session.vault.advance_workflow(name, to, note=note, expected_state=expected_state), _standing)


@workflow.command()
def reset(name: str) -> None:
    """Go back to the initial state and values. The history stays."""
    session.show(session.vault.reset_workflow(name), _standing)


@workflow.command()
def remove(
    name: str,
    erase: Annotated[bool, typer.Option("--erase", help="Destroy its notes and values, on every device.")] = False,
    yes: Yes = False,
) -> None:
    """Retire a workflow, or erase it for good."""
    session.confirm("Erase this workflow and its whole history, for good?", yes or not erase)
    session.show(session.vault.remove_workflow(name, erase=erase), render.fields)
