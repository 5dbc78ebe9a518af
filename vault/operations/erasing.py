"""Erasing a memory with all that quotes it, and saying first what that is."""

from typing import NamedTuple

from vault.context import Context
from vault.curation import destroying
from vault.curation.candidates import Candidate
from vault.curation.observations import Observation
from vault.graph import edges, relating
from vault.ledger.records import Entry
from vault.memories import catching_up, erasure, fold, quoting, reading, visibility
from vault.memories.rows import Row
from vault.store.transaction import Transaction
from vault.types import Erased, ErasePreview


class _Doomed(NamedTuple):
    memories: list[Row]
    records: list[Entry]  # those of the memories, and all that is about them
    noted: list[Entry]  # records of other memories, which lose only their evidence and reason
    kept: list[destroying.Kept]


def preview(context: Context, id: str) -> ErasePreview:
    with context.store.reading() as tx:
        doomed = _doomed(tx, context, visibility.find(tx, context, id, to_change=True))
        kept = [each for _, each in doomed.kept]
        return {
            "memories": [
                {
                    "id": row.id,
                    "text": tx.entry(row.n).fields["text"],
                    "state": reading.state_of(tx, row),
                    "project": row.project or None,
                }
                for row in doomed.memories
            ],
            "relations": [relating.sentence(each.fields) for each in doomed.records if each.type in edges.VIEW.types],
            "evidence": [{"id": quoting.subject_of(each), "text": quoting.notes_of(each)} for each in doomed.noted],
            "observations": [{"id": each.id, "text": each.text} for each in kept if isinstance(each, Observation)],
            "candidates": [{"id": each.id, "text": each.text} for each in kept if isinstance(each, Candidate)],
            "warnings": _about_other_scopes(tx, context, doomed.memories),
        }


def erase(context: Context, id: str) -> Erased:
    has_redacted = False
    with context.store.writing(create=False) as tx:
        # An erase that was cut short is finished by asking again.
        if gone := visibility.erased_id(tx, visibility.id_prefix(id)):
            outcome: Erased = {"id": gone, "state": "erased", "text": ""}
        else:
            row = visibility.find(tx, context, id, to_change=True)
            doomed = _doomed(tx, context, row)
            outcome = {
                "id": row.id,
                "state": "erased",
                "text": tx.entry(row.n).fields["text"],
                "erased": len(doomed.memories),
                "warnings": _about_other_scopes(tx, context, doomed.memories),
            }
            erasure.erase(tx, context, doomed.memories)
            quoting.destroy_notes(tx, doomed.noted)
            destroying.destroy(tx, doomed.kept)
            has_redacted = bool(doomed.noted)
    context.store.finish_erasing(outcome["id"])
    if has_redacted:  # a memory that was written again has no vector yet
        outcome["warnings"] += catching_up.after_writing(context)
    return outcome


def _doomed(tx: Transaction, context: Context, row: Row) -> _Doomed:
    memories = erasure.taken_with(tx, context, row)
    resting = {entry.id: entry for entry in tx.resting_on(each.id for each in memories) if not entry.stripped}
    quotes = quoting.Quotes(resting[each.id].fields["text"] for each in memories)
    noted = [entry for entry in quoting.records_that_quote(tx, context, quotes) if entry.id not in resting]
    written = [entry for entry in resting.values() if entry.type in (fold.STORE, fold.REINFORCE)]
    kept = destroying.within_reach(tx, context, destroying.related_to_memories(tx, written))
    return _Doomed(memories, list(resting.values()), noted, kept)


def _about_other_scopes(tx: Transaction, context: Context, taken: list[Row]) -> list[str]:
    seen = visibility.visible(tx, context, all_projects=True)
    marks = dict.fromkeys(row.fingerprint for row in taken)
    same = [other for mark in marks for other in seen.also("fingerprint = ?", mark).rows(tx) if other not in taken]
    return [f"Another scope has the same text, as {other.id}." for other in same]
