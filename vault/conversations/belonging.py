"""The project and work tree to which a turn belongs."""

import os
from pathlib import Path
from typing import NamedTuple

from vault.base import repository
from vault.base.vocabulary import FOLLOWED_HOSTS
from vault.context import Context
from vault.masking.names import project_name

PERSONAL_CHATS = ("chatgpt", "claude.ai")  # each is a project, so that no coding agent reads them


class Place(NamedTuple):
    project: str  # empty for the global scope
    checkout: repository.Checkout = repository.Checkout()


def place_of(context: Context, host: str, folder: str) -> Place:
    if host in PERSONAL_CHATS:
        return Place(host)
    if host not in FOLLOWED_HOSTS:
        return Place(context.project, context.checkout)
    path = Path(folder or host)
    if path.is_absolute() and (project := repository.project_of(path)):
        checkout = repository.checkout_of(path)
        return Place(project_name(project), checkout._replace(parents=tuple(map(project_name, checkout.parents))))
    if path.is_absolute() and os.path.isdir(path):  # noqa: PTH112 - it never raises
        return Place("")  # as for the memories of an agent that works outside any repository
    # It is gone, or on another machine. It may have been a repository, whose turns must not become global.
    return Place(project_name(path.as_posix()))
