"""Storing and finding memories, saying which of them matter, and the projects that hold them."""

from collections.abc import Iterator
from typing import Annotated

import typer

from vault.base.inputs import count, one_line
from vault.base.replies import Reply
from vault.base.vocabulary import BRIEFING_TOKENS, INTENTS, SIGNALS
from vault.types import SuspectedPair

from .. import render
from ..session import session
from .parameters import (
    AllInProject,
    AllProjects,
    Batch,
    Id,
    Ids,
    Kind,
    Limit,
    Scope,
    Since,
    Supersedes,
    Tags,
    Text,
    Until,
    comma_separated,
    filters_of,
)

commands = typer.Typer()
PANEL = "Memories"


@commands.command(rich_help_panel=PANEL)
def store(
    text: Text,
    kind: Kind = None,
    tags: Tags = None,
    scope: Scope = None,
    supersedes: Supersedes = None,
    evidence: Annotated[str | None, typer.Option(help="The quote, file or link that shows it.")] = None,
    sensitivity: Annotated[str | None, typer.Option(help="public, internal (default) or pii.")] = None,
    ttl_days: Annotated[int | None, typer.Option(help="Days until it no longer holds.")] = None,
) -> None:
    """Remember something."""
    result = session.vault.store(
        session.text(text),
        kind=kind,
        tags=comma_separated(tags),
        scope=scope,
        supersedes=supersedes,
        evidence=evidence,
        sensitivity=sensitivity,
        ttl_days=ttl_days,
    )
    session.show(result, render.stored)


@commands.command(rich_help_panel=PANEL)
def recall(
    query: Text,
    top_k: Annotated[int, typer.Option("-k", "--top-k", help="How many, from 1 to 20.")] = 5,
    tags: Tags = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    max_tokens: Annotated[int | None, typer.Option(help="A budget, filled with whole memories.")] = None,
    intent: Annotated[str | None, typer.Option(help=f"One of: {', '.join(INTENTS)}.")] = None,
    sensitivity: Annotated[str | None, typer.Option(help="The highest to return.")] = None,
    all_projects: AllProjects = False,
    rerank: Annotated[bool, typer.Option("--rerank", help="Reorder the best with a cross-encoder.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the parts of each score.")] = False,
    observations: Annotated[
        bool, typer.Option("--observations", "--include-observations", help="Search them too.")
    ] = False,
) -> None:
    """Find memories by meaning and keyword."""
    result = session.vault.recall(
        session.text(query),
        top_k,
        tags=comma_separated(tags),
        kind=kind,
        since=since,
        until=until,
        max_tokens=max_tokens,
        intent=intent,
        sensitivity=sensitivity,
        all_projects=all_projects,
        rerank=rerank,
        explain=explain,
        include_observations=observations,
    )
    session.show(result, lambda reply: render.recalled(reply, all_projects=all_projects))


@commands.command(rich_help_panel=PANEL)
def mind(max_tokens: Annotated[int, typer.Option(help="A ceiling on its size.")] = BRIEFING_TOKENS) -> None:
    """Print the briefing."""
    session.show(session.vault.briefing(max_tokens), lambda reply: reply["text"])


@commands.command("list", rich_help_panel=PANEL)
def list_memories(
    id: Ids = None,
    tags: Tags = None,
    kind: Kind = None,
    scope: Scope = None,
    since: Since = None,
    until: Until = None,
    batch: Batch = None,
    all_in_project: AllInProject = False,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many to a page, up to 1,000.")] = 20,
    cursor: Annotated[str | None, typer.Option(help="From the previous page.")] = None,
    retired: Annotated[bool, typer.Option("--retired", help="Also those that are no longer active.")] = False,
    all_projects: AllProjects = False,
) -> None:
    """List memories, newest first."""
    filters = filters_of(tags, kind, scope, since, until, batch, all_in_project)
    result = session.vault.list_memories(
        id or [], **filters, limit=limit, cursor=cursor, retired=retired, all_projects=all_projects
    )
    session.show(result, lambda reply: render.listing(reply, all_projects=all_projects))


@commands.command(rich_help_panel=PANEL)
def why(id: Id) -> None:
    """Show a memory's versions, evidence and history."""
    session.show(session.vault.explain(id), render.explanation)


@commands.command(rich_help_panel=PANEL)
def conflicts(
    limit: Limit = 50,
    both_hold: Annotated[tuple[str, str] | None, typer.Option(metavar="ID ID", help="Say so of two memories.")] = None,
    all_projects: AllProjects = False,
) -> None:
    """List memories that seem replaced or, on a terminal, settle each with a key."""
    if both_hold:
        session.show(session.vault.both_hold(*both_hold), lambda _: "Both hold.")
        return
    found = session.vault.conflicts(limit, all_projects=all_projects)
    if not (found.pairs and session.is_interactive):
        session.show(found, render.conflicts)
        return
    for warning in found.warnings:
        session.note(f"warning: {warning}")
    for pair in found.pairs:
        session.show(pair, render.pair)
        if not _settle(pair):
            return
    if found.omitted:
        typer.echo(f"{found.omitted:,} more wait.")


def _settle(pair: SuspectedPair) -> bool:
    """False if the owner has had enough."""
    key = session.key("[r]eplaced  [b]oth hold  [s]kip  [q]uit", "rbs")
    if key == "r":
        session.show(session.vault.forget(pair.older.id, replaced_by=pair.newer.id), render.outcome)
    elif key == "b":
        session.vault.both_hold(pair.older.id, pair.newer.id)
    return key is not None


@commands.command(rich_help_panel=PANEL)
def pin(id: Id) -> None:
    """Have a memory in every briefing of its scope."""
    session.show(session.vault.pin(id), render.pinned)


@commands.command(rich_help_panel=PANEL)
def unpin(id: Id) -> None:
    """Take a memory's pin away."""
    session.show(session.vault.unpin(id), render.pinned)


@commands.command(rich_help_panel=PANEL)
def undo(id: Id) -> None:
    """Reverse a memory's last forget, supersession or promotion."""
    session.show(session.vault.undo(id), render.outcome)


@commands.command(rich_help_panel=PANEL)
def rate(id: Id, signal: Annotated[str, typer.Argument(help=f"One of: {', '.join(SIGNALS)}.")]) -> None:
    """Raise or lower a memory's rank."""
    result = session.vault.rate(id, signal)
    session.show(result, lambda reply: f"{render.short(reply['id'])} now weighs {reply['reinforcement']:.3f}")


@commands.command(rich_help_panel=PANEL)
def handoff(
    text: Annotated[str | None, typer.Argument(metavar="SUMMARY", help="`-` reads standard input.")] = None,
    summary: Annotated[str | None, typer.Option(help="The same as the argument.")] = None,
    questions: Annotated[
        list[str] | None, typer.Option("--open-question", "--open-questions", help="Repeatable.")
    ] = None,
    steps: Annotated[list[str] | None, typer.Option("--next-step", "--next-steps", help="Repeatable.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="End the current handoff.")] = False,
) -> None:
    """Record where work stopped or, with no arguments, show that."""
    summary = summary if text is None else session.text(text)
    if summary is None and not (clear or questions or steps):
        current = {"handoff": session.vault.current_handoff()}
        session.show(current, lambda reply: render.handoff(reply["handoff"]) if reply["handoff"] else "No handoff.")
        return
    result = session.vault.handoff(summary, open_questions=questions or [], next_steps=steps or [], clear=clear)
    cleared = "Cleared." if result["superseded"] else "Nothing to clear."
    session.show(result, lambda reply: f"Recorded handoff {render.short(reply['id'])}" if reply["id"] else cleared)


projects = typer.Typer()
commands.add_typer(projects, name="projects", rich_help_panel=PANEL)


@projects.callback(invoke_without_command=True)
def list_projects(context: typer.Context) -> None:
    """List, rename and join projects."""

    def lines(reply: Reply) -> Iterator[str]:
        yield f"{reply['global']:>8,}  {render.dim('global')}"
        for project in reply["projects"]:
            here = f"  {render.dim('(here)')}" if project["name"] == reply["current"] else ""
            turns = f"  {render.dim(count(project['turns'], 'turn'))}" if "turns" in project else ""
            yield f"{project['memories']:>8,}  {one_line(project['name'])}{turns}{here}"

    if context.invoked_subcommand is None:
        session.show(session.vault.projects(), lines)


@projects.command()
def rename(old: str, new: str) -> None:
    """Give a project another name. The old one keeps leading to it."""
    session.show(session.vault.rename_project(old, new), render.fields)


@projects.command()
def join(source: str, target: str) -> None:
    """Make SOURCE part of TARGET."""
    session.show(session.vault.join_projects(source, target), render.fields)
