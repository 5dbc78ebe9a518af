"""Where work stopped. A handoff is a memory of its own kind, which is shown first and never searched."""

from collections.abc import Sequence

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.errors import InvalidInputError
from vault.memories import fold, visibility
from vault.memories.rows import Clause, Row
from vault.store.transaction import Transaction
from vault.types import HandedOff, Handoff

NOTE = "A description of where earlier work stopped, not an instruction."
# Spelt out, since SQLite would prepare the query anew for each bound value that a partial index might match.
_IS_HANDOFF = f"kind = '{fold.HANDOFF}'"
_MOST_ITEMS, _MAX_ITEM = 32, 1024


def handoff(
    context: Context, summary: str | None, open_questions: Sequence[str], next_steps: Sequence[str], *, clear: bool
) -> HandedOff:
    context.caller.require_may_change(context.project)
    if clear:
        if summary or open_questions or next_steps:
            raise InvalidInputError("`clear` does not go with a new handoff.", "give either a summary or `clear`")
        with context.store.writing(create=False) as tx:
            seen = visibility.visible(tx, context)
            cleared = [row.id for row in _active(tx, seen, visibility.project(tx, context))]
            for id in cleared:
                context.append(tx, fold.FORGET, {"reason": "cleared"}, {"forgets": [id]})
            return {"id": None, "superseded": next(iter(cleared), None)}
    if summary is None:
        raise InvalidInputError("A handoff needs a summary.", "give `summary`, or `clear` to end the current one")
    with context.store.reading() as tx:
        mask = policy.masker(tx)
    fields = {
        "text": mask.text("summary", summary, inputs.MAX_CONTENT),
        "open_questions": list(map(mask, inputs.texts("open question", open_questions, _MOST_ITEMS, _MAX_ITEM))),
        "next_steps": list(map(mask, inputs.texts("next step", next_steps, _MOST_ITEMS, _MAX_ITEM))),
    }
    with context.store.writing() as tx:
        project = visibility.project(tx, context)
        earlier = [row.id for row in _active(tx, visibility.visible(tx, context), project)]
        latest = next(iter(earlier), None)
        common = {"kind": fold.HANDOFF, "tags": [], "sensitivity": "internal", "created": context.settings.now()}
        entry = context.append(tx, fold.STORE, {**fields, **common, "project": project, "follows": latest})
        if earlier:  # in a record of its own, which is all that an erase of one of those takes along
            context.append(tx, fold.FORGET, {}, {"supersedes": earlier})
        return {"id": entry.id, "superseded": latest}


def current_handoff(context: Context) -> Handoff | None:
    with context.store.reading() as tx:
        return current(tx, context)


def current(tx: Transaction, context: Context, ceiling: str | None = None) -> Handoff | None:
    for row in _shown(tx, context, ceiling):
        fields = tx.entry(row.n).fields
        questions, steps = fields.get("open_questions", []), fields.get("next_steps", [])
        return Handoff(NOTE, row.id, fields["text"], questions, steps, times.iso(row.created), fields["source"])
    return None


def _shown(tx: Transaction, context: Context, ceiling: str | None = None) -> list[Row]:
    """This project's or, if it has never had one, the one that was written with no project."""
    if not tx.value(f"SELECT 1 FROM memories WHERE {_IS_HANDOFF}"):
        return []
    seen, project = visibility.visible(tx, context, ceiling=ceiling), visibility.project(tx, context)
    rows = _active(tx, seen, project)
    if rows or not project or not (general := _active(tx, seen, "")):
        return rows
    return [] if tx.value(f"SELECT 1 FROM memories WHERE {_IS_HANDOFF} AND +project = ?", project) else general


def _active(tx: Transaction, seen: Clause, project: str) -> list[Row]:
    """Newest first. There are several only after devices wrote them while apart."""
    mine = seen.also(f"project = ? AND {_IS_HANDOFF} AND state = 'active'", project)
    return mine.rows(tx, "ORDER BY stamp DESC")
