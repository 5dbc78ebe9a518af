"""Importing, taking an import back, and exporting."""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vault.base.inputs import count, one_line
from vault.base.replies import Reply
from vault.base.times import local_day

from .. import previews, render
from ..session import session
from .parameters import DryRun, Scope, Yes

commands = typer.Typer()
PANEL = "In and out"


@commands.command("import", rich_help_panel=PANEL)
def import_file(
    file: Annotated[Path, typer.Argument(help="A file, a folder of notes, or `-` for standard input.")],
    format: Annotated[str | None, typer.Option(help="Default: by the file's name, or else by its content.")] = None,
    encoding: Annotated[str | None, typer.Option(help="For a file that is not UTF-8 and has no BOM.")] = None,
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for dates like 01/02/2026.")] = None,
    scope: Scope = None,
    replace: Annotated[bool, typer.Option("--replace", help="Retire what the file said before, and no more.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Import memories from notes, rules, an export or another tool."""

    def lines(reply: Reply) -> Iterator[str]:
        yield from (f"+ {one_line(memory['text'])}" for memory in reply.get("preview", []))
        yield from previews.retired(reply)
        yield from previews.skips(reply)
        yield (
            f"{'Would import' if dry_run else 'Imported'} {count(reply['imported'], 'memory', 'memories')} "
            f"({reply['format']}): {reply['masked']:,} masked, {reply['duplicates']:,} already there, "
            f"{reply['skipped']:,} skipped" + (f", {reply['retired']:,} retired." if replace else ".")
        )
        if "turns" in reply:
            yield f"And {count(reply['turns'], 'turn')}, which only `memseal conversations erase` takes back."
        if reply["batch"]:
            yield render.dim(f"`memseal imports undo {reply['batch'][:8]}` takes it back.")

    result = session.vault.import_file(
        file, format=format, encoding=encoding, date_order=date_order, scope=scope, replace=replace, dry_run=dry_run
    )
    session.show(result, previews.conversations_imported if "conversations" in result else lines)


imports = typer.Typer()
commands.add_typer(imports, name="imports", rich_help_panel=PANEL)


@imports.callback(invoke_without_command=True)
def list_imports(context: typer.Context) -> None:
    """List past imports, and take one back."""

    def lines(reply: Reply) -> Iterator[str]:
        for each in reply["imports"]:
            yield f"{render.short(each['batch'])}  {one_line(each['source'])}"
            facts = [
                local_day(each["created"]),
                f"{count(each['memories'], 'active memory', 'active memories')} from it",
            ]
            yield render.under_an_id(" · ".join([*facts, "undone"] if each["undone"] else facts))
        if not reply["imports"]:
            yield "There are no imports."

    if context.invoked_subcommand is None:
        session.show(session.vault.imports(), lines)


@imports.command()
def undo(
    batch: Annotated[str, typer.Argument(help="An import's id, or any unique prefix of one.")],
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Forget what an import added, except what was also stored in another way."""
    lines: previews.Lines = previews.import_undone
    if session.can_ask and not (dry_run or yes):  # a script has named the import, and a new import reverses this
        session.note("\n".join(lines(dict(session.vault.undo_import(batch, dry_run=True)))))
        session.confirm("Go ahead?", yes)
        lines = previews.once_seen(lines)
    session.show(session.vault.undo_import(batch, dry_run=dry_run), lines)


@commands.command(rich_help_panel=PANEL)
def export(
    file: Annotated[Path | None, typer.Argument(help="Default: standard output.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The same as the argument.")] = None,
    format: Annotated[str | None, typer.Option(help="json (default, with all history) or markdown.")] = None,
) -> None:
    """Write all projects, or the one given by --project, as plain text."""
    path = file or output
    format = format or ("markdown" if path and path.suffix.lower() == ".md" else "json")
    session.note("warning: an export is plain text. Whoever can read it can read your memories.")
    if path and str(path) != "-":
        result = session.vault.export(path, format=format, project=session.options.project)
        session.show({**result, "file": str(path)}, render.fields)
    elif session.options.json:
        result = session.vault.export(text := io.StringIO(), format=format, project=session.options.project)
        session.show(json.loads(text.getvalue()) if result["format"] == "json" else {"text": text.getvalue()}, str)
    else:
        session.vault.export(sys.stdout, format=format, project=session.options.project)
