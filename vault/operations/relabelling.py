"""Changing a memory's kind, tags or sensitivity. As in a move, a copy with all that it has earned supersedes it."""

from collections.abc import Sequence

from vault import policy
from vault.base import inputs
from vault.base.vocabulary import KINDS, SENSITIVITIES
from vault.context import Context
from vault.ledger.records import Fields
from vault.memories import changes, raising, reading, writing
from vault.memories.rows import EVERYTHING
from vault.operations import moving, storing
from vault.types import DoomedMemory


def relabel(
    context: Context, ids: Sequence[str], *, kind: str | None, tags: Sequence[str] | None, sensitivity: str | None
) -> tuple[dict[str, str], list[str]]:
    """All or none. Returns the new id of each that has changed, by its old one, and warnings."""
    new_ids, warnings = {}, []
    with context.store.writing(create=False) as tx:
        given = {
            "kind": inputs.choice("kind", kind, KINDS) if kind else None,
            "tags": None if tags is None else policy.masker(tx).tags(tags),
            "sensitivity": writing.storable(sensitivity) if sensitivity else None,
        }
        wanted = {name: value for name, value in given.items() if value is not None}
        for row in dict.fromkeys([changes.current_memory(tx, context, id) for id in ids]):
            memory = reading.show(tx, row, EVERYTHING)
            present: Fields = {"kind": row.kind, "tags": memory.tags, "sensitivity": SENSITIVITIES[row.sensitivity]}
            labels, text = present | wanted, memory.text
            if labels == present:
                continue
            if sensitivity == "pii":
                warnings += storing.raise_quotations(tx, context, text, row)
            to_raise = raising.due(tx, context, text, sensitivity, row)
            level = SENSITIVITIES.index(labels["sensitivity"])
            more_private = writing.same_text(tx, text, row.project).also("+sensitivity > ?", level)
            labels["apart"] = bool(more_private.total(tx)) or None
            [new_ids[row.id]] = moving.supersede_with_copies(tx, context, [row], labels)
            raising.raise_all(tx, context, to_raise, sensitivity)
    return new_ids, warnings


def withheld_along_with(context: Context, ids: Sequence[str]) -> list[DoomedMemory]:
    """The other active memories that would be pii too, if these were."""
    with context.store.reading() as tx:
        rows = [changes.current_memory(tx, context, id) for id in ids]
        due = (each for row in rows for each in raising.due(tx, context, tx.entry(row.n).fields["text"], "pii", row))
        return reading.affected(tx, [row for row in dict.fromkeys(due) if row.state == "active" and row not in rows])
