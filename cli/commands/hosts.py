"""Connecting hosts. `vault_cli.hosts` is imported late, since every command imports this module."""

from collections.abc import Iterator
from typing import Annotated

import typer

from vault.base.inputs import printable
from vault.base.replies import Reply
from vault.types import Initialised

from ..session import session
from . import care
from .parameters import DryRun, Yes

commands = typer.Typer()
PANEL = "Set-up"
_HOSTS = (
    "claude-code, claude-desktop, cursor, windsurf, vscode, codex, gemini, cline, zed, antigravity, "
    "opencode or copilot."
)
_IF_THERE_IS_ANOTHER_VAULT = (
    "This vault is new. If you have one elsewhere, run `memseal link` or `memseal restore` before you import or "
    "store anything."
)


@commands.command(rich_help_panel=PANEL)
def install(
    name: Annotated[str | None, typer.Argument(metavar="HOST", help=_HOSTS, show_default=False)] = None,
    with_hooks: Annotated[
        bool | None, typer.Option("--hooks/--no-hooks", help="Add or remove the host's hooks.", show_default=False)
    ] = None,
    with_trust: Annotated[
        bool | None,
        typer.Option(
            "--trust/--no-trust", help="Let the host use memseal without asking, or take that back.", show_default=False
        ),
    ] = None,
    import_conversations: Annotated[
        bool | None,
        typer.Option(
            "--import-conversations/--no-import-conversations",
            help="Import every host's past conversations. --yes alone does not.",
            show_default=False,
        ),
    ] = None,
    keep_conversations: Annotated[
        bool | None,
        typer.Option(
            "--keep-conversations/--no-keep-conversations",
            help="Keep new conversations from now on. --yes alone does not.",
            show_default=False,
        ),
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Connect a host: make the vault, write an entry named memseal, and check that it starts."""
    from ..hosts import conversations, installing, table

    if name is None:
        found = [host.name for host in table.HOSTS.values() if host.files_found()]
        if not (found and _may_ask()):
            session.show({"found": found, "hosts": list(table.HOSTS)}, _found_lines)
            return
        session.note(f"Found: {', '.join(found)}.")
        name = typer.prompt("Which host", default=found[0], err=True)
    reply = installing.install(
        table.named(name),
        session.options,
        _confirm,
        _make_vault,
        with_hooks=with_hooks,
        with_trust=with_trust,
        yes=yes,
        dry_run=dry_run,
    )
    if _may_ask() and not dry_run and reply["vault"]["created"]:
        session.note(_IF_THERE_IS_ANOTHER_VAULT)
    confirm = _confirm if _may_ask() and not yes else None
    conversations.offer(session.vault, confirm, reply, to_import=import_conversations, to_keep=keep_conversations)
    if not dry_run:
        reply["notes"].append(f"Restart {reply['host']} to load memseal.")
    session.show(reply, _lines)


@commands.command(rich_help_panel=PANEL)
def uninstall(name: Annotated[str, typer.Argument(metavar="HOST", help=_HOSTS)], dry_run: DryRun = False) -> None:
    """Remove memseal's entry, hooks and permission from a host. The vault stays."""
    from ..hosts import installing, table

    session.show(installing.uninstall(table.named(name), dry_run=dry_run), _lines)


def _may_ask() -> bool:
    return session.can_ask and not session.options.json


def _confirm(question: str, by_default: bool) -> bool:
    session.end_progress()  # a bar would be drawn over the question
    return _may_ask() and typer.confirm(printable(question), default=by_default, err=True)


def _make_vault() -> Initialised:
    made = session.vault.set_up()
    if made["created"]:
        care.offer_code()
    return made


def _found_lines(reply: Reply) -> Iterator[str]:
    yield f"Found: {', '.join(reply['found'])}." if reply["found"] else "Found no host."
    yield f"Nothing was changed. Run `memseal install HOST` with one of {_HOSTS}"


def _lines(reply: Reply) -> Iterator[str]:
    if vault := reply.get("vault"):
        verb = "Made a vault" if vault["created"] else "Using the vault"
        yield printable(f"{verb} in {vault['home']}, with its key in {vault['custody']} custody.")
    for file in reply["files"]:
        verb = "No change to" if not file["changed"] else "Would change" if reply["dry_run"] else "Changed"
        yield printable(f"{verb} {file['file']}" + (f" (backup: {file['backup']})" if file["backup"] else ""))
        for line in file["difference"] if reply["dry_run"] else []:
            yield typer.style(printable(line), fg="green" if line[0] == "+" else "red")
    yield from map(printable, filter(None, [reply.get("handshake"), *reply["notes"]]))
