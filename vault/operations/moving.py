"""Moving memories to another project or to the global scope.

Each is superseded by a copy of itself there, which a device on any release understands, and which `undo` reverses.
"""

from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.errors import InvalidInputError
from vault.graph import edges
from vault.ledger.records import Fields
from vault.masking.names import project_name
from vault.memories import changes, flags, fold, origins, projects, reading, selecting
from vault.memories.rows import EVERYTHING, Row, with_twins
from vault.memories.selecting import Selection
from vault.search import tables
from vault.store.transaction import Transaction
from vault.types import MovedMany

_GOES_ALONG = (edges.ENTITY, edges.RELATION, flags.BOTH_HOLD)


def move(
    context: Context, selection: Selection, to_project: str | None, *, to_global: bool, dry_run: bool
) -> MovedMany:
    if (to_project is not None) == to_global:
        raise InvalidInputError("A move needs one destination.", "give either `--to-project NAME` or `--to-global`")
    with context.store.changing_many(dry_run=dry_run) as tx:
        target = "" if to_global else fold.renamed(tx, project_name(to_project))
        chosen, warnings = selecting.to_change(tx, context, selection)
        for row in chosen:
            changes.require_current_memory(tx, context, row)
        rows = [row for row in chosen if row.project != target]
        if len(rows) < len(chosen):
            warnings.append(f"Already there, and left as they are: {len(chosen) - len(rows):,}.")
        if rows and target and not projects.size(tx, target):
            warnings += projects.about_a_new_one(tx, target)
        if rows and target:
            warnings.append("A move hides nothing: agents in the old place can still read the text in its history.")
        memories = reading.affected(tx, rows)
        return {
            "moved": len(rows),
            "to": target or None,
            "ids": [row.id for row in rows],
            "new_ids": [] if dry_run else supersede_with_copies(tx, context, rows, {"project": target}),
            "memories": memories,
            "dry_run": dry_run,
            "warnings": warnings,
        }


def supersede_with_copies(tx: Transaction, context: Context, rows: list[Row], changed: Fields) -> list[str]:
    """Each copy differs only in the `changed` fields. Returns their ids."""
    new_ids: dict[str, str] = {}
    for row in context.settings.track("Moving", rows, len(rows)):
        twins = with_twins(tx, row)
        new_ids |= dict.fromkeys(twins, _copy(tx, context, row, twins, changed))
    going_along = {entry.id: entry for id in new_ids for entry in tx.mentioning(id) if entry.type in _GOES_ALONG}
    for entry in going_along.values():
        refs = {role: [new_ids.get(id, id) for id in ids] for role, ids in entry.refs.items()}
        context.append(tx, entry.type, entry.fields, refs)
    return [new_ids[row.id] for row in rows]


def _copy(tx: Transaction, context: Context, row: Row, twins: list[str], changed: Fields) -> str:
    # All is read first, since the duplicates are told apart once they are superseded.
    is_pinned, is_outdated = flags.has(tx, row, flags.PINNED), flags.has(tx, row, flags.OUTDATED)
    its_origins = origins.for_a_copy(tx, row)
    memory = reading.show(tx, row, EVERYTHING)
    fields = {
        "text": memory.text,
        "summary": tx.entry(row.n).fields.get("summary"),
        "kind": row.kind,
        "tags": memory.tags,
        "project": row.project,
        "sensitivity": SENSITIVITIES[row.sensitivity],
        "created": row.created,
        "expires": row.expires if memory.expires else None,
        "count": row.times_stored,
        "touched": row.touched,
        "points": fold.points(tx, twins) - (fold.POINTS["outdated"] if is_outdated else 0),
    }
    copy = context.append(tx, fold.STORE, fields | changed, {"supersedes": twins})
    tables.copy_vectors(tx, row.n, copy.n)
    if is_pinned:
        context.append(tx, flags.PIN, {}, {"pins": [copy.id]})
    if is_outdated:
        context.append(tx, fold.RATE, {"signal": "outdated"}, {"rates": [copy.id]})
    for origin in its_origins:
        origins.note(tx, context, copy.id, origin)
    return copy.id
