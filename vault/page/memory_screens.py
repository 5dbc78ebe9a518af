"""The list of memories, and one memory with its history."""

from functools import partial

from vault.base.vocabulary import KINDS
from vault.internal import Selection
from vault.page import paging
from vault.page.visit import Place, Screen, Visit, chosen_project
from vault.types import Version

_ANY_STATE = "any"
_STATES = {
    "": "Current",
    "pinned": "Pinned",
    "private": "Private (pii)",
    "forgotten": "Forgotten",
    "replaced": "Earlier versions",
    "expired": "Expired",
    _ANY_STATE: "Everything",
}


def listed(visit: Visit, place: Place) -> Screen:
    vault, state = visit.vault.only_in(chosen_project(place.get("project"))), place.get("state", "active")
    selection = Selection.of(
        (),
        tags=[place["tag"]] if "tag" in place else [],
        kind=place.get("kind"),
        since=place.get("since"),
        until=place.get("until"),
    )._replace(state=None if state == _ANY_STATE else state, words=place.get("words", ""))
    filters = paging.filters_of(place)
    ids = visit.cached(partial(vault.selected_ids, selection), "memories", filters)
    skipped = paging.skipped(place, len(ids))
    best, warnings = vault.closest(selection) if selection.words and not skipped else ([], [])
    among_the_best = {memory.id for memory in best}
    rest = [id for id in ids[skipped : skipped + paging.PAGE_SIZE] if id not in among_the_best]
    return Screen(
        "memories.html",
        is_empty=not (filters or ids or vault.selected_ids(Selection())),
        is_filtered=bool(filters),
        best=best,
        memories=visit.memories(rest),
        pager=paging.pager(visit, "/memories", place, len(ids)),
        tags=sorted(visit.cached(vault.commonest_tags, "tags")),
        warnings=warnings,
        projects=visit.projects(),
        kinds=KINDS,
        states=_STATES,
    )


def one(visit: Visit, place: Place, id: str) -> Screen:
    explained = visit.vault.explain(id)
    memory, chain = explained.memory, explained.chain
    by_id = {version.id: version for version in chain}
    replacing = [
        (event["id"], by_id[event["supersedes"]]) for event in explained.events if event.get("supersedes") in by_id
    ]
    first_replaced = dict(reversed(replacing))
    undoable = [earlier for id, earlier in replacing if id == memory.id and earlier.state == "superseded"]
    return Screen(
        "memory.html",
        memory=memory,
        written_by=_first_with_its_text(by_id.get(memory.id, chain[-1]), first_replaced).source,
        versions=[(version, first_replaced.get(version.id)) for version in chain],
        previous=undoable[-1] if undoable else None,
        current=next((each for each in reversed(chain) if each.state == "active"), None),
        events=explained.events,
        sources=visit.vault.source_turns(explained),
        successor=visit.vault.explain(memory.perhaps_replaced_by).memory if memory.perhaps_replaced_by else None,
    )


def _first_with_its_text(version: Version, first_replaced: dict[str, Version]) -> Version:
    """Whoever has only moved a memory, or changed its labels, did not write it."""
    for _ in first_replaced:  # and no more steps than that, since an edited export may hold a circle
        earlier = first_replaced.get(version.id)
        if not earlier or earlier.text != version.text:
            break
        version = earlier
    return version
