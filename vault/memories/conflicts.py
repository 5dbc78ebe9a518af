"""The suspected pairs, for the owner to settle: by `forget` with `replaced_by`, or by saying that both hold."""

from vault.base import inputs
from vault.context import Context
from vault.memories import catching_up, changes, erasure, examining, flags, reading, suspects, visibility
from vault.types import BothHold, Conflicts, SuspectedPair


def conflicts(context: Context, limit: int, *, all_projects: bool) -> Conflicts:
    inputs.number("limit", limit, 1, 1000)
    warnings = catching_up.fill_in(context)
    examining.examine_all(context)
    return _listed(context, limit, warnings, all_projects=all_projects)


def found_so_far(context: Context, limit: int) -> tuple[Conflicts, bool]:
    """With whether memories are still to be examined, which after a large import takes minutes."""
    examining.before_reading(context)
    with context.store.reading() as tx:
        return _listed(context, limit, [], all_projects=True), suspects.any_unexamined(tx)


def _listed(context: Context, limit: int, warnings: list[str], *, all_projects: bool) -> Conflicts:
    with context.store.reading() as tx:
        seen = visibility.visible(tx, context, all_projects=all_projects)
        olders = suspects.among(seen.active(context.settings.now())).rows(tx)
        found = [(older, newer) for older in olders if (newer := suspects.successor(tx, older, seen))]
        # The oldest first: once a memory in the middle of a chain is superseded, nothing can be linked to it.
        found.sort(key=lambda pair: (pair[0].touched, pair[0].n))
        pairs = [SuspectedPair(*(reading.show_marked(tx, row, seen) for row in pair)) for pair in found[:limit]]
        return Conflicts(pairs, len(found) - len(pairs), warnings)


def both_hold(context: Context, one: str, other: str) -> BothHold:
    with context.store.writing(create=False) as tx:
        ids = [row.id for row in changes.two_current(tx, context, one, other)]
        if not flags.both_hold(tx, *ids):
            context.append(tx, flags.BOTH_HOLD, {}, {"holds": ids})
        return {"ids": ids}


def take_back_both_hold(context: Context, one: str, other: str) -> None:
    """By erasing the record, which a device on any release obeys."""
    with context.store.writing(create=False) as tx:
        pair = {row.id for row in changes.two_current(tx, context, one, other)}
        said = [entry for entry in tx.mentioning(min(pair)) if entry.type == flags.BOTH_HOLD and entry.referred == pair]
        erasure.erase_everywhere(tx, [entry.id for entry in said])
    context.store.clear_traces_if_free()
