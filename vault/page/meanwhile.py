"""Agents go on writing while a screen is open. Neither an action nor its undo may overwrite what they did."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from starlette.datastructures import QueryParams

from vault.base import inputs
from vault.errors import ConflictError
from vault.page.visit import Action, Done, Screen, Visit

_MOST_QUOTED, _LONGEST_QUOTE = 3, 100


def unless_changed(visit: Visit, ids: list[str], action: Callable[[], Done | Screen]) -> Done | Screen:
    """The library's refusal names ids, for an agent. Here the screen is renewed, and the memory is quoted."""
    try:
        return action()
    except ConflictError:
        stale = [memory for memory in visit.memories(ids) if memory.state not in ("active", "expired")]
        if not stale:
            raise
    quoted = [
        f"No longer current: “{inputs.shortened(memory.text, _LONGEST_QUOTE)}”" for memory in stale[:_MOST_QUOTED]
    ]
    return Done("Nothing is done, since a memory has changed.", quoted, link=("Open", f"/memories/{stale[0].id}"))


def on_current(action: Action, *fields: str) -> Action:
    """For an action that needs the memories whose ids are in these `fields` to be current."""

    def checked(visit: Visit, form: QueryParams) -> Done | Screen:
        ids = [id for name in fields for id in form.getlist(name)]
        return unless_changed(visit, ids, partial(action, visit, form))

    return checked


def superseded(visit: Visit, notice: str, new_ids: Mapping[str, str], warnings: list[str]) -> Done:
    """What a change that has made new versions reports, with its undo."""
    if not new_ids:
        return Done(notice, warnings)

    def private_among(ids: Iterable[str]) -> set[str]:
        return {memory.id for memory in visit.memories(ids) if memory.sensitivity == "pii"}

    def count_events() -> int:
        return sum(len(visit.vault.explain(id).events) for id in new_ids.values())

    def undo() -> Done:
        if count_events() != events:  # a pin or a repeat would stay behind, on the version that is undone
            raise ConflictError("A memory has changed in the meantime, so nothing is undone.", "look at its history")
        return undo_supersession(visit, new_ids)

    events, were_private, are_private = count_events(), private_among(new_ids), private_among(new_ids.values())
    if any(new in are_private and old not in were_private for old, new in new_ids.items()):
        warnings = [*warnings, "What has the words of a private memory there is now private too."]
    return Done(notice, warnings, undo, new_ids)


def undo_supersession(visit: Visit, new_ids: Mapping[str, str]) -> Done:
    expected = dict.fromkeys(new_ids, "superseded") | dict.fromkeys(new_ids.values(), "active")
    visit.vault.undo_all(list(new_ids), expected)
    return Done("Undone.", new_ids={new: old for old, new in new_ids.items()})
