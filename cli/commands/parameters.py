"""The arguments and options that several commands take, and reading those that choose memories."""

from typing import Annotated, cast

import typer

from vault.base.vocabulary import KINDS
from vault.types import MemoryFilters

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
Custody = Annotated[str | None, typer.Option(help="Where the key is kept: keychain, file or passphrase.")]
Mermaid = Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid diagram.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="An id, or any unique prefix of one.")]
AllowRemote = Annotated[
    bool, typer.Option("--allow-remote", help="Consent to sending masked text to an endpoint on another machine.")
]
Limit = Annotated[int, typer.Option("--limit", "-n", help="How many, up to 1,000.")]
Reason = Annotated[str | None, typer.Option(help="Kept in its history.")]
Kind = Annotated[str | None, typer.Option(help=f"One of: {', '.join(KINDS)}.", autocompletion=lambda: list(KINDS))]
Tags = Annotated[list[str] | None, typer.Option("--tag", "--tags", "-t", help="Repeat it, or separate with commas.")]
Since = Annotated[str | None, typer.Option(help="ISO 8601, or a phrase such as `3 days ago`.")]
Until = Annotated[str | None, typer.Option(help="Like --since.")]
Scope = Annotated[str | None, typer.Option(help="project or global.")]
Batch = Annotated[str | None, typer.Option(metavar="ID", help="What this import added; see `memseal imports`.")]
AllInProject = Annotated[bool, typer.Option("--all-in-project", help="This project's own, and none that is global.")]
Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="Ids, or any unique prefixes of them.")]
AllProjects = Annotated[bool, typer.Option("--all-projects", "--all", help="Read across all projects.")]
Supersedes = Annotated[str | None, typer.Option(metavar="ID", help="The memory that this one replaces.")]
Text = Annotated[str, typer.Argument(help="`-` reads standard input.")]


def comma_separated(repeated: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or list several with commas."""
    return [value for given in repeated or [] for value in given.split(",")]


def filters_of(
    tags: list[str] | None,
    kind: str | None,
    scope: str | None,
    since: str | None,
    until: str | None,
    batch: str | None,
    all_in_project: bool,
) -> MemoryFilters:
    """Only those that were given. An empty one counts as given, for a change to refuse it."""
    given = {
        "tags": comma_separated(tags) or None,
        "kind": kind,
        "scope": scope,
        "since": since,
        "until": until,
        "batch": batch,
        "all_in_project": all_in_project or None,
    }
    return cast(MemoryFilters, {name: value for name, value in given.items() if value is not None})
