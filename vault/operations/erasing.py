"""Erasing memories with all that quotes them, and saying first what that is."""

from collections.abc import Sequence
from typing import NamedTuple

from vault.context import Context
from vault.conversations import turn_quoting
from vault.curation import destroying
from vault.curation.candidates import Candidate
from vault.curation.observations import Observation
from vault.errors import ConflictError
from vault.graph import edges, relating
from vault.ledger.records import Entry
from vault.memories import catching_up, erasure, fold, quoting, reading, selecting, visibility
from vault.memories.rows import Row
from vault.memories.selecting import Selection
from vault.store.transaction import Transaction
from vault.types import Erased, ErasedMany, ErasePreview

_MOST_NAMED = 10


class _Doomed(NamedTuple):
    memories: list[Row]
    records: list[Entry]  # those of the memories, and all that is about them
    noted: list[Entry]  # records of other memories, which lose only their evidence and reason
    kept: list[destroying.Kept]
    turns: turn_quoting.QuotingTurns


def preview(context: Context, id: str) -> ErasePreview:
    with context.store.reading() as tx:
        return _described(tx, context, _doomed(tx, context, [visibility.find(tx, context, id, to_change=True)]))


def erase(context: Context, id: str, no_more_than: Sequence[str] | None) -> Erased:
    has_redacted = False
    with context.store.writing(create=False) as tx:
        # An erase that was cut short is finished by asking again.
        if gone := visibility.erased_id(tx, visibility.id_prefix(id)):
            outcome: Erased = {"id": gone, "state": "erased", "text": ""}
        else:
            row = visibility.find(tx, context, id, to_change=True)
            doomed = _doomed(tx, context, [row])
            outcome = {
                "id": row.id,
                "state": "erased",
                "text": tx.entry(row.n).fields["text"],
                "erased": len(doomed.memories),
                "warnings": _about_what_stays(tx, context, doomed) + _about_lines(doomed),
            }
            _destroy(tx, context, doomed, no_more_than)
            has_redacted = bool(doomed.noted)
    context.store.finish_erasing(outcome["id"])
    if has_redacted:  # a memory that was written again has no vector yet
        outcome["warnings"] += catching_up.after_writing(context)
    return outcome


def erase_many(
    context: Context, selection: Selection, no_more_than: Sequence[str] | None, *, dry_run: bool
) -> ErasedMany:
    with context.store.changing_many(dry_run=dry_run) as tx:
        rows, warnings = _chosen(tx, context, selection)
        doomed = (
            _doomed(tx, context, rows)
            if rows
            else _Doomed([], [], [], [], turn_quoting.QuotingTurns(quoting.Quotes([]), [], []))
        )
        described = _described(tx, context, doomed)
        described["warnings"] += warnings
        if rows and not dry_run:
            described["warnings"] += _about_lines(doomed)
            _destroy(tx, context, doomed, no_more_than)
    if not dry_run:
        context.store.finish_erasing("What was chosen")
        described["warnings"] += catching_up.after_writing(context) if doomed.noted else []
    return {**described, "erased": len(doomed.memories), "ids": [row.id for row in rows], "dry_run": dry_run}


def _chosen(tx: Transaction, context: Context, selection: Selection) -> tuple[list[Row], list[str]]:
    if ids := selecting.named_ids(selection):
        if left := [id for id in ids if not visibility.erased_id(tx, id)]:
            return selecting.to_change(tx, context, selection._replace(ids=left))
        return [], ["They were erased before."]
    rows, warnings = selecting.to_change(tx, context, selection, retired=True)
    # An erase takes a whole chain, and a filter such as a date must not reach the present through the past.
    if spared := erasure.with_a_current_version_elsewhere(tx, context, rows):
        named = ", ".join(id[:8] for id in sorted(spared)[:_MOST_NAMED])
        warnings.append(
            f"Earlier versions that match, and stay because their current version does not: {len(spared):,}, "
            f"such as {named}. Erase one by its id to destroy it along with that version."
        )
    return [row for row in rows if row.id not in spared], warnings


def _destroy(tx: Transaction, context: Context, doomed: _Doomed, no_more_than: Sequence[str] | None) -> None:
    if no_more_than is not None and not {row.id for row in doomed.memories} <= set(no_more_than):
        raise ConflictError(
            "The erase would now take a memory that its preview did not show, so nothing is erased.",
            "look at a new preview",
        )
    erasure.erase(tx, context, doomed.memories)
    quoting.destroy_notes(tx, doomed.noted)
    destroying.destroy(tx, doomed.kept)
    turn_quoting.erase_lines(tx, context, doomed.turns)


def _described(tx: Transaction, context: Context, doomed: _Doomed) -> ErasePreview:
    kept, quotes, quoting_turns = [each for _, each in doomed.kept], doomed.turns.quotes, doomed.turns.rows
    return {
        "memories": reading.affected(tx, doomed.memories),
        "relations": [relating.sentence(each.fields) for each in doomed.records if each.type in edges.VIEW.types],
        "evidence": [{"id": quoting.subject_of(each), "text": quoting.notes_of(each)} for each in doomed.noted],
        "observations": [{"id": each.id, "text": each.text} for each in kept if isinstance(each, Observation)],
        "candidates": [{"id": each.id, "text": each.text} for each in kept if isinstance(each, Candidate)],
        "turns": [{"id": row.id, "text": turn_quoting.lines_with(tx, row, quotes)} for row in quoting_turns],
        "warnings": _about_what_stays(tx, context, doomed),
    }


def _doomed(tx: Transaction, context: Context, rows: list[Row]) -> _Doomed:
    memories = erasure.taken_with(tx, context, rows)
    resting = {entry.id: entry for entry in tx.resting_on(each.id for each in memories) if not entry.stripped}
    texts = [resting[each.id].fields["text"] for each in memories]
    quotes = quoting.Quotes(texts)
    noted = [entry for entry in quoting.records_that_quote(tx, context, quotes) if entry.id not in resting]
    written = [entry for entry in resting.values() if entry.type in (fold.STORE, fold.REINFORCE)]
    kept = destroying.within_reach(tx, context, destroying.related_to_memories(tx, written))
    return _Doomed(memories, list(resting.values()), noted, kept, turn_quoting.that_quote(tx, context, texts))


def _about_lines(doomed: _Doomed) -> list[str]:
    count = len(doomed.turns.rows)
    return [f"Turns of conversations that quoted it, and have lost those lines: {count:,}."] if count else []


def _about_what_stays(tx: Transaction, context: Context, doomed: _Doomed) -> list[str]:
    warnings = _about_other_scopes(tx, context, doomed.memories)
    if count := doomed.turns.by_chance:
        warnings.append(
            f"Turns that have this text, which is too short to count as a quotation: {count:,}. "
            "`memseal conversations search` finds them, and `memseal conversations erase` destroys them."
        )
    return warnings


def _about_other_scopes(tx: Transaction, context: Context, taken: list[Row]) -> list[str]:
    seen = visibility.visible(tx, context, all_projects=True)
    marks, going = dict.fromkeys(row.fingerprint for row in taken), set(taken)
    same = [other for mark in marks for other in seen.also("fingerprint = ?", mark).rows(tx) if other not in going]
    more = [f"Other scopes have {len(same) - _MOST_NAMED:,} more such copies."] if len(same) > _MOST_NAMED else []
    return [f"Another scope has the same text, as {other.id}." for other in same[:_MOST_NAMED]] + more
