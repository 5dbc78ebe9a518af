"""Settling candidates and suspected conflicts, and undoing imports."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams

from vault.base.inputs import count
from vault.base.vocabulary import KINDS
from vault.errors import NotFoundError
from vault.internal import Candidate
from vault.page.meanwhile import on_current, undo_supersession
from vault.page.visit import Action, Done, Place, Screen, Visit, require_no_more

_MOST_IN_VIEW = 1000
_NEXT_ONES_SHOWN = 4


class _Queue(NamedTuple):
    shown: Sequence[Any]  # the one to settle, and the next few
    position: int
    total: int

    @classmethod
    def at(cls, position: int, items: Sequence[Any], omitted: int) -> "_Queue":
        position = position if position < len(items) else 0  # those that were skipped come round again
        return cls(items[position : position + 1 + _NEXT_ONES_SHOWN], position, len(items) + omitted)


def review(visit: Visit, place: Place) -> Screen:
    """The place counts those that were skipped. Settling one brings the next to the same position."""
    candidate, pair = int(place.get("candidate", 0)), int(place.get("pair", 0))
    waiting = visit.vault.review(_enough_for(candidate))
    conflicts, has_unexamined = visit.vault.conflicts_found_so_far(_enough_for(pair))
    candidates = _Queue.at(candidate, waiting["candidates"], waiting["omitted"])
    return Screen(
        "review.html",
        candidates=candidates,
        is_private=any(visit.vault.waiting_candidate(each["id"]).sensitivity == "pii" for each in candidates.shown[:1]),
        pairs=_Queue.at(pair, conflicts.pairs, conflicts.omitted),
        has_unexamined=has_unexamined,
        imports=visit.cached(visit.vault.imports, "imports")["imports"],
    )


def _enough_for(position: int) -> int:
    return min(position + 1 + _NEXT_ONES_SHOWN, _MOST_IN_VIEW)


def _ask_for_wording(visit: Visit, form: QueryParams) -> Screen:
    return Screen("edit_candidate.html", candidate=_candidate(visit, form), kinds=KINDS)


def _accept(visit: Visit, form: QueryParams) -> Done:
    candidate = _candidate(visit, form)
    promoted = visit.vault.promote(
        candidate.id, text=form.get("text"), kind=form.get("kind"), supersedes=form.get("supersedes")
    )
    id = promoted["id"]

    def undo() -> Done:
        visit.vault.undo_all([id], {id: "active"})
        with suppress(NotFoundError):
            return _offer_again(visit, candidate)
        return Done("Undone. It is no longer a memory.")

    if visit.vault.explain(id).memory.reinforce_count > 1:  # an undo would then reverse something else
        return Done("That was a memory already, and counts as stored again.", promoted["warnings"])
    return Done("Accepted. It is now a memory.", promoted["warnings"], undo, link=("Open", f"/memories/{id}"))


def _reject(visit: Visit, form: QueryParams) -> Done:
    candidate = _candidate(visit, form)
    visit.vault.reject(candidate.id)
    return Done("Rejected. It will not be offered again.", undo=partial(_offer_again, visit, candidate))


def _candidate(visit: Visit, form: QueryParams) -> Candidate:
    try:
        return visit.vault.waiting_candidate(form.get("id", ""))
    except NotFoundError:
        raise NotFoundError("That candidate has been settled elsewhere.", "go on with the next") from None


def _offer_again(visit: Visit, candidate: Candidate) -> Done:
    is_waiting = visit.vault.reconsider(candidate)["state"] == "waiting"
    return Done("Undone. It waits again, at the end." if is_waiting else "Undone. It is known already.")


def _replace(visit: Visit, form: QueryParams) -> Done:
    old, new = form.get("old", ""), form.get("new", "")
    outcome = visit.vault.forget(old, replaced_by=new)
    undo = partial(undo_supersession, visit, {old: new})
    return Done("Settled. The other one is now an earlier version.", outcome.get("warnings", []), undo)


def _both_hold(visit: Visit, form: QueryParams) -> Done:
    one, other = visit.vault.both_hold(form.get("old", ""), form.get("new", ""))["ids"]

    def undo() -> Done:
        visit.vault.take_back_both_hold(one, other)
        return Done("Undone.")

    return Done("Settled. Both stay.", undo=undo)


def _examine_all(visit: Visit, form: QueryParams) -> Done:
    found = visit.vault.conflicts(1, all_projects=True)
    return Done(f"Found {count(len(found.pairs) + found.omitted, 'suspected conflict')} in all.", found.warnings)


def _ask_to_undo_import(visit: Visit, form: QueryParams) -> Screen:
    preview = visit.vault.undo_import(form.get("batch", ""), dry_run=True)

    def undo_import() -> Done:
        require_no_more(visit.vault.undo_import(preview["batch"], dry_run=True)["forgotten"], preview["forgotten"])
        undone = visit.vault.undo_import(preview["batch"])
        return Done(f"Import undone: {count(undone['forgotten'], 'memory', 'memories')} forgotten.", undone["warnings"])

    return Screen("ask_undo_import.html", preview=preview, offer=visit.offer(undo_import))


ACTIONS: dict[str, Action] = {
    "ask-for-wording": _ask_for_wording,
    "accept": on_current(_accept, "supersedes"),
    "reject": _reject,
    "replace": on_current(_replace, "old", "new"),
    "both-hold": on_current(_both_hold, "old", "new"),
    "examine-all": _examine_all,
    "ask-to-undo-import": _ask_to_undo_import,
}
