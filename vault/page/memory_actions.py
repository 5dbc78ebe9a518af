"""Adding and changing memories. What can be undone is done at once, and the rest asks first."""

from collections.abc import Callable, Mapping
from functools import partial

from starlette.datastructures import QueryParams

from vault.base.inputs import count
from vault.base.vocabulary import KINDS
from vault.errors import ConflictError, InvalidInputError, MemsealError
from vault.internal import evidence_for
from vault.page.visit import Done, Screen, Visit, as_choice, chosen_project
from vault.types import Memory, Stored


def _ask_for_new(visit: Visit, form: QueryParams) -> Screen:
    """It may begin as a passage of a `turn`."""
    projects = visit.projects()
    return Screen(
        "new_memory.html",
        text=form.get("text", ""),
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
    link = "Open", f"/memories/{stored.id}"
    if stored.reinforced:
        return Done("That was there already, and now counts once more.", _notes_on(stored), link=link)
    undo = partial(_forget_all, visit, [stored.id])
    return Done("Memory added.", _notes_on(stored), undo, link=link)


def _ask_for_edit(visit: Visit, form: QueryParams) -> Screen:
    """It may begin with the `text` of an earlier version."""
    memory = visit.vault.explain(form.get("id", "")).memory
    typed = {"text": form.get("text", memory.text), "kind": memory.kind, "tags": ", ".join(memory.tags)}
    return Screen("edit_memory.html", memory=memory, typed=typed, has_changed=False, kinds=KINDS)


def _edit(visit: Visit, form: QueryParams) -> Done | Screen:
    id = form.get("id", "")
    try:
        stored = visit.vault.revise(id, form.get("text", ""), kind=form.get("kind"), tags=_edited_tags(visit, form))
    except ConflictError:
        if not (current := _current_version(visit, id)):
            raise ConflictError(
                "This memory was forgotten while you were editing it, so nothing is saved.",
                "copy your text, then bring the memory back or add a new one",
            ) from None
        return Screen("edit_memory.html", memory=current, typed=form, has_changed=True, kinds=KINDS)
    if stored.id == id:
        return Done("Nothing was changed.")
    done = _superseded(visit, "Saved as a new version.", {id: stored.id}, _notes_on(stored))
    done.new_ids = {form.get("opened_as", id): stored.id}
    return done


def _edited_tags(visit: Visit, form: QueryParams) -> list[str] | None:
    """None if they were left alone. One that an agent has added meanwhile stays."""
    typed, before = form.get("tags", ""), form.get("tags_before", "")
    if typed == before:
        return None
    now = visit.vault.explain(form.get("id", "")).memory.tags
    return [*typed.split(","), *(tag for tag in now if f", {tag}, " not in f", {before}, ")]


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
    target = form.get("new_project", "").strip() or chosen_project(form.get("project"))
    moved = visit.vault.move(_chosen(form), to_project=target or None, to_global=not target)
    notice = f"Moved {_memories(moved['moved'])} to {moved['to'] or 'the global scope'}."
    return _superseded(visit, notice, dict(zip(moved["ids"], moved["new_ids"], strict=True)), moved["warnings"])


def _ask_to_make_private(visit: Visit, form: QueryParams) -> Screen:
    chosen = visit.vault.list_memories(_chosen(form), limit=1000).memories
    open_ones = [memory for memory in chosen if memory.sensitivity != "pii"]
    if not open_ones:
        raise InvalidInputError("What you have chosen is private already.", "choose another memory")
    if any(memory.state not in ("active", "expired") for memory in open_ones):
        raise ConflictError(
            "Only a current memory can be marked as private.", "bring it back, or open its last version"
        )

    def make_private() -> Done:
        new_ids, warnings = {}, []
        for memory in open_ones:
            try:
                stored = visit.vault.revise(memory.id, sensitivity="pii")
            except MemsealError as error:  # the others are still to be withheld
                warnings.append(f"One is NOT marked. {error.message}")
            else:
                new_ids[memory.id] = stored.id
                warnings += stored.warnings
        return Done(f"Marked {_memories(len(new_ids))} as private.", list(dict.fromkeys(warnings)), new_ids=new_ids)

    may_read = "pii" in visit.vault.policy()["agents_read"]
    return Screen("ask_private.html", memories=open_ones, agents_read_it=may_read, offer=visit.offer(make_private))


def _make_readable(visit: Visit, form: QueryParams) -> Done:
    id = form.get("id", "")
    stored = visit.vault.revise(id, sensitivity="internal")
    if visit.vault.explain(stored.id).memory.sensitivity == "pii":
        return _superseded(visit, "It stays private, since a private memory has the same text.", {id: stored.id}, [])
    return _superseded(visit, "It is no longer private.", {id: stored.id}, _notes_on(stored))


def _forget(visit: Visit, form: QueryParams) -> Done:
    return _forget_all(visit, _chosen(form))


def _forget_all(visit: Visit, ids: list[str]) -> Done:
    forgotten = visit.vault.forget_many(ids)
    undo = partial(_bring_all_back, visit, forgotten["ids"]) if forgotten["ids"] else None
    return Done(f"Forgot {_memories(forgotten['forgotten'])}.", forgotten["warnings"], undo)


def _bring_back(visit: Visit, form: QueryParams) -> Done:
    chosen = visit.vault.list_memories(_chosen(form), limit=1000).memories
    if not (forgotten := [memory.id for memory in chosen if memory.state == "forgotten"]):
        raise InvalidInputError("Nothing that you have chosen is forgotten.", "choose a forgotten memory")
    return _bring_all_back(visit, forgotten)


def _bring_all_back(visit: Visit, ids: list[str]) -> Done:
    visit.vault.undo_all(ids, dict.fromkeys(ids, "forgotten"))
    return Done(f"Brought back {_memories(len(ids))}.", undo=partial(_forget_all, visit, ids))


def _undo_last_change(visit: Visit, form: QueryParams) -> Done:
    return undo_supersession(visit, {form.get("previous", ""): form.get("id", "")})


def _superseded(visit: Visit, notice: str, new_ids: Mapping[str, str], warnings: list[str]) -> Done:
    return Done(notice, warnings, partial(undo_supersession, visit, new_ids) if new_ids else None, new_ids)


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


ACTIONS: dict[str, Callable[[Visit, QueryParams], Done | Screen]] = {
    "ask-for-new": _ask_for_new,
    "add": _add,
    "ask-for-edit": _ask_for_edit,
    "edit": _edit,
    "pin": partial(_pin, pinned=True),
    "unpin": partial(_pin, pinned=False),
    "ask-where-to": _ask_where_to,
    "move": _move,
    "ask-to-make-private": _ask_to_make_private,
    "make-readable": _make_readable,
    "forget": _forget,
    "bring-back": _bring_back,
    "undo-last-change": _undo_last_change,
    "ask-to-erase": _ask_to_erase,
}
