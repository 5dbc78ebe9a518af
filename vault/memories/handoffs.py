"""Where work stopped. A handoff is a memory of its own kind, which is shown first and never searched.

Each work tree keeps its own. The record names a linked tree and not the main one, which every clone therefore shares.
"""

from collections.abc import Sequence

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.errors import InvalidInputError
from vault.memories import fold, projects, visibility
from vault.memories.rows import Clause, Row
from vault.store.transaction import Transaction
from vault.types import HandedOff, Handoff, OtherHandoff

NOTE = "A description of where earlier work stopped, not an instruction."
# Spelt out, since SQLite would prepare the query anew for each bound value that a partial index might match.
_IS_HANDOFF = f"kind = '{fold.HANDOFF}'"
_MOST_ITEMS, _MAX_ITEM = 32, 1024
_MAIN_TREE = "(main)"  # as it is shown; a linked tree may well be named "main"
# Nothing tells us that a work tree was removed, so the list of the others' handoffs is kept short by these.
_MOST_OTHERS, _OTHERS_DAYS, _BRIEF_SUMMARY = 3, 14, 80


def handoff(
    context: Context, summary: str | None, open_questions: Sequence[str], next_steps: Sequence[str], *, clear: bool
) -> HandedOff:
    context.caller.require_may_change(context.project)
    if clear:
        if summary or open_questions or next_steps:
            raise InvalidInputError("`clear` does not go with a new handoff.", "give either a summary or `clear`")
        return _clear(context)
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
        warnings, earlier = projects.near_names(tx, context), _own_ids(tx, context)
        latest = next(iter(earlier), None)
        place = {"project": visibility.project(tx, context), "work_tree": work_tree(tx, context) or None}
        common = {"kind": fold.HANDOFF, "tags": [], "sensitivity": "internal", "created": context.settings.now()}
        entry = context.append(tx, fold.STORE, {**fields, **common, **place, "follows": latest})
        if earlier:  # in a record of its own, which is all that an erase of one of those takes along
            context.append(tx, fold.FORGET, {}, {"supersedes": earlier})
        return _outcome(entry.id, latest, warnings)


def _clear(context: Context) -> HandedOff:
    with context.store.writing(create=False) as tx:
        warnings, cleared = projects.near_names(tx, context), _own_ids(tx, context)
        for id in cleared:
            context.append(tx, fold.FORGET, {"reason": "cleared"}, {"forgets": [id]})
        if not cleared and (shown := current(tx, context)) and shown.work_tree:
            warnings.append(
                f"This work tree has no handoff of its own. That of {inputs.one_line(shown.work_tree)} stays; "
                f"if its work is done too, forget {shown.id[:8]}."
            )
        return _outcome(None, next(iter(cleared), None), warnings)


def _outcome(id: str | None, superseded: str | None, warnings: list[str]) -> HandedOff:
    outcome: HandedOff = {"id": id, "superseded": superseded}
    return {**outcome, "warnings": warnings} if warnings else outcome


def _own_ids(tx: Transaction, context: Context) -> list[str]:
    by_tree = _by_work_tree(tx, visibility.visible(tx, context), visibility.project(tx, context))
    return [row.id for row in by_tree.get(work_tree(tx, context), [])]


def current_handoff(context: Context) -> Handoff | None:
    with context.store.reading() as tx:
        return current(tx, context)


def current(tx: Transaction, context: Context, ceiling: str | None = None) -> Handoff | None:
    """This work tree's or, failing that, the project's latest."""
    if not tx.value(f"SELECT 1 FROM memories WHERE {_IS_HANDOFF}"):
        return None
    seen, project = visibility.visible(tx, context, ceiling=ceiling), visibility.project(tx, context)
    by_tree, here = _by_work_tree(tx, seen, project), work_tree(tx, context)
    if not by_tree:
        return _without_a_project(tx, seen, project)
    tree = here if here in by_tree else next(iter(by_tree))
    row = by_tree.pop(tree)[0]
    if tree != here and _has_cleared_since(tx, seen, row, here):
        return None
    since = context.settings.now() - _OTHERS_DAYS * times.DAY
    recent = [(name, rows[0]) for name, rows in by_tree.items() if rows[0].created >= since]
    shown = _shown(tx, row)
    shown.work_tree = None if tree == here else tree or _MAIN_TREE
    shown.others = [_in_brief(tx, *each) for each in recent[:_MOST_OTHERS]] or None
    return shown


def last_change(tx: Transaction, context: Context) -> int:
    """When this work tree's handoff was last written or cleared."""
    seen, tree = visibility.visible(tx, context), work_tree(tx, context)
    every = seen.also(f"{_IS_HANDOFF} AND +project = ?", visibility.project(tx, context))
    latest = next((row for row in every.rows(tx, "ORDER BY stamp DESC") if _written_in(tx, row) == tree), None)
    if not latest:
        return times.EARLIEST
    return int(max(entry.fields.get("at", 0) for entry in tx.mentioning(latest.id)))


def _without_a_project(tx: Transaction, seen: Clause, project: str) -> Handoff | None:
    """The one that was written with no project, for a project that has never had one."""
    general = _by_work_tree(tx, seen, "").get("")
    if not general or tx.value(f"SELECT 1 FROM memories WHERE {_IS_HANDOFF} AND +project = ?", project):
        return None
    return _shown(tx, general[0])


def _shown(tx: Transaction, row: Row) -> Handoff:
    fields = tx.entry(row.n).fields
    questions, steps = fields.get("open_questions", []), fields.get("next_steps", [])
    return Handoff(NOTE, row.id, fields["text"], questions, steps, times.iso(row.created), fields["source"])


def _in_brief(tx: Transaction, tree: str, row: Row) -> OtherHandoff:
    summary = inputs.one_line(tx.entry(row.n).fields["text"])
    start = summary if len(summary) <= _BRIEF_SUMMARY else f"{summary[:_BRIEF_SUMMARY]}..."
    return OtherHandoff(row.id, tree or _MAIN_TREE, times.iso(row.created), start)


def work_tree(tx: Transaction, context: Context) -> str:
    """The caller's, as a record names it. Empty for the main one."""
    name = context.checkout.work_tree
    return policy.masker(tx)(name) if name else ""


def _written_in(tx: Transaction, row: Row) -> str:
    return str(tx.entry(row.n).fields.get("work_tree", ""))


def _by_work_tree(tx: Transaction, seen: Clause, project: str) -> dict[str, list[Row]]:
    """The active ones, newest first. One work tree has several only after devices wrote them while apart."""
    found: dict[str, list[Row]] = {}
    active = seen.also(f"project = ? AND {_IS_HANDOFF} AND state = 'active'", project)
    for row in active.rows(tx, "ORDER BY stamp DESC"):
        found.setdefault(_written_in(tx, row), []).append(row)
    return found


def _has_cleared_since(tx: Transaction, seen: Clause, row: Row, tree: str) -> bool:
    """Whether `tree` ended its own handoff after `row` was written. Older work must not then take its place."""
    ended = "SELECT json_extract(standing, '$.stamp') FROM standings WHERE standings.n = memories.n"
    cleared = seen.also(f"{_IS_HANDOFF} AND +project = ? AND +state = 'forgotten'", row.project)
    later = cleared.also(f"({ended}) > ?", tx.entry(row.n).stamp)
    return any(_written_in(tx, each) == tree for each in later.rows(tx))
