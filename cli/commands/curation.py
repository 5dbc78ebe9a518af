"""Observing, distilling and promoting; the policy; the graph."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vault.base.inputs import count, one_line, printable
from vault.base.replies import Reply
from vault.base.vocabulary import SOURCES
from vault.errors import UsageError
from vault.types import WaitingCandidate

from .. import mermaid, render
from ..session import Id, Mermaid, session
from .care import AllowRemote
from .memories import AllProjects, Kind, Supersedes, Text

commands = typer.Typer()
PANEL = "Learning"
Supports = Annotated[list[str] | None, typer.Option("--memory", metavar="ID", help="A memory that shows it.")]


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
def review(limit: Annotated[int, typer.Option("--limit", "-n", help="How many, up to 1,000.")] = 50) -> None:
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
    reason: Annotated[str | None, typer.Option(help="Kept in its history.")] = None,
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


policy = typer.Typer()
commands.add_typer(policy, name="policy", rich_help_panel=PANEL)


def _as_toml(reply: Reply) -> str:
    import tomlkit

    spelt = {name: "none" if value is None else value for name, value in reply.items()}  # TOML has no null
    return printable(tomlkit.dumps(spelt).strip())


@policy.callback(invoke_without_command=True)
def show_policy(context: typer.Context) -> None:
    """Show or change what is masked, captured, promoted and withheld."""
    if context.invoked_subcommand is None:
        session.show(session.vault.policy(), _as_toml)


@policy.command("set")
def set_policy(
    setting: Annotated[str, typer.Argument(help="Such as capture, agents_read or patterns.badge.")],
    value: Annotated[str | None, typer.Argument(help="Default: the setting's own default.")] = None,
) -> None:
    """Change one setting."""
    is_lifetime = setting.strip().lower().replace("-", "_") == "conversation_days"
    doomed = session.vault.turns_expired_by(value) if is_lifetime else 0
    if doomed and session.can_ask:  # a script has named the number of days, and is not asked
        session.confirm(f"That erases {count(doomed, 'older turn')} now, for good. Go ahead?", yes=False)
    session.show(session.vault.set_policy(setting, value), _as_toml)
    if doomed:
        session.note(f"Erased {count(doomed, 'turn')} for good.")


@policy.command()
def load(file: Path) -> None:
    """Replace the whole policy with a TOML file's."""
    session.show(session.vault.load_policy(file), _as_toml)


def _paused_line(reply: Reply) -> str:
    return one_line(
        f"Paused: {', '.join(reply['paused_projects'])}" if reply["paused_projects"] else "No project is paused."
    )


@commands.command(rich_help_panel=PANEL)
def pause() -> None:
    """Have hooks neither inject nor capture in this project, and keep none of its conversations. Tools still work."""
    session.show(session.vault.pause_project(), _paused_line)


@commands.command(rich_help_panel=PANEL)
def resume() -> None:
    """Let hooks work in this project again."""
    session.show(session.vault.resume_project(), _paused_line)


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
