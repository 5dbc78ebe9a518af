"""One stay on the page, from a link until it locks, and what its screens and actions give back."""

import hmac
import json
import secrets
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from starlette.datastructures import QueryParams

from vault.base import patience
from vault.errors import ConflictError
from vault.internal import InternalVault
from vault.types import Check, Memory, Projects

T = TypeVar("T")
Place = dict[str, str]
"""What was typed or chosen on a screen."""

_MOST_PLACES = 20_000
_MOST_OFFERS = 50
_MOST_MEMORIES = 1000  # that one list gives
_FRESH_FOR = 5 * 60_000  # milliseconds, after which what has expired is noticed
# Stands before a project's name in a form. The global scope's name is empty, and would otherwise read as no choice.
_PROJECT = "in:"


class Screen:
    """A template with its values. A dialog is one too."""

    def __init__(self, template: str, /, **values: Any) -> None:
        self.template, self.values = template, values


@dataclass
class Done:
    """What an action has done. The screen is then shown anew."""

    notice: str
    warnings: Sequence[str] = ()
    undo: "Offer | None" = None
    new_ids: Mapping[str, str | None] = field(default_factory=dict)  # for a screen about an old one; None if it is gone
    link: tuple[str, str] | None = None  # a label and a path


Offer = Callable[[], Done | Screen]
"""An undo, or what a question is about. It stays here, so what is done is exactly what was shown."""


class Visit:
    def __init__(self, vault: InternalVault, check_hosts: Callable[[], list[Check]]) -> None:
        self.vault, self.check_hosts = vault, check_hosts
        self.last_list: dict[str, str] = {}  # by section: the address to which "back" leads
        self._secret = secrets.token_bytes(32)
        self._places: OrderedDict[str, Place] = OrderedDict()
        self._offers: OrderedDict[str, Offer] = OrderedDict()
        self._read: dict[str, tuple[object, object]] = {}

    def url(self, path: str, /, **place: str | None) -> str:
        """A browser writes addresses to disk, so a search or a project's name stays here under a meaningless name."""
        given = {name: value for name, value in sorted(place.items()) if value}
        if not given:
            return path
        name = hmac.digest(self._secret, json.dumps(given).encode(), "sha256")[:8].hex()
        _keep(self._places, name, given, _MOST_PLACES)
        return f"{path}?at={name}"

    def place(self, name: str) -> Place:
        return self._places.get(name, {})

    def offer(self, step: Offer) -> str:
        _keep(self._offers, name := secrets.token_hex(8), step, _MOST_OFFERS)
        return name

    def offered(self, name: str) -> Offer | None:
        return self._offers.get(name)

    def withdraw(self, name: str) -> None:
        self._offers.pop(name, None)

    def cached(self, read: Callable[[], T], name: str, about: object = None) -> T:
        """The result of `read`, which is slow in a large vault. It is kept until the vault or `about` changes."""
        version = self.vault.last_change(), self.vault.now() // _FRESH_FOR, about
        kept = self._read.get(name)
        if kept is None or kept[0] != version:
            kept = self._read[name] = version, read()
        return cast(T, kept[1])

    def projects(self) -> Projects:
        return self.cached(self.vault.projects, "projects")

    def memories(self, ids: Iterable[str]) -> list[Memory]:
        """In any state and project, the newest first."""
        wanted = list(ids)
        return self.vault.list_memories(wanted, limit=_MOST_MEMORIES).memories if wanted else []

    def working_in(self, project: str | None) -> InternalVault:
        """The vault as it is for a command that runs in that project, or in none."""
        return self.vault.in_surroundings(project or None, Path.home(), patience.PAGE)


Action = Callable[[Visit, QueryParams], Done | Screen]
"""It is given a form's fields, and answers with what it has done, or with a dialog that asks for more."""


def as_choice(project: str | None) -> str:
    """A project, or the global scope, as a form's value."""
    return _PROJECT + (project or "")


def chosen_project(choice: str | None) -> str | None:
    """Empty for the global scope, and None if nothing is chosen."""
    return choice.removeprefix(_PROJECT) if choice else None


def require_no_more(now: int, shown: int) -> None:
    """For a step that cannot be undone, just before it is taken."""
    if now > shown:
        raise ConflictError("That would now take more than was shown, so nothing is done.", "cancel, and ask again")


def _keep(recent: OrderedDict[str, T], name: str, value: T, most: int) -> None:
    recent[name] = value
    recent.move_to_end(name)
    if len(recent) > most:
        recent.popitem(last=False)
