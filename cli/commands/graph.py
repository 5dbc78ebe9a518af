"""Adding to the graph, and printing it."""

from collections.abc import Iterator
from typing import Annotated

import typer

from vault.base.inputs import one_line
from vault.base.replies import Reply

from .. import mermaid, render
from ..session import session
from .curation import PANEL
from .parameters import AllProjects, Mermaid

commands = typer.Typer()

Supports = Annotated[list[str] | None, typer.Option("--memory", metavar="ID", help="A memory that shows it.")]


@commands.command(rich_help_panel=PANEL)
def entity(name: str, type: Annotated[str | None, typer.Argument()] = None, memories: Supports = None) -> None:
    """Add an entity to the graph."""
    session.show(session.vault.add_entity(name, type, memories=memories or []), render.fields)


@commands.command(rich_help_panel=PANEL)
def relate(subject: str, relation: str, object: str, memories: Supports = None) -> None:
    """Add a relation to the graph."""
    session.show(session.vault.add_relation(subject, relation, object, memories=memories or []), render.fields)


@commands.command(rich_help_panel=PANEL)
def graph(
    name: Annotated[str | None, typer.Argument(help="Default: the whole graph.")] = None,
    depth: Annotated[int, typer.Option(help="How many relations away, up to 5.")] = 1,
    as_mermaid: Mermaid = False,
    all_projects: AllProjects = False,
) -> None:
    """Print an entity's neighbourhood."""

    def lines(reply: Reply) -> Iterator[str]:
        for each in reply["entities"]:
            yield f"{render.bold(each['name'])} {render.dim(each['type'] or '')}"
            for edge in (edge for edge in reply["relations"] if edge["subject"] == each["name"]):
                supports = " ".join(map(render.short, edge["memories"]))
                yield f"  {one_line(edge['relation'])} -> {one_line(edge['object'])}  {supports}"
        if not reply["entities"]:
            yield "Nothing in the graph matches."

    result = session.vault.graph(name, depth, all_projects=all_projects)
    if as_mermaid:
        edges = ((each["subject"], each["relation"], each["object"]) for each in result["relations"])
        diagram = mermaid.flowchart((each["name"] for each in result["entities"]), edges)
        session.show({**result, "mermaid": diagram}, lambda _: diagram)
    else:
        session.show(result, lines)
