"""From raw text to memory: observing, distilling, reviewing and promoting, and seeing what masking would keep."""

from collections.abc import Iterator
from typing import Annotated

import typer

from vault.base.inputs import printable
from vault.base.replies import Reply
from vault.base.vocabulary import SOURCES
from vault.errors import UsageError
from vault.types import WaitingCandidate

from .. import render
from ..session import session
from .parameters import AllowRemote, Id, Kind, Limit, Reason, Supersedes, Text

commands = typer.Typer()
PANEL = "Learning"


@commands.command(rich_help_panel=PANEL)
def observe(
    text: Text,
    source: Annotated[str, typer.Option(help=f"One of: {', '.join(SOURCES)}.")] = "chat",
    days: Annotated[int | None, typer.Option("--days", "--ttl-days", help="How long to keep it, up to 90.")] = None,
    sensitivity: Annotated[str, typer.Option(help="public, internal or pii.")] = "internal",
) -> None:
    """Keep raw text for a while, to be distilled."""
    result = session.vault.observe(session.text(text), source=source, days=days, sensitivity=sensitivity)
    session.show(result, lambda reply: f"Observed {render.short(reply['id'])}, until {reply['expires'][:10]}.")


@commands.command(rich_help_panel=PANEL)
def distill(
    memories: Annotated[bool, typer.Option("--memories", help="Distil memories, not observations.")] = False,
    conversations: Annotated[
        bool, typer.Option("--conversations", help="Distil your own words in this project's past conversations.")
    ] = False,
    model: Annotated[str | None, typer.Option(help="Use this model at OPENAI_BASE_URL from now on.")] = None,
    rules: Annotated[bool, typer.Option("--rules", help="Use the rules again from now on.")] = False,
    allow_remote: AllowRemote = False,
) -> None:
    """Turn observations into candidates."""
    if model and rules:
        raise UsageError("--model and --rules exclude each other.", "give one of them")
    if model or rules:
        session.vault.choose_distiller(model, allow_remote=allow_remote)
    session.show(session.vault.distill(memories=memories, conversations=conversations), render.fields)


@commands.command(rich_help_panel=PANEL)
def propose(
    text: Text,
    sources: Annotated[list[str], typer.Option("--source", metavar="ID", help="An observation, turn or memory.")],
    kind: Kind = None,
) -> None:
    """Offer a candidate of your own."""
    session.show(session.vault.propose(session.text(text), sources, kind=kind or "fact"), render.fields)


def _candidate(shown: Reply) -> Iterator[str]:
    yield f"{render.short(shown['id'])}  {render.indented(shown['text'])}"
    yield " " * 10 + render.dim(f"{shown['kind']} · {shown['project'] or 'global'} · by {shown['by']}")
    yield from (" " * 10 + render.dim(f"from {each['source']}: {each['text']}") for each in shown["evidence"])
    yield from (" " * 8 + line for line in render.similar(shown))


@commands.command(rich_help_panel=PANEL)
def review(limit: Limit = 50) -> None:
    """List candidates or, on a terminal, judge each with a key."""
    result = session.vault.review(limit)
    if not result["candidates"]:
        session.show(result, lambda _: "No candidates wait. `memseal observe` and `memseal distill` come first.")
    elif not session.is_interactive:
        session.show(result, lambda reply: (line for each in reply["candidates"] for line in _candidate(each)))
    else:
        for candidate in result["candidates"]:
            session.show(candidate, _candidate)
            if not _judge(candidate):
                break


def _judge(candidate: WaitingCandidate) -> bool:
    """False if the owner has had enough."""
    nearest = candidate["similar"][0].id if candidate["similar"] else None
    menu = f"[a]ccept  {'[u]pdate the first similar  ' if nearest else ''}[e]dit  [r]eject  [s]kip  [q]uit"
    key = session.key(menu, "aersu" if nearest else "aers")
    if key == "r":
        session.vault.reject(candidate["id"])
    elif key in ("a", "e", "u"):
        # Not an editor, which would need the text in a temporary file.
        text = typer.prompt("New wording", default=candidate["text"], show_default=False) if key == "e" else None
        supersedes = nearest if key == "u" else None
        session.show(
            session.vault.promote(candidate["id"], text=text, reason="reviewed", supersedes=supersedes), _promoted
        )
    return key is not None


def _promoted(reply: Reply) -> str:
    return f"Promoted as {render.short(reply['id'])}"


@commands.command(rich_help_panel=PANEL)
def promote(
    id: Id,
    text: Annotated[str | None, typer.Option(help="Another wording.")] = None,
    kind: Kind = None,
    reason: Reason = None,
    supersedes: Supersedes = None,
) -> None:
    """Make a candidate a memory."""
    session.show(session.vault.promote(id, text=text, kind=kind, reason=reason, supersedes=supersedes), _promoted)


@commands.command(rich_help_panel=PANEL)
def reject(id: Id) -> None:
    """Drop a candidate for good, or destroy an observation."""
    session.show(session.vault.reject(id), render.fields)


@commands.command(rich_help_panel=PANEL)
def mask(text: Text = "-") -> None:
    """Show what would be kept of a text. Stores nothing."""
    session.show(session.vault.mask(session.text(text)), lambda reply: printable(reply["text"]))
