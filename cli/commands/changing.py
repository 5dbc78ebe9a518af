"""Changing memories that are there: forgetting, erasing, moving and correcting them."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from vault.errors import UsageError
from vault.types import ChangedMany, MemoryFilters

from .. import previews, render
from ..session import session
from .memories import PANEL
from .parameters import AllInProject, Batch, DryRun, Id, Ids, Kind, Reason, Scope, Since, Tags, Until, Yes, filters_of

commands = typer.Typer()


@commands.command(rich_help_panel=PANEL)
def forget(
    id: Ids = None,
    tags: Tags = None,
    kind: Kind = None,
    scope: Scope = None,
    since: Since = None,
    until: Until = None,
    batch: Batch = None,
    all_in_project: AllInProject = False,
    reason: Reason = None,
    replaced_by: Annotated[str | None, typer.Option(metavar="ID", help="The memory that holds instead.")] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Destroy them and their versions, on every device.")] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Retire memories, by id or by filter, or erase them for good."""
    ids, filters = id or [], filters_of(tags, kind, scope, since, until, batch, all_in_project)
    if erase and replaced_by:
        raise UsageError("--erase does not go with --replaced-by.", "give one of them")
    if not ids and not filters:
        raise UsageError("No memories are chosen.", "give ids or a filter; see `memseal forget --help`")
    if len(ids) == 1 and not filters and not dry_run:
        _forget_one(ids[0], reason, replaced_by, erase=erase, yes=yes)
    elif replaced_by:
        raise UsageError("--replaced-by takes one memory.", "give one id, with no filter and no --dry-run")
    elif erase:
        _after_a_preview(session.vault.erase_many, ids, filters, {}, previews.erased, dry_run=dry_run, yes=yes)
    else:
        change, options = session.vault.forget_many, {"reason": reason}
        _after_a_preview(change, ids, filters, options, previews.forgotten, dry_run=dry_run, yes=yes)


def _forget_one(id: str, reason: str | None, replaced_by: str | None, *, erase: bool, yes: bool) -> None:
    if not erase:
        session.show(session.vault.forget(id, reason, replaced_by=replaced_by), render.outcome)
        return
    shown = None
    if not yes:
        preview = session.vault.preview_erase(id)
        session.note("\n".join(previews.all_that_is_erased(preview)))
        session.confirm("Erase all this for good?", yes)
        shown = [memory["id"] for memory in preview["memories"]]
    session.show(session.vault.erase(id, no_more_than=shown), render.outcome)


@commands.command(rich_help_panel=PANEL)
def move(
    id: Ids = None,
    to_project: Annotated[str | None, typer.Option(metavar="NAME", help="Where they belong from now on.")] = None,
    to_global: Annotated[bool, typer.Option("--to-global", help="Every project sees them from now on.")] = False,
    tags: Tags = None,
    kind: Kind = None,
    scope: Scope = None,
    since: Since = None,
    until: Until = None,
    batch: Batch = None,
    all_in_project: AllInProject = False,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Move memories, by id or by filter, to another project or to the global scope."""
    filters = filters_of(tags, kind, scope, since, until, batch, all_in_project)
    options = {"to_project": to_project, "to_global": to_global}
    _after_a_preview(session.vault.move, id or [], filters, options, previews.moved, dry_run=dry_run, yes=yes)


def _after_a_preview(
    change: Callable[..., ChangedMany],
    ids: Sequence[str],
    filters: MemoryFilters,
    options: dict[str, Any],
    lines: previews.Lines,
    *,
    dry_run: bool,
    yes: bool,
) -> None:
    result = change(ids, **filters, **options, dry_run=dry_run or not yes)
    if dry_run or yes or not result["ids"]:
        session.show({**result, "dry_run": dry_run}, lines)
        return
    session.note("\n".join([*lines(dict(result)), *(f"warning: {each}" for each in result["warnings"])]))
    session.confirm("Go ahead?", yes, why="This asks first")
    # By their ids, to leave out what has come to match while the question stood. An erase also takes later versions.
    if "erased" in result:
        options = {"no_more_than": [memory["id"] for memory in result["memories"]]}
    session.show(change(result["ids"], **options), previews.once_seen(lines))


@commands.command(rich_help_panel=PANEL)
def edit(
    id: Id,
    text: Annotated[str | None, typer.Argument(help="`-` reads standard input. Default: edit it here.")] = None,
) -> None:
    """Correct a memory's text. The old one stays in its history."""
    if text is None and not session.can_ask:
        raise UsageError("There is no terminal to edit on.", "give the new text, or `-` to read it from standard input")
    if text is None:
        [memory] = session.vault.list_memories([id]).memories
        # For one that is retired there is nothing to type: the refusal below says what became of it.
        id, text = memory.id, _edited_in_place(memory.text) if memory.state in (None, "active", "expired") else ""
    else:
        text = session.text(text)
    session.show(session.vault.edit(id, text), lambda reply: render.stored(reply, "The current version is"))


def _edited_in_place(text: str) -> str:
    """An outside editor would need a file, which would hold the text unencrypted."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyBindings
    from prompt_toolkit.output import create_output

    keys = KeyBindings()
    keys.add("enter")(lambda event: event.current_buffer.validate_and_handle())
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    session.note("Enter saves, Alt+Enter begins a new line, and Ctrl+C leaves it as it was.")
    prompt = PromptSession[str](multiline=True, key_bindings=keys, output=create_output(always_prefer_tty=True))
    try:
        return prompt.prompt("> ", default=text)
    except EOFError:
        raise typer.Abort from None
