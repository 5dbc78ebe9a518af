"""Importing and exporting."""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vault.base.inputs import one_line
from vault.base.replies import Reply

from .. import render
from ..session import session

commands = typer.Typer()
PANEL = "In and out"


@commands.command("import", rich_help_panel=PANEL)
def import_file(
    file: Annotated[Path, typer.Argument(help="A file, or a folder of Claude Code's memory.")],
    format: Annotated[str | None, typer.Option(help="Default: recognised by content.")] = None,
    encoding: Annotated[str | None, typer.Option(help="For a file that is not UTF-8 and has no BOM.")] = None,
    date_order: Annotated[str | None, typer.Option(help="dmy or mdy, for dates like 01/02/2026.")] = None,
    scope: Annotated[str | None, typer.Option(help="project or global.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
) -> None:
    """Import memories from JSON Lines, an export or another tool."""

    def lines(reply: Reply) -> Iterator[str]:
        yield from (f"+ {one_line(memory['text'])}" for memory in reply.get("preview", []))
        for skip in reply["skips"]:
            yield one_line(f"Skipped {skip.get('file', '')} line {skip['line']}: {skip['reason']}")
        yield (
            f"{'Would import' if dry_run else 'Imported'} {render.count(reply['imported'], 'memory', 'memories')} "
            f"({reply['format']}): {reply['masked']:,} masked, {reply['duplicates']:,} already there, "
            f"{reply['skipped']:,} skipped."
        )

    result = session.vault.import_file(
        file, format=format, encoding=encoding, date_order=date_order, scope=scope, dry_run=dry_run
    )
    session.show(result, lines)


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
