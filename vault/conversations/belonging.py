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
from vault.ledger.records import Fields
from vault.masking.names import project_name
from vault.store.transaction import Transaction
from vault.store.write_lock import BRIEFLY

FOLDERS = "folder"  # a space of local rows
_TIME_TO_START = 60_000  # milliseconds by which a prompt may precede the note of its server


class Place(NamedTuple):
    project: str  # empty for the global scope
    parents: tuple[str, ...] = ()  # with which it is paused too
    work_tree: str = ""  # git's name for a linked one or, outside any repository, the folder

    @property
    def projects(self) -> list[str]:
        return [self.project, *self.parents]


class Folder(NamedTuple):
    """Where the turns of one folder go."""

    place: Place
    named: str = ""  # the project with which its agent was started, if that was named
    named_since: int = 0

    def place_at(self, time: int) -> Place:
        """A repository's older turns stay its own, and its pause holds under any name."""
        if self.named and (not self.place.project or time >= self.named_since - _TIME_TO_START):
            return Place(self.named, tuple(self.place.projects))
        return self.place


def folder_of(tx: Transaction, context: Context, host: str, folder: str) -> Folder:
    if host in PERSONAL_CHATS:  # each is a project, so that no coding agent reads them
        return Folder(Place(host))
    if host not in FOLLOWED_HOSTS:
        return Folder(Place(context.project, *context.checkout))
    path = Path(folder or host)
    noted = (path.is_absolute() and tx.local.get(FOLDERS, _key(path))) or {}
    return Folder(_place_by_itself(path, noted), noted.get("named", ""), noted.get("named_since", 0))


def _place_by_itself(folder: Path, noted: Fields) -> Place:
    is_there = folder.is_absolute() and os.path.isdir(folder)  # noqa: PTH112 - it never raises
    if noted and not is_there:
        return Place(noted["project"], tuple(noted["parents"]), noted["work_tree"])
    if folder.is_absolute() and (place := _of_repository(folder)).project:
        return place
    if is_there:  # global, as are the memories of an agent that works outside any repository
        return Place("", (), as_work_tree(folder))
    # It is gone, or on another machine. It may have been a repository, whose turns must not become global.
    return Place(project_name(folder.as_posix()))


def _of_repository(folder: Path) -> Place:
    if not (project := repository.project_of(folder)):
        return Place("")
    parents, work_tree = repository.checkout_of(folder)
    return Place(project_name(project), tuple(map(project_name, parents)), work_tree)


def as_work_tree(folder: Path) -> str:
    return os.path.realpath(folder).encode(errors="backslashreplace").decode()


def note_folder(context: Context) -> None:
    """Remember an agent's project, which its folder does not tell if that was named, nor once the folder is gone."""
    key, place = _key(context.settings.directory), _of_repository(context.settings.directory)
    named = context.project if context.settings.project else ""
    if not (named or place.project):  # an earlier name stays, or a plain hook beside a server would make turns global
        return
    with context.store.reading() as tx:
        before = tx.local.get(FOLDERS, key) or {}
    since = before["named_since"] if before.get("named") == named else context.settings.now()
    note = {**place._asdict(), "parents": list(place.parents), "named": named, "named_since": since}
    if context.store.is_open and note != before:
        with suppress(BusyError, StorageError), context.store.writing(create=False, seconds=5 * BRIEFLY) as tx:
            tx.local.put(FOLDERS, key, note)


def _key(folder: Path) -> str:
    return sha256(os.path.normcase(as_work_tree(folder)).encode()).hexdigest()
