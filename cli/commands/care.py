"""Making a vault and keeping it alive."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vault.base import times
from vault.base.inputs import count, printable
from vault.base.replies import Reply
from vault.base.vocabulary import NOTHING_WAITS, UNLOCK_HOURS

from .. import render
from ..session import session
from .parameters import AllowRemote, Custody, Yes

commands = typer.Typer()
PANEL = "Care"


def code_lines(reply: Reply) -> Iterator[str]:
    yield f"Your recovery code:\n\n    {render.bold(reply['code'])}\n"
    yield "Copy it to paper. Without it a lost keychain is a lost vault; with it anyone can open a copy of the vault."


def _may_show_code() -> bool:
    """Only to a person: a pipe or a log would keep it."""
    return sys.stdout.isatty() and not session.options.json


def offer_code() -> None:
    if _may_show_code():
        session.show(session.vault.recovery_code(), code_lines)


@commands.command(rich_help_panel="Set-up")
def init(custody: Custody = None) -> None:
    """Make the vault and fetch the model. The first write would make it too. Accepts a vault that is refused."""
    result = session.vault.set_up(custody, accept=True)
    verb = "Made a vault" if result["created"] else "There is a vault"
    session.show(result, lambda reply: f"{verb} in {reply['home']}, with its key in {reply['custody']} custody.")
    if result["created"]:
        offer_code()


@commands.command(rich_help_panel=PANEL)
def status() -> None:
    """Show counts and settings."""
    session.show(session.vault.status(), lambda reply: render.fields({**reply, "next_step": _next_step(reply)}))


def _next_step(status: Reply) -> str:
    """The reply's own is also for agents and programs, so it names no command."""
    if not status["exists"]:
        return "run `memseal install`"
    if status["pending_vectors"] and status["next_step"] == NOTHING_WAITS:
        return "a running server makes the pending vectors, or run `memseal reembed`"
    return str(status["next_step"])


@commands.command(rich_help_panel=PANEL)
def verify(
    accept_rollback: Annotated[bool, typer.Option("--accept-rollback", help="Going back in time was meant.")] = False,
) -> None:
    """Check pages, seals, chains, views and the witness."""
    result = session.vault.verify(accept_rollback=accept_rollback)
    session.show(result, lambda reply: f"The vault is whole: {count(reply['records'], 'record')} checked.")


@commands.command(rich_help_panel=PANEL)
def repair(
    backup: Annotated[Path | None, typer.Option("--backup", "--from", help="Fill the gaps from this backup.")] = None,
    older_code: Annotated[bool, typer.Option("--older-code", help="Ask for the backup's own recovery code.")] = False,
    yes: Yes = False,
) -> None:
    """Set a damaged database aside and save every record that can be read."""
    session.confirm("Replace the database with what can be read from it?", yes)
    result = session.vault.repair(backup, session.secret("The backup's recovery code") if older_code else None)
    session.show(result, render.fields)


@commands.command(rich_help_panel=PANEL)
def backup(file: Path) -> None:
    """Write one encrypted file that opens with the recovery code."""
    result = session.vault.backup(file)
    session.show(result, lambda reply: f"Wrote {count(reply['records'], 'record')} to {reply['file']}.")


@commands.command(rich_help_panel=PANEL)
def restore(file: Path, custody: Custody = None) -> None:
    """Make a vault from a backup, or merge one in. Reads the recovery code."""
    result = session.vault.restore(file, session.secret("Recovery code"), custody)
    session.show(result, lambda reply: f"Restored: {reply['added']:,} of {reply['records']:,} records were new here.")


@commands.command(rich_help_panel=PANEL)
def reembed(
    model: Annotated[str | None, typer.Argument(help="default, a model's name or folder, or openai:NAME.")] = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Move to another embedding model or, with none, fill in missing vectors."""
    session.show(session.vault.reembed(model, allow_remote=allow_remote), render.fields)


@commands.command(rich_help_panel=PANEL)
def unlock(
    duration: Annotated[str, typer.Option("--for", help="Such as 30m, 8h or 2d.")] = f"{UNLOCK_HOURS}h",
) -> None:
    """Give the passphrase once, so that servers and hooks need no passphrase file."""
    seconds = times.duration("--for", duration)
    is_piped = not (session.can_ask or session.settings.passphrase_file)
    result = session.vault.unlock(session.text("-") if is_piped else None, seconds=seconds)
    session.show(result, lambda reply: f"Unlocked for agents until {reply['unlocked_until']}, or `memseal lock`.")


@commands.command(rich_help_panel=PANEL)
def lock() -> None:
    """End the resident process, and with it an unlock."""
    result = session.vault.lock()
    session.show(result, lambda reply: "The resident has ended." if reply["ended"] else "No resident was running.")


key = typer.Typer(help="Show, recover, move and rotate the key.")
commands.add_typer(key, name="key", rich_help_panel=PANEL)


@key.command()
def recovery() -> None:
    """Show the recovery code."""
    session.show(session.vault.recovery_code(), code_lines if sys.stdout.isatty() else lambda reply: reply["code"])


@key.command()
def recover(custody: Custody = None) -> None:
    """Put the key back, from the recovery code."""
    result = session.vault.recover_key(session.secret("Recovery code"), custody)
    session.show(result, lambda reply: _with_key_file(f"The key is back, in {reply['custody']} custody.", reply))


@key.command()
def move(custody: Annotated[str, typer.Argument(help="keychain, file or passphrase.")]) -> None:
    """Hand the key to another custody."""
    result = session.vault.move_key(custody)
    session.show(result, lambda reply: _with_key_file(f"The key is now in {reply['custody']} custody.", reply))


@key.command()
def rotate(
    new_passphrase: Annotated[
        bool, typer.Option("--new-passphrase", help="Change the passphrase too. Reads the new one.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Replace the key and the recovery code."""
    session.confirm("Replace the key? The present recovery code will no longer open this vault.", yes)
    if session.vault.is_under_passphrase() and not (new_passphrase or yes):
        question = "Choose a new passphrase too? The present one opens every old copy of the folder."
        new_passphrase = typer.confirm(question, default=True, err=True)
    run = session.vault.rotate_key_before_showing_code if _may_show_code() else session.vault.rotate_key
    result = run(new_passphrase=session.new_passphrase() if new_passphrase else None)
    session.show(result, lambda reply: _with_key_file("The vault has a new key.", reply))
    offer_code()


def _with_key_file(line: str, reply: Reply) -> Iterator[str]:
    yield line
    if "key_file" in reply:
        yield printable(f"It was written to {reply['key_file']}.")
