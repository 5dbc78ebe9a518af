"""Changing one memory or many. What can be undone is done at once, and the rest asks first."""

from functools import partial

from starlette.datastructures import QueryParams

from vault.base.inputs import count
from vault.errors import ConflictError, InvalidInputError
from vault.page.meanwhile import on_current, superseded, undo_supersession, unless_changed
from vault.page.visit import Action, Done, Screen, Visit, chosen_project, require_no_more


def _pin(visit: Visit, form: QueryParams, *, pinned: bool) -> Done:
    return _pin_all(visit, _chosen(form), pinned=pinned)


def _pin_all(visit: Visit, ids: list[str], *, pinned: bool) -> Done:
    changed = visit.vault.pin_all(ids, pinned=pinned)
    undo = partial(_pin_all, visit, changed, pinned=not pinned) if changed else None
    return Done(f"{'Pinned' if pinned else 'Unpinned'} {_memories(len(changed))}.", undo=undo)


def _ask_where_to(visit: Visit, form: QueryParams) -> Screen:
    return Screen("move.html", ids=_chosen(form), projects=visit.projects())


def _move(visit: Visit, form: QueryParams) -> Done:
    named = form.get("new_project", "").strip()
    target = "" if named.lower() == "global" else named or chosen_project(form.get("project"))
    if target is None:
        raise InvalidInputError("No place is chosen.", "choose a project or Global, or name a new project")
    moved = visit.vault.move(_chosen(form), to_project=target or None, to_global=not target)
    notice = f"Moved {_memories(moved['moved'])} to {moved['to'] or 'the global scope'}."
    return superseded(visit, notice, dict(zip(moved["ids"], moved["new_ids"], strict=True)), moved["warnings"])


def _ask_to_make_private(visit: Visit, form: QueryParams) -> Screen:
    open_ones = [memory for memory in visit.memories(_chosen(form)) if memory.sensitivity != "pii"]
    if not (ids := [memory.id for memory in open_ones]):
        raise InvalidInputError("What you have chosen is private already.", "choose another memory")
    along = visit.vault.withheld_along_with(ids)

    def make_private() -> Done:
        require_no_more(len(visit.vault.withheld_along_with(ids)), len(along))
        new_ids, warnings = visit.vault.relabel(ids, sensitivity="pii")
        return Done(f"Marked {_memories(len(ids))} as private.", warnings, new_ids=new_ids)

    return Screen(
        "ask_private.html",
        memories=open_ones,
        along=along,
        agents_read_it="pii" in visit.vault.policy()["agents_read"],
        offer=visit.offer(partial(unless_changed, visit, ids, make_private)),
    )


def _make_readable(visit: Visit, form: QueryParams) -> Done:
    return superseded(visit, "It is no longer private.", *visit.vault.relabel(_chosen(form), sensitivity="internal"))


def _forget(visit: Visit, form: QueryParams) -> Done:
    return forget_all(visit, _chosen(form))


def forget_all(visit: Visit, ids: list[str]) -> Done:
    forgotten = visit.vault.forget_many(ids)
    undo = partial(_bring_all_back, visit, forgotten["ids"]) if forgotten["ids"] else None
    return Done(f"Forgot {_memories(forgotten['forgotten'])}.", forgotten["warnings"], undo)


def _bring_back(visit: Visit, form: QueryParams) -> Done:
    chosen = visit.memories(_chosen(form))
    if not (forgotten := [memory.id for memory in chosen if memory.state == "forgotten"]):
        raise InvalidInputError("Nothing that you have chosen is forgotten.", "choose a forgotten memory")
    return _bring_all_back(visit, forgotten)


def _bring_all_back(visit: Visit, ids: list[str]) -> Done:
    visit.vault.undo_all(ids, dict.fromkeys(ids, "forgotten"))
    return Done(f"Brought back {_memories(len(ids))}.", undo=partial(forget_all, visit, ids))


def _undo_last_change(visit: Visit, form: QueryParams) -> Done:
    previous = form.get("previous", "")
    done = undo_supersession(visit, {previous: form.get("id", "")})
    if visit.vault.explain(previous).memory.sensitivity == "pii":
        done.warnings = ["It is private all the same, until you mark it as not private."]
    return done


def _ask_to_erase(visit: Visit, form: QueryParams) -> Screen:
    preview = visit.vault.erase_many(_chosen(form), dry_run=True)
    shown = [memory["id"] for memory in preview["memories"]]

    def erase() -> Done:
        erased = visit.vault.erase_many(preview["ids"], no_more_than=shown)
        return Done(f"Erased {_memories(erased['erased'])} for good.", erased["warnings"], new_ids=dict.fromkeys(shown))

    if not shown:
        raise ConflictError("That has been erased already.", "reload the page")
    return Screen("ask_erase.html", preview=preview, offer=visit.offer(erase))


def _chosen(form: QueryParams) -> list[str]:
    if not (ids := form.getlist("id")):
        raise InvalidInputError("No memory is chosen.", "tick one or more")
    return ids


def _memories(number: int) -> str:
    return count(number, "memory", "memories")


ACTIONS: dict[str, Action] = {
    "pin": on_current(partial(_pin, pinned=True), "id"),
    "unpin": partial(_pin, pinned=False),
    "ask-where-to": _ask_where_to,
    "move": on_current(_move, "id"),
    "ask-to-make-private": on_current(_ask_to_make_private, "id"),
    "make-readable": on_current(_make_readable, "id"),
    "forget": on_current(_forget, "id"),
    "bring-back": _bring_back,
    "undo-last-change": _undo_last_change,
    "ask-to-erase": _ask_to_erase,
}
