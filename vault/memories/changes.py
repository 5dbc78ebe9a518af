"""Changing a memory that is there: forgetting, undoing, rating and pinning."""

import json
from collections.abc import Mapping, Sequence

from vault import policy
from vault.base import inputs
from vault.base.vocabulary import SENSITIVITIES, SIGNALS
from vault.context import Context
from vault.errors import ConflictError, InvalidInputError
from vault.memories import flags, fold, lineages, origins, raising, reading, selecting, visibility, writing
from vault.memories.rows import EVERYTHING, Row, with_twins
from vault.memories.selecting import Selection
from vault.store.transaction import IN_LIST, Transaction
from vault.types import ForgottenMany, Outcome, Pinned, Rated, Undone


def forget(context: Context, id: str, reason: str | None, replaced_by: str | None = None) -> Outcome:
    with context.store.writing(create=False) as tx:
        reason = policy.masker(tx).optional("reason", reason)
        if replaced_by is not None:
            old, new = two_current(tx, context, id, replaced_by)
            writing.link(tx, context, old, new, {"reason": reason})
            outcome = _outcome(tx, old, "superseded")
            if new.project and not old.project:
                outcome["warnings"] = [
                    f"That was global and its successor is not, so other projects now have neither. "
                    f"To take this back: `memseal undo {old.id[:8]}`."
                ]
            return outcome
        row = visibility.find(tx, context, id, to_change=True)
        if _needs_forgetting(tx, context, row):
            context.append(tx, fold.FORGET, {"reason": reason}, {"forgets": with_twins(tx, row)})
        return _outcome(tx, row, "forgotten")


def forget_many(context: Context, selection: Selection, reason: str | None, *, dry_run: bool) -> ForgottenMany:
    """Each gets a record of its own, since an undo brings back all that one record has forgotten."""
    with context.store.changing_many(dry_run=dry_run) as tx:
        reason = policy.masker(tx).optional("reason", reason)
        chosen, warnings = selecting.to_change(tx, context, selection)
        rows = [row for row in chosen if _needs_forgetting(tx, context, row)]
        if len(rows) < len(chosen):
            warnings.append(f"Forgotten already, and left as they are: {len(chosen) - len(rows):,}.")
        for row in [] if dry_run else context.settings.track("Forgetting", rows, len(rows)):
            context.append(tx, fold.FORGET, {"reason": reason}, {"forgets": with_twins(tx, row)})
        return {
            "forgotten": len(rows),
            "ids": [row.id for row in rows],
            "memories": reading.affected(tx, rows),
            "dry_run": dry_run,
            "warnings": warnings,
        }


def _needs_forgetting(tx: Transaction, context: Context, row: Row) -> bool:
    """Refuses one that is superseded or undone."""
    if row.state == "forgotten":  # if only an import retired it, another would bring it back
        return bool(origins.retired_by(tx, row))
    writing.require_current(tx, context, row)
    return True


def two_current(tx: Transaction, context: Context, one: str, other: str) -> tuple[Row, Row]:
    rows = current_memory(tx, context, one), current_memory(tx, context, other)
    if rows[0] == rows[1]:
        raise InvalidInputError(f"Both ids are those of memory {rows[0].id}.", "give the ids of two memories")
    return rows


def current_memory(tx: Transaction, context: Context, id: str) -> Row:
    row = visibility.find(tx, context, id, to_change=True)
    require_current_memory(tx, context, row)
    return row


def require_current_memory(tx: Transaction, context: Context, row: Row) -> None:
    writing.require_current(tx, context, row)
    if row.kind == fold.HANDOFF:
        raise InvalidInputError(f"{row.id} is a handoff.", "give the id of a memory")


def undo(context: Context, id: str) -> Undone:
    with context.store.writing(create=False) as tx:
        row = visibility.find(tx, context, id, to_change=True)
        restores: list[str] = []
        undoes: list[str] = []
        if row.state == "forgotten":
            events = tx.mentioning(row.id, also_stripped=True)
            together = [entry.refs["forgets"] for entry in events if "forgets" in entry.refs][-1]
            twins = (id for id in together if EVERYTHING.also("id = ? AND state = 'forgotten'", id).total(tx))
            restores = list(dict.fromkeys([row.id, *twins]))
        elif row.state == "superseded":
            ids = [entry.id for entry in tx.mentioning(row.id) if row.id in entry.refs.get("supersedes", ())]
            successors = EVERYTHING.also(f"(parent = ? OR id {IN_LIST})", row.id, json.dumps(ids)).rows(tx)
            if any(successor.state == "superseded" for successor in successors):
                raise writing.no_longer_current(tx, context, row)
            restores, undoes = [row.id], [each.id for each in successors if each.state != "undone"]
        elif row.state == "active" and (linked := _last_linked(tx, row)):
            restores = linked  # the successor was stored in its own right, and stays
        elif row.state == "active" and (undoable := _undoable_twins(tx, row)):
            row, undoes = undoable[0], [twin.id for twin in undoable]
            # While a successor from another device stands, the predecessor stays superseded.
            if not EVERYTHING.also(
                "parent = ? AND +state = 'active' AND fingerprint != ?", row.parent, row.fingerprint
            ).total(tx):
                restores = [id for id in fold.predecessors(tx.entry(row.n)) if not tx.is_erased(id)]
        else:
            raise ConflictError(f"Memory {row.id} has nothing to undo.", f"see its history: `memseal why {row.id[:8]}`")
        _take_back_pins(tx, context, restores)
        context.append(tx, fold.UNDO, {}, {"restores": restores, "undoes": undoes})
        back = EVERYTHING.also("id = ?", restores[0]).rows(tx) if restores else []
        for restored in back:  # to undo a lowering withholds the lowered version too
            same = EVERYTHING.also(f"id {IN_LIST} AND +fingerprint = ?", json.dumps(undoes), restored.fingerprint)
            lowered = same.also("+sensitivity < ?", restored.sensitivity).rows(tx)
            lowered = raising.with_undone_versions(tx, lowered, restored.sensitivity)
            raising.raise_all(tx, context, lowered, SENSITIVITIES[restored.sensitivity])
        outcome = _outcome(tx, back[0], "active") if back else _outcome(tx, row, "undone")
        return {**outcome, "undone": undoes}


def undo_all(context: Context, ids: Sequence[str], expected: Mapping[str, str]) -> None:
    """All or none, and only while memories have their `expected` states. In another, an undo means something else."""
    with context.store.writing(create=False) as tx:
        for id, state in expected.items():
            if visibility.find(tx, context, id).state != state:
                raise ConflictError(
                    "A memory has changed in the meantime, so nothing is undone.", "look at its versions first"
                )
        for id in ids:
            if visibility.find(tx, context, id).state == expected[id]:  # an undo before it may have taken it along
                undo(context, id)


def _take_back_pins(tx: Transaction, context: Context, restored: list[str]) -> None:
    """A linked successor stays after an undo, but not with the pin that it got by the link."""
    for link in (entry for id in restored[:1] for entry in tx.mentioning(id) if entry.fields.get("passes_pin")):
        if restored[0] in lineages.linked_by(tx, link):
            context.append(tx, flags.UNPIN, {}, {"pins": link.refs[fold.SUCCESSOR]})


def _last_linked(tx: Transaction, row: Row) -> list[str]:
    links = [entry for entry in tx.mentioning(row.id) if row.id in entry.refs.get(fold.SUCCESSOR, ())]
    return next(filter(None, (lineages.linked_by(tx, link) for link in reversed(links))), [])


def _undoable_twins(tx: Transaction, row: Row) -> list[Row]:
    """Those of the latest supersession or promotion. The same text stored in its own right stays."""
    twins = EVERYTHING.also("(id = ? OR twin_of = ?)", row.id, row.id).rows(tx, "ORDER BY stamp DESC")
    made = [twin for twin in twins if twin.parent or "promoted_by" in tx.entry(twin.n).fields]
    return [twin for twin in made if twin.parent == made[0].parent]


def rate(context: Context, id: str, signal: str) -> Rated:
    signal = inputs.choice("signal", signal, SIGNALS)
    with context.store.writing(create=False) as tx:
        row = visibility.find(tx, context, id, to_change=True)
        context.append(tx, fold.RATE, {"signal": signal}, {"rates": [row.id]})
        return {"id": row.id, "reinforcement": round(visibility.find(tx, context, row.id).weight, 6)}


def pin(context: Context, id: str, *, pinned: bool) -> Pinned:
    with context.store.writing(create=False) as tx:
        row = current_memory(tx, context, id) if pinned else visibility.find(tx, context, id, to_change=True)
        if flags.has(tx, row, flags.PINNED) != pinned:
            context.append(tx, flags.PIN if pinned else flags.UNPIN, {}, {"pins": [row.id]})
        return {"id": row.id, "pinned": pinned, "text": tx.entry(row.n).fields["text"]}


def pin_all(context: Context, ids: Sequence[str], *, pinned: bool) -> list[str]:
    """All or none. Returns the ids of those that were not so already."""
    with context.store.writing(create=False) as tx:
        changing = [id for id in ids if flags.has(tx, visibility.find(tx, context, id), flags.PINNED) != pinned]
        return [pin(context, id, pinned=pinned)["id"] for id in changing]


def _outcome(tx: Transaction, row: Row, state: str) -> Outcome:
    return {"id": row.id, "state": state, "text": tx.entry(row.n).fields["text"]}
