"""A plain `memseal serve`, as hosts start it: it imports next to nothing, and leaves the work to the resident."""

import signal
import sys
from functools import partial
from typing import Any

from vault.base.settings import Settings
from vault.base.vocabulary import TOOL_GROUPS
from vault.contact import calling
from vault.contact.bridge import Bridge

from .options import Options

_FLAGS = {"--allow-erase": "allow_erase", "--rerank": "rerank", "--compact": "compact", "--briefed": "briefed"}


def run_if_possible(options: Options) -> None:
    """Returns, with the input unread, if the full command has to do it: to serve otherwise, or to explain an error."""
    if options.incomplete or (choices := _choices(options.rest[1:])) is None:
        return
    try:
        settings = Settings.from_environment(options.home, options.project)
    except (OSError, RuntimeError):
        return
    if not settings.uses_resident:
        return
    attempt = partial(calling.as_client, settings, "server", **choices)
    first = attempt()
    if first.wait() or not first.has_failed:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        Bridge(first, attempt, [sys.executable, "-P", "-m", "vault_cli", *sys.argv[1:]]).run()


def _choices(arguments: list[str]) -> dict[str, Any] | None:
    groups, flags, remaining = [], {}, iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name == "--tools":
            groups += [group.strip().lower() for group in (value if equals else next(remaining, "")).split(",")]
        elif argument in _FLAGS:
            flags[_FLAGS[argument]] = True
        else:
            return None
    return {"tools": groups, "flags": flags} if set(groups) <= set(TOOL_GROUPS) else None
