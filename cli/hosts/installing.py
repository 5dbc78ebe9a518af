"""Connecting a host and disconnecting it, step by step."""

from collections.abc import Callable

from vault.base.replies import Reply
from vault.errors import UnhealthyError
from vault.types import Initialised

from .. import client
from ..hook_table import HOOKS
from ..options import Options
from . import config, entry
from .choices import Choices, Confirm
from .plan import Plan
from .table import Host


def install(
    host: Host,
    options: Options,
    confirm: Confirm,
    make_vault: Callable[[], Initialised],
    *,
    with_hooks: bool | None,
    with_trust: bool | None,
    yes: bool,
    dry_run: bool,
) -> Reply:
    """`make_vault` is called once `options` has taken over what an earlier entry says."""
    for path in host.files():
        entry.inherit(config.Config(path), host, options)
    launch = entry.launch(client.own_command(), options)
    choices = Choices(host, launch, confirm, yes=yes)
    choices.settle_hooks(with_hooks)
    choices.settle_trust(with_trust)
    if host.has_hooks and HOOKS[host.name].is_proven:
        launch = launch._replace(briefed=choices.will_run_hooks)

    def planned() -> Plan:
        plan = Plan(host)
        plan.add_entries(launch)
        choices.add_to(plan)
        return _writable(plan, dry_run)

    reply: Reply = {"host": host.name, "dry_run": dry_run, **choices.outcome}
    reply |= {"notes": [*choices.notes, *filter(None, [host.advice])], "warnings": choices.warnings}
    plan = planned()  # a file that cannot be changed is refused before a vault is made
    if dry_run:
        return reply | {"files": _apply(plan, dry_run)}
    made: Reply = dict(make_vault())
    reply["warnings"] += made.pop("warnings")
    plan = planned()  # a running host may have rewritten its file during the download
    reply |= {"vault": made, "files": _apply(plan, dry_run)}
    try:
        for file in plan.entry_files:
            reply["handshake"] = client.handshake(entry.command(file, host), entry.environment_at_start(file, host))
    except UnhealthyError as error:
        raise UnhealthyError(
            f"The entry is written, but does not work as {host.name} will start it. {error.message}",
            f"{error.help}; then run `memseal install {host.name}` again",
        ) from None
    return reply


def uninstall(host: Host, *, dry_run: bool) -> Reply:
    plan = Plan(host)
    plan.remove_all()
    files = _apply(_writable(plan, dry_run), dry_run)
    note = "The vault is kept." if any(file["changed"] for file in files) else f"{host.name} has no memseal entry."
    return {"host": host.name, "dry_run": dry_run, "files": files, "notes": [note]}


def _writable(plan: Plan, dry_run: bool) -> Plan:
    for file in plan.differences:
        if file.changed and not dry_run:
            file.require_writable()
    return plan


def _apply(plan: Plan, dry_run: bool) -> list[Reply]:
    reports = []
    for file, difference in plan.differences.items():
        backup = file.save() if file.changed and not dry_run else None
        report = {"file": str(file.path), "changed": file.changed, "difference": difference}
        reports.append(report | {"backup": str(backup) if backup else None})
    return reports
