"""Adding a memory and editing one."""

from starlette.datastructures import QueryParams

from vault.base import inputs
from vault.base.inputs import count
from vault.base.vocabulary import KINDS
from vault.errors import ConflictError
from vault.internal import evidence_for
from vault.page.meanwhile import superseded
from vault.page.memory_actions import forget_all
from vault.page.visit import Action, Done, Screen, Visit, as_choice, chosen_project
from vault.types import Memory, Stored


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
        return forget_all(visit, [stored.id])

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
    done = superseded(visit, "Saved as a new version.", {memory.id: new_id}, warnings)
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


def _notes_on(stored: Stored) -> list[str]:
    masked = f"Masked before it was kept: {count(stored.redacted, 'secret')} ({', '.join(stored.redacted_rules)})."
    replaces = any(each.perhaps_replaced for each in stored.similar)
    return [
        *([masked] if stored.redacted else []),
        *(["It seems to replace an older memory. You can settle that under Review."] if replaces else []),
        *stored.warnings,
    ]


ACTIONS: dict[str, Action] = {"ask-for-new": _ask_for_new, "add": _add, "ask-for-edit": _ask_for_edit, "edit": _edit}
