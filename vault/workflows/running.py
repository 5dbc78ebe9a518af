"""Adding, inspecting and moving workflows. Every reply says where the workflow stands and what may come next."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple, cast

from vault import policy
from vault.base import inputs, times, toml_file
from vault.context import Context
from vault.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from vault.ledger.records import ERASE, Fields
from vault.memories import writing
from vault.store.transaction import Transaction
from vault.types import WorkflowEvent, WorkflowRemoved, Workflows, WorkflowStatus, WorkflowSummary
from vault.workflows import definition, one_at_a_time, replay
from vault.workflows.replay import Machine

MOST_VALUE_CHARACTERS = 1_000_000


def add(context: Context, source: str | Path | dict[str, Any], *, scope: str | None) -> WorkflowStatus:
    given = source if isinstance(source, dict) else toml_file.Document(Path(source)).data
    with context.store.reading() as tx:
        mask = policy.masker(tx)
        checked = definition.checked(mask, given)
        project = writing.destination(tx, context, writing.Draft.read(mask, checked["name"], scope=scope))
        name = checked["name"]
        is_there = _in_project(tx, context, name, project).definition == checked
    # An application adds its workflow at each start, and its reads must not wait for a writer because of that.
    with context.store.reading() if is_there else context.store.writing() as tx:
        known = _in_project(tx, context, name, project)
        if not is_there and known.definition != checked:
            # The reference lets an erase on another device take this version along.
            earlier = {"workflow": known.definition_ids[-1:]}
            context.append(tx, replay.DEFINE, {"definition": checked, "project": project}, earlier)
        machine = _find(tx, context, name)
        hidden = ["It is added, but here this project's own workflow of that name is used."]
        return _describe(tx, machine, hidden if machine.project != project else [])


def listed(context: Context) -> Workflows:
    with context.store.reading() as tx:
        return {"workflows": [_summary(machine) for machine in replay.machines(tx, context) if machine.definition]}


class PlacedWorkflow(NamedTuple):
    project: str | None
    states: list[str]
    status: WorkflowStatus


def in_all_projects(context: Context) -> list[PlacedWorkflow]:
    with context.store.reading() as tx:
        return [
            PlacedWorkflow(machine.project or None, list(machine.definition["states"]), _describe(tx, machine))
            for machine in replay.machines(tx, context, all_projects=True)
            if machine.definition
        ]


def inspect(context: Context, workflow: str | None, *, full: bool) -> WorkflowStatus:
    with context.store.reading() as tx:
        machine = _find(tx, context, workflow)
        described = _describe(tx, machine)
        if full:
            described["initial"] = machine.definition["initial"]
            described["states"] = deepcopy(machine.definition["states"])
            described["history"] = _history(tx, machine)
        return described


def advance(
    context: Context,
    workflow: str | None,
    to: str | None,
    *,
    note: str | Sequence[str] | None,
    values: dict[str, Any] | None,
    expected_state: str | None,
) -> WorkflowStatus:
    with context.store.writing(create=False) as tx:
        machine, mask = _find(tx, context, workflow), policy.masker(tx)
        if expected_state is not None and inputs.folded(expected_state) != inputs.folded(machine.state):
            raise ConflictError(f"The workflow has moved on: {machine.line}", "inspect it, and decide again from there")
        fields = {
            "to": None if to is None else allowed_move(machine.line, machine.next, to),
            "notes": list(map(mask, inputs.texts("note", note, 32, inputs.MAX_NOTE))) or None,
            "values": definition.values_of(mask, values) if values else None,
        }
        if isinstance(fields["values"], dict):
            _require_room(_values(tx, machine), fields["values"])
        if any(fields.values()):
            _append(tx, context, machine, replay.SAVE if to is None else replay.MOVE, fields)
        masked = [f"Masked before it was saved: {', '.join(mask.distinct_rules)}."] if mask.rules else []
        return _describe(tx, _find(tx, context, workflow), masked)


def allowed_move(line: str, following: list[str], to: str) -> str:
    for name in following:
        if inputs.folded(name) == inputs.folded(inputs.text("state", to, inputs.MAX_NAME)):
            return name
    raise RefusedError(
        f"That move is not allowed: {line}", f"move to one of: {', '.join(following)}" if following else "reset it"
    )


def reset(context: Context, workflow: str | None) -> WorkflowStatus:
    with context.store.writing(create=False) as tx:
        _append(tx, context, _find(tx, context, workflow), replay.RESET, {})
        return _describe(tx, _find(tx, context, workflow))


def remove(context: Context, workflow: str, *, erase: bool) -> WorkflowRemoved:
    with context.store.writing(create=False) as tx:
        machine = _find(tx, context, workflow, removed=erase)
        if erase:
            tx.append(ERASE, {}, {"erases": machine.definition_ids})
        else:
            _append(tx, context, machine, replay.REMOVE, {})
    context.store.finish_erasing("The workflow")
    return {"workflow": workflow, "state": "erased" if erase else "removed"}


def lock(context: Context) -> AbstractContextManager[None]:
    return one_at_a_time.taken(context.store.home)


def _in_project(tx: Transaction, context: Context, name: str, project: str) -> Machine:
    return next((each for each in replay.machines(tx, context, name) if each.project == project), Machine(project))


def _values(tx: Transaction, machine: Machine) -> Fields:
    return {**machine.definition["values"], **machine.saved(tx).values}


def _require_room(values: Fields, changes: Fields) -> None:
    """Every reply holds all values. Steps from several devices can add up to more, and may then still shrink it."""
    size = len(inputs.json_text(values | changes))
    if size > MOST_VALUE_CHARACTERS and size > len(inputs.json_text(values)):
        raise InvalidInputError(
            f"The workflow's values would have {size:,} characters, and the limit is {MOST_VALUE_CHARACTERS:,}.",
            "save null over those that are done with, or reset the workflow",
        )


def _find(tx: Transaction, context: Context, name: str | None, *, removed: bool = False) -> Machine:
    name = None if name is None else inputs.text("workflow's name", name, inputs.MAX_NAME)
    found = [
        each for each in replay.machines(tx, context, name) if each.definition or (removed and each.definition_ids)
    ]
    if found and (name or len(found) == 1):
        return found[0]
    names = ", ".join(machine.definition["name"] for machine in replay.machines(tx, context) if machine.definition)
    raise NotFoundError(
        "There is no such workflow here." if name or not names else "There is more than one workflow.",
        f"name one of: {names}" if names else "add one first, with `memseal workflow add FILE`",
    )


def _append(tx: Transaction, context: Context, machine: Machine, action: str, fields: Fields) -> None:
    context.caller.require_may_change(machine.project)
    step = {"name": machine.definition["name"], "project": machine.project, "action": action, "from": machine.state}
    context.append(tx, replay.STEP, {**step, **fields}, {"workflow": machine.definition_ids[-1:]})


def _summary(machine: Machine) -> WorkflowSummary:
    summary: WorkflowSummary = {
        "workflow": machine.definition["name"],
        "state": machine.state,
        "next": machine.next,
        "line": machine.line,
    }
    if description := machine.definition["states"][machine.state]["description"]:
        summary["description"] = description
    return summary


def _describe(tx: Transaction, machine: Machine, warnings: Sequence[str] = ()) -> WorkflowStatus:
    saved = machine.saved(tx)
    if saved.note_count > replay.MOST_NOTES:
        warnings = [*warnings, f"Only the last {replay.MOST_NOTES} notes are shown; the history has all."]
    details = {"notes": list(saved.notes), "values": deepcopy(_values(tx, machine)), "warnings": list(warnings)}
    return cast(WorkflowStatus, {**_summary(machine), **details})


def _history(tx: Transaction, machine: Machine) -> list[WorkflowEvent]:
    events = []
    for entry in sorted(tx.entries(machine.rows), key=lambda entry: entry.stamp):
        fields = entry.fields
        event = {"action": fields.get("action", "add"), "at": times.iso(fields["at"])}
        event |= {name: fields[name] for name in ("source", "from", "to", "notes", "values") if name in fields}
        if entry.n in machine.overtaken:
            event["overtaken"] = True
        events.append(cast(WorkflowEvent, event))
    return events
