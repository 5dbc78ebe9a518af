"""The project and work tree to which a turn belongs."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from vault.base import repository
from vault.base.vocabulary import FOLLOWED_HOSTS, PERSONAL_CHATS
from vault.context import Context
from vault.errors import BusyError, StorageError
from vault.masking.names import project_name
from vault.store.transaction import Transaction
from vault.store.write_lock import BRIEFLY

_FOLDERS = "folder"  # a space of local rows


class Place(NamedTuple):
    project: str  # empty for the global scope
    parents: tuple[str, ...] = ()
    work_tree: str = ""  # git's name for a linked one or, outside any repository, the folder

    @property
    def projects(self) -> list[str]:
        return [self.project, *self.parents]


def place_of(tx: Transaction, context: Context, host: str, folder: str) -> Place:
    if host in PERSONAL_CHATS:  # each is a project, so that no coding agent reads them
        return Place(host)
    if host not in FOLLOWED_HOSTS:
        return Place(context.project, *context.checkout)
    path = Path(folder or host)
    noted = tx.local.get(_FOLDERS, _key(path)) if path.is_absolute() else None
    is_there = path.is_absolute() and os.path.isdir(path)  # noqa: PTH112 - it never raises
    if noted and (noted["is_named"] or not is_there):
        return Place(noted["project"], tuple(noted["parents"]), noted["work_tree"])
    if path.is_absolute() and (project := repository.project_of(path)):
        parents, work_tree = repository.checkout_of(path)
        return Place(project_name(project), tuple(map(project_name, parents)), work_tree)
    if is_there:  # global, as are the memories of an agent that works outside any repository
        return Place("", (), as_work_tree(path))
    # It is gone, or on another machine. It may have been a repository, whose turns must not become global.
    return Place(project_name(path.as_posix()))


def as_work_tree(folder: Path) -> str:
    return os.path.realpath(folder).encode(errors="backslashreplace").decode()


def note_folder(context: Context) -> None:
    """Remember an agent's project, which its folder does not tell if that was named, nor once the folder is gone."""
    key, (parents, work_tree) = _key(context.settings.directory), context.checkout
    place = {"project": context.project, "parents": list(parents), "work_tree": work_tree}
    note = {**place, "is_named": bool(context.settings.project)} if context.project else None
    with context.store.reading() as tx:
        if not context.store.is_open or tx.local.get(_FOLDERS, key) == note:
            return
    with suppress(BusyError, StorageError), context.store.writing(create=False, seconds=5 * BRIEFLY) as tx:
        if note:
            tx.local.put(_FOLDERS, key, note)
        else:
            tx.local.delete(_FOLDERS, key)


def _key(folder: Path) -> str:
    return sha256(os.path.normcase(as_work_tree(folder)).encode()).hexdigest()
