"""Whether a host has our entry, can still start the program that its settings name, and will run our hooks."""

import shutil
from pathlib import Path
from typing import Literal

from vault.errors import InvalidInputError, explained
from vault.types import Check

from . import entry, hook_entries
from .config import Config
from .plan import Plan
from .table import Host


def check(host: Host) -> Check | None:
    programs: list[tuple[Path, str]] = []
    unread, has_entry, has_untrusted_hooks = None, False, False
    plan, hook_files = Plan(host), [host.hook_file()] if host.has_hooks else []
    for path in dict.fromkeys([*host.files(), *hook_files]):  # Gemini CLI has one file for both
        try:
            if not entry.is_named_in(path):
                continue
            if path in host.files():
                config = Config(path)
                has_entry |= bool(entry.find(config, host))
                if program := entry.command(config, host)[0]:  # an entry that connects to a URL has none
                    programs.append((path, program))
            if path in hook_files:
                programs += [(path, hook_entries.command(hook)[0]) for hook in plan.hooks().values()]
                has_untrusted_hooks = bool(plan.missing(plan.trust_in_hooks()))
        except (InvalidInputError, OSError) as error:
            unread = explained(error)

    def fault(
        status: Literal["warning", "failed"], detail: str, help: str = f"run `memseal install {host.name}` again"
    ) -> Check:
        return {"name": host.name, "status": status, "detail": detail, "help": help}

    for path, program in programs:
        if not shutil.which(program):
            return fault("failed", f"{path} starts {program}, which is gone or cannot be run.")
    if unread:
        return fault("warning", unread.message, unread.help)
    for path, program in programs:
        if not Path(program).is_absolute():
            return fault("warning", f"{path} looks for {program} on a PATH that the host may not have.")
    if has_untrusted_hooks:
        help = f"trust them with /hooks in {host.name}, or run `memseal install {host.name} --trust`"
        return fault("warning", f"The hooks in {host.hook_file()} seem not to be trusted, and then do not run.", help)
    if programs and not has_entry:
        return fault("warning", f"The hooks are there, but {host.files()[0]} has no entry that gives memseal's tools.")
    files = dict.fromkeys(str(path) for path, _ in programs)
    return {"name": host.name, "status": "ok", "detail": f"Connected in {' and '.join(files)}."} if files else None
