"""Connecting a host and disconnecting it, step by step."""

from collections.abc import Callable

from vault.base.replies import Reply
from vault.errors import InvalidInputError, UnhealthyError
from vault.types import Initialised

from .. import client
from ..options import Options
from . import config, entry, hook_entries, plan
from .plan import Change
from .table import Host

_HOOKS_DO = "Hooks give Claude Code your memories without a tool call."
_TRANSCRIPT = "Claude Code keeps what hooks inject, and what tools return, in its own plain-text transcript."


def install(
    host: Host,
    options: Options,
    confirm: Callable[[str], bool],
    make_vault: Callable[[], Initialised],
    *,
    with_hooks: bool | None,
    yes: bool,
    dry_run: bool,
) -> Reply:
    """`make_vault` is called once `options` has taken over what an earlier entry says."""
    for path in host.files():
        entry.inherit(config.Config(path), host, options)
    launch = entry.launch(client.own_command(), options)
    reply: Reply = {"host": host.name, "dry_run": dry_run, "notes": [], "warnings": []}
    if host.has_hooks:
        with_hooks = _settle_hooks(with_hooks, yes, confirm, reply)
        launch = launch._replace(briefed=bool(with_hooks))
    elif with_hooks:
        with_hooks = None
        reply["warnings"].append("Only claude-code has hooks, so none were added.")

    def changes() -> list[Change]:
        hooks_too = host.has_hooks and with_hooks is not None
        settings = [plan.hook_settings(launch if with_hooks else None)] if hooks_too else []
        return _writable([*plan.entries(host, launch), *settings], dry_run)

    planned = changes()  # a file that cannot be changed is refused before a vault is made
    if dry_run:
        return reply | {"files": _apply(planned, dry_run)}
    made: Reply = dict(make_vault())
    reply["warnings"] += made.pop("warnings")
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
    return reply


def uninstall(host: Host, *, dry_run: bool) -> Reply:
    planned = [*plan.entries(host, None), *([plan.hook_settings(None)] if host.has_hooks else [])]
    files = _apply(_writable(planned, dry_run), dry_run)
    note = "The vault is kept." if any(file["changed"] for file in files) else f"{host.name} has no memseal entry."
    return {"host": host.name, "dry_run": dry_run, "files": files, "notes": [note]}


def _settle_hooks(wanted: bool | None, yes: bool, confirm: Callable[[str], bool], reply: Reply) -> bool | None:
    """Whether the hooks are to be there, or None to leave their file alone. What the user should know joins `reply`."""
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
        wanted = present or yes or confirm(question)
    reply["hooks"] = wanted
    reply["notes"].append(_TRANSCRIPT if wanted else f"{_HOOKS_DO} `memseal install claude-code --hooks` adds them.")
    if settings.get((), dict).get("autoMemoryEnabled") is not False:
        switch = f'"autoMemoryEnabled": false in {settings.path}'
        reply["notes"].append(f"Claude Code prefers its built-in memory. To turn that off, set {switch}.")
    return wanted if wanted or present else None


def _writable(changes: list[Change], dry_run: bool) -> list[Change]:
    for change in changes:
        if change.config.changed and not dry_run:
            change.config.require_writable()
    return changes


def _apply(changes: list[Change], dry_run: bool) -> list[Reply]:
    reports = []
    for change in changes:
        file = change.config
        backup = file.save() if file.changed and not dry_run else None
        report = {"file": str(file.path), "changed": file.changed, "difference": change.difference()}
        reports.append(report | {"backup": str(backup) if backup else None})
    return reports
