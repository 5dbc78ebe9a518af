"""Which records an erase takes, and what it writes so that all else stays as it was, on devices of any release.

`Transaction` strips the records, and `Store` clears their traces.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from vault.base import inputs
from vault.context import Context
from vault.errors import RefusedError
from vault.ledger.records import ERASE, Entry
from vault.memories import fold, lineages, privacy, raising, visibility
from vault.memories.rows import EVERYTHING, Row, derived_id
from vault.store.transaction import IN_LIST, Transaction

# The roles under which an erase lists its ids. The second says that an agent asked for it.
EVERYWHERE, IN_SCOPE = "erases", "removes"
_IDS_PER_RECORD = 250  # a device reads an erase once for each id in it
_ROLE_BY_STATE = {state: role for role, state in fold.STATE_BY_ROLE.items()}


def taken_with(tx: Transaction, context: Context, rows: list[Row]) -> list[Row]:
    """Every memory that goes if these are erased, oldest first. A handoff takes no other handoff."""
    handoffs = {row.id for row in rows if row.kind == fold.HANDOFF}
    named = handoffs | _versions_and_copies(tx, context, [row for row in rows if row.id not in handoffs])
    resting = _rows(tx, (entry.id for entry in tx.resting_on(named)))
    taken = [each for each in resting if each.kind != fold.HANDOFF or each.id in handoffs]
    if not all(visibility.may_change(tx, context, each) for each in taken):
        raise RefusedError(
            f"Erasing {rows[0].id} would destroy a later version, or a memory drawn from it, that you may not change.",
            f"forget it instead, or ask the owner to run `memseal forget {rows[0].id[:8]} --erase`",
        )
    return taken


def with_a_current_version_elsewhere(tx: Transaction, context: Context, rows: list[Row]) -> set[str]:
    """The ids of the retired ones among these that would take along an active version which is not among them."""
    current = [row for row in rows if row.state == "active"]
    if len(current) == len(rows):
        return set()
    settled = _versions_and_copies(tx, context, current)
    found: set[str] = set()
    for row in rows:
        if row.id not in settled and row.kind != fold.HANDOFF:
            family = _versions_and_copies(tx, context, [row])
            settled |= family
            if any(each.state == "active" for each in _rows(tx, family)):
                found |= family
    return found & {row.id for row in rows}


def erase(tx: Transaction, context: Context, taken: list[Row]) -> None:
    ids = sorted(row.id for row in taken)
    # Another device may be giving a handoff a new id meanwhile.
    ids += [derived_id(row.id) for row in taken if row.kind == fold.HANDOFF]
    resting, going = tx.resting_on(ids), set(ids)
    spared = [row for row in _rows(tx, (entry.id for entry in resting)) if row.id not in going]
    handoffs = list(_written_anew(tx, spared))
    covered = EVERYTHING.also(privacy.ONLY_COVERED).rows(tx)
    if context.caller.may_act_everywhere:
        erase_everywhere(tx, ids)
    else:  # all in one, since a version that went only along with another would not be known as an agent's doing
        tx.append(ERASE, {}, {IN_SCOPE: ids})
    for entry in [*handoffs, *restatements(tx, resting)]:
        tx.append(entry.type, entry.fields, entry.refs, id=entry.id, time=entry.time)
    raising.hold(tx, context, covered)


def erase_everywhere(tx: Transaction, ids: list[str]) -> None:
    for some in inputs.batches(ids, _IDS_PER_RECORD):
        tx.append(ERASE, {}, {EVERYWHERE: some})


def is_held_to_its_scope(tx: Transaction, id: str) -> bool:
    """Whether only agents have asked for this memory's erasure."""
    erases = (entry for entry in tx.mentioning(id, also_stripped=True) if entry.type == ERASE)
    return {role for entry in erases for role in entry.refs} == {IN_SCOPE}


def restatements(tx: Transaction, erased: Iterable[Entry]) -> list[Entry]:
    """Records that repeat each state which an erased record decided. Exports and older releases would lose it."""
    named = {id for entry in erased for role in fold.STATE_BY_ROLE for id in entry.refs.get(role, ())}
    found = []
    for row in _rows(tx, named):
        events = tx.mentioning(row.id, also_stripped=True)
        changes = [(each, role) for each in events for role in fold.STATE_BY_ROLE if row.id in each.refs.get(role, ())]
        last, role = changes[-1]
        if last.stripped:
            found.append(_stating(row.id, role, last))
    return found


def _stating(id: str, role: str, after: Entry) -> Entry:
    type = fold.FORGET if role in ("forgets", "supersedes") else fold.UNDO
    fields = {"at": after.time >> 16, "source": "erase"}
    return Entry(type, after.time + 1, derived_id(f"{after.id} {id}"), {role: [id]}, fields)


def _written_anew(tx: Transaction, handoffs: list[Row]) -> Iterator[Entry]:
    """A handoff from an older release refers to the one before, so it goes with that one, and needs a new id."""
    new_ids = {row.id: derived_id(row.id) for row in handoffs}
    for row in handoffs:
        entry = tx.entry(row.n)
        follows = {"follows": new_ids[row.parent]} if row.parent in new_ids else {}
        copy = replace(entry, id=new_ids[row.id], refs={}, fields=entry.fields | follows)
        yield copy
        if row.state != "active":
            yield _stating(copy.id, _ROLE_BY_STATE[row.state], copy)


def _versions_and_copies(tx: Transaction, context: Context, rows: list[Row]) -> set[str]:
    """Those that the caller may change. What it may not is left, and leads no further."""
    found: set[str] = set()
    pending = list(rows)
    while pending:
        if (row := pending.pop()).id not in found and visibility.may_change(tx, context, row):
            for version in lineages.lineage(tx, row.id)[0]:
                if version.id not in found and visibility.may_change(tx, context, version):
                    found.add(version.id)
                    same = EVERYTHING.also("fingerprint = ? AND +project = ?", version.fingerprint, version.project)
                    pending += same.rows(tx)
    return found


def _rows(tx: Transaction, ids: Iterable[str]) -> list[Row]:
    return EVERYTHING.also(f"id {IN_LIST}", json.dumps(list(ids))).rows(tx, "ORDER BY stamp")
