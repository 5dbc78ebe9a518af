"""Other devices, and tokens for other machines."""

from collections.abc import Iterator
from typing import Annotated

import typer

from vault.base.inputs import count, one_line
from vault.base.replies import Reply
from vault.errors import UsageError

from .. import render
from ..session import session
from .parameters import Custody

commands = typer.Typer()
PANEL = "Devices"
_URL = "A folder, or s3://BUCKET/PREFIX."


def _exchanged(reply: Reply) -> str:
    return one_line("Pushed {pushed:,} and pulled {pulled:,} records: {url}".format(**reply))


@commands.command(rich_help_panel=PANEL)
def sync(
    url: Annotated[str | None, typer.Argument(help=f"{_URL} It is remembered.")] = None,
    push: Annotated[bool, typer.Option("--push", help="Only push.")] = False,
    pull: Annotated[bool, typer.Option("--pull", help="Only pull.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Forget the replica, and sync no more.")] = False,
) -> None:
    """Exchange encrypted records with a folder or bucket."""
    if stop and (url or push or pull):
        raise UsageError("--stop goes with nothing else.", "run `memseal sync --stop`")
    if stop:
        session.show(session.vault.stop_sync(), render.fields)
    else:
        session.show(session.vault.sync(url, push=push or not pull, pull=pull or not push), _exchanged)


@commands.command(rich_help_panel=PANEL)
def link(url: Annotated[str, typer.Argument(help=_URL)], custody: Custody = None) -> None:
    """Join this device to a synced vault. Reads the recovery code."""
    result = session.vault.link(url, session.secret("Recovery code"), custody)
    session.show(result, lambda reply: [_exchanged(reply), "This device is now linked to the vault."])


@commands.command(rich_help_panel=PANEL)
def devices() -> None:
    """List the devices that write to this vault."""

    def lines(reply: Reply) -> Iterator[str]:
        for each in reply["devices"]:
            facts = f"{count(each['records'], 'record')}, the last on {each['last_write'][:10]}"
            name = one_line(each["name"]) + (" (this one)" if each["this"] else "")
            yield f"{render.short(each['id'])}  {name}  {render.dim(facts)}"

    session.show(session.vault.devices(), lines)


token = typer.Typer(help="Make, list and revoke tokens for `serve --http`.")
commands.add_typer(token, name="token", rich_help_panel=PANEL)


@token.command()
def create(
    name: Annotated[str | None, typer.Argument(help="Shown as the source of what it writes.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="It can change nothing.")] = False,
) -> None:
    """Make a token, which is shown this once. --project holds it to one project."""
    result = session.vault.create_token(name, read_only=read_only, project=session.options.project)
    session.show(result, lambda reply: reply["token"])


@token.command("list")
def list_tokens() -> None:
    """List the tokens."""

    def lines(reply: Reply) -> Iterator[str]:
        for each in reply["tokens"]:
            facts = f"{'read-only' if each['read_only'] else 'read and write'} · {each['project'] or 'any project'}"
            yield f"{render.short(each['id'])}  {one_line(each['name'])}  {render.dim(facts)}"

    session.show(session.vault.tokens(), lines)


@token.command()
def revoke(name: Annotated[str, typer.Argument(help="Its name or id.")]) -> None:
    """Refuse a token from now on."""
    session.show(session.vault.revoke_token(name), render.fields)
