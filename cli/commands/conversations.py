"""Importing, searching, reading and erasing conversations."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from vault.base.inputs import count, one_line
from vault.base.replies import Reply, as_reply
from vault.base.times import local_day
from vault.base.vocabulary import MOST_TOKENS
from vault.errors import UsageError

from .. import previews, render
from ..session import session
from .parameters import AllProjects, DryRun, Id, Ids, Limit, Since, Text, Until, Yes

commands = typer.Typer()
conversations = typer.Typer(help="Import, search, read and erase your agents' conversations.", no_args_is_help=True)
commands.add_typer(conversations, name="conversations", rich_help_panel="Conversations")

Host = Annotated[str | None, typer.Option(help="Such as claude-code, codex, gemini, opencode, cursor or chatgpt.")]
Cursor = Annotated[str | None, typer.Option(help="From the page before.")]


@conversations.command("import")
def import_conversations(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Exports, transcripts or folders. Default: every host's transcripts."),
    ] = None,
    scope: Annotated[str | None, typer.Option(help="global lets agents in every project read them.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Keep past conversations, masked and sealed. A second run adds only what is new."""
    result = session.vault.import_conversations(paths or [], scope=scope, dry_run=dry_run)
    session.show(result, previews.conversations_imported)


@conversations.command()
def search(
    query: Text,
    top_k: Annotated[int, typer.Option("--top-k", "-k", help="How many turns, up to 20.")] = 5,
    since: Since = None,
    until: Until = None,
    host: Host = None,
    max_tokens: Annotated[int | None, typer.Option(help="A budget for the text.")] = None,
    all_projects: AllProjects = False,
) -> None:
    """Find turns by meaning, by keyword, or by an exact error, command or path."""

    def lines(reply: Reply) -> Iterator[str]:
        for turn in reply["turns"]:
            facts = [f"score {turn['score']:.2f}", turn["host"], turn.get("project"), local_day(turn["created"])]
            yield f"{render.short(turn['id'])}  {render.bold(turn['title'])}"
            yield render.under_an_id(" · ".join(filter(None, facts)))
            yield from (*_said(turn), "")
        if reply["omitted"]:
            yield render.dim(f"{reply['omitted']} more did not fit in --max-tokens.")
        if reply["turns"]:
            yield render.dim("`memseal conversations show ID` reads on from a turn.")
        elif not reply["omitted"]:
            yield "No turns found." + ("" if all_projects else render.ELSEWHERE)

    result = session.vault.search_conversations(
        session.text(query),
        top_k,
        since=since,
        until=until,
        host=host,
        max_tokens=max_tokens,
        all_projects=all_projects,
    )
    session.show(result, lines)


@conversations.command("list")
def list_conversations(
    since: Since = None,
    until: Until = None,
    host: Host = None,
    limit: Limit = 20,
    cursor: Cursor = None,
    all_projects: AllProjects = False,
) -> None:
    """List conversations, the latest first."""

    def lines(reply: Reply) -> Iterator[str]:
        for each in reply["conversations"]:
            yield f"{render.short(each['id'])}  {render.beside_an_id(each['title'])}"
            facts = [each["host"], each.get("project", "global"), local_day(each["updated"])]
            yield render.under_an_id(" · ".join([*facts, count(each["turns"], "turn")]))
        yield render.dim(f"{len(reply['conversations']):,} of {count(reply['total'], 'conversation')}")
        yield from _more(reply) if reply["total"] or all_projects else [render.dim(render.ELSEWHERE)]

    result = session.vault.list_conversations(
        since=since, until=until, host=host, limit=limit, cursor=cursor, all_projects=all_projects
    )
    session.show(result, lines)


@conversations.command()
def show(
    id: Id,
    max_tokens: Annotated[int, typer.Option(help="A budget for the text.")] = MOST_TOKENS,
    cursor: Cursor = None,
) -> None:
    """Print a conversation, or the rest of one from a turn on."""

    def lines(reply: Reply) -> Iterator[str]:
        first = reply["turns"][0]
        yield f"{render.short(first['conversation'])}  {render.bold(first['title'])} {render.dim(first['host'])}"
        for turn in reply["turns"]:
            yield f"\n{render.short(turn['id'])}  {render.dim(turn['created'])}"
            yield from _said(turn)
        yield from _more(reply)

    session.show(session.vault.read_conversation(id, max_tokens=max_tokens, cursor=cursor), lines)


@conversations.command()
def erase(
    id: Ids = None,
    until: Annotated[
        str | None, typer.Option(help="All turns up to then, in every project unless one is named.")
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Destroy turns or conversations for good, on every device: by id, by --project or by --until."""
    project, lines = session.options.project, previews.conversations_erased
    if not id and project is None and until is None:
        raise UsageError("No conversations are chosen.", "give ids, --project NAME or --until DATE")
    result = session.vault.erase_conversations(id or [], project=project, until=until, dry_run=dry_run or not yes)
    if dry_run or yes or not result.ids:
        session.show(replace(result, dry_run=dry_run), lines)
        return
    session.note("\n".join(lines(as_reply(result))))
    session.confirm("Erase all this for good?", yes)
    erased = session.vault.erase_conversations(result.ids)
    session.show(erased, previews.once_seen(lines))


def _said(turn: Reply) -> Iterator[str]:
    for speaker in ("user", "assistant"):
        if turn[speaker]:
            yield f"{typer.style(speaker.ljust(9), dim=True)} {render.beside_an_id(turn[speaker])}"


def _more(reply: Reply) -> Iterator[str]:
    if reply["cursor"]:
        yield render.dim(f"For more, add --cursor {one_line(reply['cursor'])}")
