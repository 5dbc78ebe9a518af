"""Connecting hosts. `vault_cli.hosts` is imported late, since every command imports this module."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from vault.base.inputs import printable
from vault.errors import InvalidInputError, UnhealthyError
from vault.types import Report

from .. import client
from ..session import Yes, session
from . import care

if TYPE_CHECKING:
    from ..hosts.plan import Change

commands = typer.Typer()
PANEL = "Set-up"
_HOSTS = "claude-code, claude-desktop, cursor, windsurf, vscode, codex, gemini, cline, zed or antigravity."
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the difference and change nothing.")]
_HOOKS_DO = "Hooks give Claude Code your memories without a tool call."
_TRANSCRIPT = "Claude Code keeps what hooks inject, and what tools return, in its own plain-text transcript."


@commands.command(rich_help_panel=PANEL)
def install(
    name: Annotated[str | None, typer.Argument(metavar="HOST", help=_HOSTS, show_default=False)] = None,
    with_hooks: Annotated[
        bool | None, typer.Option("--hooks/--no-hooks", help="Add or remove Claude Code's hooks.", show_default=False)
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Connect a host: make the vault, write an entry named memseal, and check that it starts."""
    from ..hosts import config, entry, plan, table

    if name is None:
        found = [host.name for host in table.HOSTS.values() if host.files_found()]
        if not (found and _may_ask()):
            session.show({"found": found, "hosts": list(table.HOSTS)}, _found_lines)
            return
        session.note(f"Found: {', '.join(found)}.")
        name = typer.prompt("Which host", default=found[0], err=True)
    host = table.named(name)
    for path in host.files():
        entry.inherit(config.Config(path), host, session.options)
    launch = entry.launch(client.own_command(), session.options)
    reply: Report = {"host": host.name, "dry_run": dry_run, "notes": [], "warnings": []}
    if host.has_hooks:
        with_hooks = _settle_hooks(with_hooks, yes, reply)
    elif with_hooks:
        with_hooks = None
        reply["warnings"].append("Only claude-code has hooks, so none were added.")

    def changes() -> list["Change"]:
        hooks_too = host.has_hooks and with_hooks is not None
        settings = [plan.hook_settings(launch if with_hooks else None)] if hooks_too else []
        return _writable([*plan.entries(host, launch), *settings], dry_run)

    planned = changes()  # a file that cannot be changed is refused before a vault is made
    if dry_run:
        session.show(reply | {"files": _apply(planned, dry_run)}, _lines)
        return
    made = session.vault.init()
    if made["created"]:
        care.offer_code()
    reply["warnings"] += made.pop("warnings") + session.vault._fetch_model()
    planned = changes()  # a running host may have rewritten its file during the download
    reply |= {"vault": made, "files": _apply(planned, dry_run)}
    try:
        for change in planned:
            if entry.find(change.config, host):
                written = entry.command(change.config, host), entry.environment(change.config, host)
                reply["handshake"] = client.handshake(*written)
    except UnhealthyError as error:
        raise UnhealthyError(
            f"The entry is written, but does not work as {host.name} will start it. {error.message}",
            f"{error.help}; then run `memseal install {host.name}` again",
        ) from None
    reply["notes"].append(f"Restart {host.name} to load memseal.")
    session.show(reply, _lines)


@commands.command(rich_help_panel=PANEL)
def uninstall(name: Annotated[str, typer.Argument(metavar="HOST", help=_HOSTS)], dry_run: DryRun = False) -> None:
    """Remove memseal's entry and hooks from a host. The vault stays."""
    from ..hosts import plan, table

    host = table.named(name)
    planned = [*plan.entries(host, None), *([plan.hook_settings(None)] if host.has_hooks else [])]
    files = _apply(_writable(planned, dry_run), dry_run)
    note = "The vault is kept." if any(file["changed"] for file in files) else f"{host.name} has no memseal entry."
    session.show({"host": host.name, "dry_run": dry_run, "files": files, "notes": [note]}, _lines)


def _may_ask() -> bool:
    return session.can_ask and not session.options.json


def _settle_hooks(wanted: bool | None, yes: bool, reply: Report) -> bool | None:
    """Whether the hooks are to be there, or None to leave their file alone. What the user should know joins `reply`."""
    from ..hosts import config, hook_entries

    reply["hooks"] = False
    try:
        settings = config.Config(hook_entries.file())
        present, plugins = bool(hook_entries.find(settings)), settings.get(("enabledPlugins",), dict)
    except InvalidInputError as error:
        if wanted or (wanted is None and yes):
            raise
        reply["warnings"].append(f"No hooks were added or removed. {error.message}")
        return None
    if plugins.get("memseal@memseal"):
        reply["warnings"].append("The memseal plugin is enabled too, and brings the same server and hooks. Keep one.")
    if wanted is None:
        question = f"{_HOOKS_DO}\n{_TRANSCRIPT}\nAdd the hooks?"
        wanted = present or yes or (_may_ask() and typer.confirm(question, default=True, err=True))
    reply["hooks"] = wanted
    reply["notes"].append(_TRANSCRIPT if wanted else f"{_HOOKS_DO} `memseal install claude-code --hooks` adds them.")
    if settings.get((), dict).get("autoMemoryEnabled") is not False:
        switch = f'"autoMemoryEnabled": false in {settings.path}'
        reply["notes"].append(f"Claude Code prefers its built-in memory. To turn that off, set {switch}.")
    return wanted if wanted or present else None


def _writable(changes: list["Change"], dry_run: bool) -> list["Change"]:
    for change in changes:
        if change.config.changed and not dry_run:
            change.config.require_writable()
    return changes


def _apply(changes: list["Change"], dry_run: bool) -> list[Report]:
    reports = []
    for change in changes:
        file = change.config
        backup = file.save() if file.changed and not dry_run else None
        report = {"file": str(file.path), "changed": file.changed, "difference": change.difference()}
        reports.append(report | {"backup": str(backup) if backup else None})
    return reports


def _found_lines(reply: Report) -> Iterator[str]:
    yield f"Found: {', '.join(reply['found'])}." if reply["found"] else "Found no host."
    yield f"Nothing was changed. Run `memseal install HOST` with one of {_HOSTS}"


def _lines(reply: Report) -> Iterator[str]:
    if vault := reply.get("vault"):
        verb = "Made a vault" if vault["created"] else "Using the vault"
        yield printable(f"{verb} in {vault['home']}, with its key in {vault['custody']} custody.")
    for file in reply["files"]:
        verb = "No change to" if not file["changed"] else "Would change" if reply["dry_run"] else "Changed"
        yield printable(f"{verb} {file['file']}" + (f" (backup: {file['backup']})" if file["backup"] else ""))
        for line in file["difference"] if reply["dry_run"] else []:
            yield typer.style(printable(line), fg="green" if line[0] == "+" else "red")
    yield from map(printable, filter(None, [reply.get("handshake"), *reply["notes"]]))
