"""Whether a host can still start the program that its settings name."""

import shutil
from pathlib import Path
from typing import Literal

from vault.errors import InvalidInputError, explained
from vault.types import Check

from . import entry, hook_entries
from .config import Config
from .table import Host


def check(host: Host) -> Check | None:
    programs: list[tuple[Path, str]] = []
    unread = None
    for path in [*host.files(), *([hook_entries.file()] if host.has_hooks else [])]:
        try:
            programs += [(path, program) for program in _programs(path, host)]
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
    files = dict.fromkeys(str(path) for path, _ in programs)
    return {"name": host.name, "status": "ok", "detail": f"Connected in {' and '.join(files)}."} if files else None


def _programs(path: Path, host: Host) -> list[str]:
    if not path.exists() or entry.NAME.encode() not in path.read_bytes():
        return []  # the faults of a file that never names us are not ours to report
    config = Config(path)
    if path == hook_entries.file():
        return [hook_entries.command(hook)[0] for hook in hook_entries.find(config).values()]
    program = entry.command(config, host)[0]
    return [program] if program else []
