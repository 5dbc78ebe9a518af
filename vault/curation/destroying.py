"""Destroying observations and candidates: on the owner's word, or along with a memory or a turn that is erased."""

from collections.abc import Iterable
from dataclasses import replace

from vault import policy
from vault.base import inputs, times
from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.conversations import turns
from vault.curation import observations
from vault.curation.candidates import JUDGED, WAITING, Candidate
from vault.curation.local_rows import as_row, expiry, from_row
from vault.curation.observations import Observation
from vault.ledger.records import Entry
from vault.memories import erasure, fold, visibility
from vault.memories.quoting import Quotes, subject_of
from vault.store.transaction import Transaction, View

Kept = tuple[str, Observation | Candidate]  # each with its space among the local rows
_LONGEST_TURN = times.DAY


def related(tx: Transaction, ids: set[str], quotes: Quotes) -> list[Kept]:
    """Every observation and candidate that has or cites one of `ids`, or holds one of `quotes`."""

    def is_related(id: str, text: str) -> bool:
        return id in ids or quotes.are_in(text)

    found: list[Kept] = []
    for space in observations.SPACES:
        seen = (from_row(Observation, id, row) for id, row in tx.local.items(space))
        found += [(space, each) for each in seen if is_related(each.id, each.text)]
    for id, row in tx.local.items(WAITING):
        candidate = from_row(Candidate, id, row)
        if is_related(id, candidate.text) or any(is_related(each["id"], each["text"]) for each in candidate.evidence):
            found.append((WAITING, candidate))
    return found


def related_to_memories(tx: Transaction, entries: list[Entry]) -> list[Kept]:
    """What they were drawn from, what was drawn from them, and whatever quotes them."""
    quotes = Quotes(entry.fields["text"] for entry in entries if entry.type == fold.STORE)
    return related(tx, _own_and_source_ids(entries), quotes) if entries else []


def within_reach(tx: Transaction, context: Context, kept: list[Kept]) -> list[Kept]:
    may_see = visibility.predicate(tx, context, all_projects=True)
    return [
        (space, each)
        for space, each in kept
        if may_see(each.project, each.sensitivity) and context.caller.may_change(each.project)
    ]


def destroy(tx: Transaction, kept: list[Kept]) -> None:
    for space, each in kept:
        tx.destroy_local(space, each.id)


def raise_quoting(tx: Transaction, context: Context, texts: list[str], sensitivity: str) -> None:
    """Make the observations and candidates that quote one of `texts` at least that private."""
    for space, each in within_reach(tx, context, related(tx, set(), Quotes(texts))):
        if SENSITIVITIES.index(each.sensitivity) < SENSITIVITIES.index(sensitivity):
            tx.local.put(space, each.id, as_row(replace(each, sensitivity=sensitivity)), expiry(tx, space, each.id))


def _own_and_source_ids(entries: Iterable[Entry]) -> set[str]:
    return {id for entry in entries for id in (entry.id, *entry.fields.get("drawn_from", ()))}


def _retract(tx: Transaction, stripped: list[Entry]) -> None:
    _retract_with_memories(tx, stripped)
    of_turns = [entry for entry in stripped if entry.type == turns.TYPE]
    if erased := [entry for entry in of_turns if any(map(tx.is_erased, entry.referred))]:
        destroy(tx, _related_to_turns(tx, erased))


def _related_to_turns(tx: Transaction, records: list[Entry]) -> list[Kept]:
    """What hooks captured of them, and the candidates that cite either."""
    ids = {turns.id_of(record) for record in records}
    captured = [each for each in observations.everything(tx) if each.host]
    for record in records:
        start = record.fields["created"]
        if near := [each for each in captured if abs(each.created - start) <= _LONGEST_TURN]:
            said = inputs.folded(f"{record.fields['user']} {record.fields['assistant']}")
            # By lines, since capture leaves some out.
            ids |= {each.id for each in near if all(inputs.folded(line) in said for line in each.text.splitlines())}
    return related(tx, ids, Quotes([]))


def _retract_with_memories(tx: Transaction, stripped: list[Entry]) -> None:
    """On every device. There an agent's erase takes only what agents read, and only in the memory's own scope."""
    erased = [entry for entry in stripped if entry.type in (fold.STORE, fold.REINFORCE) and tx.is_erased(entry.id)]
    by_agents = {id for id in {subject_of(entry) for entry in erased} if erasure.is_held_to_its_scope(tx, id)}
    held = [entry for entry in erased if subject_of(entry) in by_agents]
    destroy(tx, related_to_memories(tx, [entry for entry in erased if subject_of(entry) not in by_agents]))
    scopes = {fold.renamed(tx, entry.fields["project"]) for entry in held if entry.type == fold.STORE}
    for space, each in related_to_memories(tx, held):
        if fold.renamed(tx, each.project) in scopes and each.sensitivity in policy.current(tx).agents_read:
            tx.destroy_local(space, each.id)
    for id in _own_and_source_ids(erased):
        tx.destroy_local(JUDGED, id)


VIEW = View(name="curation", version=1, retract=_retract)
