"""Adding and changing memories. What can be undone is done at once, and the rest asks first."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from starlette.datastructures import QueryParams

from vault.base import inputs
from vault.base.inputs import count
from vault.base.vocabulary import KINDS
from vault.errors import ConflictError, InvalidInputError
from vault.internal import evidence_for
from vault.page.visit import Action, Done, Screen, Visit, as_choice, chosen_project, require_no_more
from vault.types import Memory, Stored

_MOST_QUOTED, _LONGEST_QUOTE = 3, 100


def _ask_for_new(visit: Visit, form: QueryParams) -> Screen:
    """It may begin as a passage of a `turn`."""
    projects = visit.projects()
    return Screen(
        "new_memory.html",
        text=form.get("passage") or form.get("text", ""),
        turn=form.get("turn"),
        is_private="private" in form,
        project=form.get("project") or as_choice(projects["current"]),
        projects=projects,
        kinds=KINDS,
    )


def _add(visit: Visit, form: QueryParams) -> Done:
    project = chosen_project(form.get("project"))
    stored = visit.working_in(project).store(
        form.get("text", ""),
        kind=form.get("kind"),
        tags=form.get("tags", "").split(","),
        scope="project" if project else "global",
        evidence=evidence_for(form["turn"]) if "turn" in form else None,
        sensitivity="pii" if "private" in form else None,
    )
    if "private" in form and "turn" in form:
        visit.vault.withhold_turn(form["turn"])
    link = "Open", f"/memories/{stored.id}"
    if stored.reinforced:
        return Done("That was there already, and counts as stored again.", _notes_on(stored), link=link)

    def undo() -> Done:
        if visit.vault.explain(stored.id).memory.reinforce_count > 1:
            return Done("It has been stored again since, so it stays.", link=link)
        return _forget_all(visit, [stored.id])

    return Done("Memory added.", _notes_on(stored), undo, link=link)


def _ask_for_edit(visit: Visit, form: QueryParams) -> Screen:
    """It may begin with the `text` of an earlier version."""
    memory = visit.vault.explain(form.get("id", "")).memory
    typed = {"text": form.get("text", memory.text), "kind": memory.kind, "tags": ", ".join(memory.tags)}
    return Screen("edit_memory.html", memory=memory, opened_as=memory.id, typed=typed, has_changed=False, kinds=KINDS)


def _edit(visit: Visit, form: QueryParams) -> Done | Screen:
    """Only what the owner has touched is saved, so the rest keeps whatever an agent has made of it meanwhile."""
    id, opened_as, text = form.get("id", ""), form.get("opened_as", ""), form.get("text", "")
    memory, kind = visit.vault.explain(id).memory, form.get("kind")
    tags = _edited_tags(form.get("tags", ""), form.getlist("tag_before"), memory.tags)
    kind = None if kind == form.get("kind_before") else kind
    try:
        if text.splitlines() == memory.text.splitlines():  # a browser gives all line ends one form
            new_ids, warnings = visit.vault.relabel([id], kind=kind, tags=tags)
            new_id = new_ids.get(memory.id, memory.id)
        else:
            stored = visit.vault.revise(id, text, kind=kind, tags=tags)
            new_id, warnings = stored.id, _notes_on(stored)
    except ConflictError:
        if not (current := _current_version(visit, id)):
            raise ConflictError(
                "This memory was forgotten while you were editing it, so nothing is saved.",
                "copy your text, then bring the memory back or add a new one",
            ) from None
        tags = _edited_tags(form.get("tags", ""), form.getlist("tag_before"), current.tags)
        typed = {"text": text, "kind": kind or current.kind, "tags": ", ".join(current.tags if tags is None else tags)}
        return Screen(
            "edit_memory.html", memory=current, opened_as=opened_as, typed=typed, has_changed=True, kinds=KINDS
        )
    if new_id == memory.id:
        return Done("Nothing was changed.")
    if kind and memory.expires:
        warnings.append("It still expires when it did. To change that, renew it.")
    done = _superseded(visit, "Saved as a new version.", {memory.id: new_id}, warnings)
    done.new_ids = {opened_as: new_id}
    return done


def _edited_tags(typed: str, before: list[str], now: list[str]) -> list[str] | None:
    """None if they were left alone. One that has a comma stays whole, and one that an agent has added stays."""
    if typed == ", ".join(before):
        return None
    whole = [tag for tag in before if "," in tag and tag in typed]
    for tag in whole:
        typed = typed.replace(tag, "")
    return list(dict.fromkeys([*whole, *inputs.tags(typed), *(tag for tag in now if tag not in before)]))


def _current_version(visit: Visit, id: str) -> Memory | None:
    active = [version.id for version in visit.vault.explain(id).chain if version.state == "active"]
    return visit.vault.explain(active[-1]).memory if active else None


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
    return _superseded(visit, notice, dict(zip(moved["ids"], moved["new_ids"], strict=True)), moved["warnings"])


def _ask_to_make_private(visit: Visit, form: QueryParams) -> Screen:
    open_ones = [memory for memory in _memories_with(visit, _chosen(form)) if memory.sensitivity != "pii"]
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
    return _superseded(visit, "It is no longer private.", *visit.vault.relabel(_chosen(form), sensitivity="internal"))


def _forget(visit: Visit, form: QueryParams) -> Done:
    return _forget_all(visit, _chosen(form))


def _forget_all(visit: Visit, ids: list[str]) -> Done:
    forgotten = visit.vault.forget_many(ids)
    undo = partial(_bring_all_back, visit, forgotten["ids"]) if forgotten["ids"] else None
    return Done(f"Forgot {_memories(forgotten['forgotten'])}.", forgotten["warnings"], undo)


def _bring_back(visit: Visit, form: QueryParams) -> Done:
    chosen = _memories_with(visit, _chosen(form))
    if not (forgotten := [memory.id for memory in chosen if memory.state == "forgotten"]):
        raise InvalidInputError("Nothing that you have chosen is forgotten.", "choose a forgotten memory")
    return _bring_all_back(visit, forgotten)


def _bring_all_back(visit: Visit, ids: list[str]) -> Done:
    visit.vault.undo_all(ids, dict.fromkeys(ids, "forgotten"))
    return Done(f"Brought back {_memories(len(ids))}.", undo=partial(_forget_all, visit, ids))


def _undo_last_change(visit: Visit, form: QueryParams) -> Done:
    previous = form.get("previous", "")
    done = undo_supersession(visit, {previous: form.get("id", "")})
    if visit.vault.explain(previous).memory.sensitivity == "pii":
        done.warnings = ["It is private all the same, until you mark it as not private."]
    return done


def _superseded(visit: Visit, notice: str, new_ids: Mapping[str, str], warnings: list[str]) -> Done:
    if not new_ids:
        return Done(notice, warnings)

    def private_among(ids: Iterable[str]) -> set[str]:
        return {memory.id for memory in _memories_with(visit, list(ids)) if memory.sensitivity == "pii"}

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


def _ask_to_erase(visit: Visit, form: QueryParams) -> Screen:
    preview = visit.vault.erase_many(_chosen(form), dry_run=True)
    shown = [memory["id"] for memory in preview["memories"]]

    def erase() -> Done:
        erased = visit.vault.erase_many(preview["ids"], no_more_than=shown)
        return Done(f"Erased {_memories(erased['erased'])} for good.", erased["warnings"], new_ids=dict.fromkeys(shown))

    if not shown:
        raise ConflictError("That has been erased already.", "reload the page")
    return Screen("ask_erase.html", preview=preview, offer=visit.offer(erase))


def unless_changed(visit: Visit, ids: list[str], action: Callable[[], Done | Screen]) -> Done | Screen:
    """The library's refusal names ids, for an agent. Here the screen is renewed, and the memory is quoted."""
    try:
        return action()
    except ConflictError:
        stale = [memory for memory in _memories_with(visit, ids) if memory.state not in ("active", "expired")]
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


def _memories_with(visit: Visit, ids: list[str]) -> list[Memory]:
    return visit.vault.list_memories(ids, limit=1000).memories if ids else []


def _chosen(form: QueryParams) -> list[str]:
    if not (ids := form.getlist("id")):
        raise InvalidInputError("No memory is chosen.", "tick one or more")
    return ids


def _memories(number: int) -> str:
    return count(number, "memory", "memories")


def _notes_on(stored: Stored) -> list[str]:
    masked = f"Masked before it was kept: {count(stored.redacted, 'secret')} ({', '.join(stored.redacted_rules)})."
    replaces = any(each.perhaps_replaced for each in stored.similar)
    return [
        *([masked] if stored.redacted else []),
        *(["It seems to replace an older memory. You can settle that under Review."] if replaces else []),
        *stored.warnings,
    ]


ACTIONS: dict[str, Action] = {
    "ask-for-new": _ask_for_new,
    "add": _add,
    "ask-for-edit": _ask_for_edit,
    "edit": _edit,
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
