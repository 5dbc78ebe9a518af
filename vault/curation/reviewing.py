"""Proposing, listing, promoting and rejecting candidates."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.conversations import turn_reading, turn_visibility
from vault.curation import candidates, destroying, observations, spoken
from vault.curation.candidates import Candidate
from vault.curation.observations import Observation, Source
from vault.errors import AmbiguousIdError, NotFoundError
from vault.memories import catching_up, similarity, visibility
from vault.memories.quoting import Quotes
from vault.memories.writing import Draft
from vault.search.embedding import choice
from vault.store.transaction import Transaction
from vault.types import Promoted, Proposed, Rejected, Review, Similar, WaitingCandidate

T = TypeVar("T")


class _SimilarAsJson(Similar, dict[str, Any]):
    """A dict, so that a review passes `json.dumps`, and still the `Similar` whose attributes programs read."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self[name] = value


def propose(context: Context, text: str, sources: Sequence[str], *, kind: str) -> Proposed:
    ids = inputs.texts("source", sources, candidates.MOST_SOURCES, inputs.MAX_NAME)
    if not ids:
        raise NotFoundError("A candidate must cite a source.", "observe the text first, then cite the id that you get")
    with context.store.writing(create=False) as tx:
        return candidates.add(tx, context, text, kind, [_source(tx, context, id) for id in ids], context.caller.client)


def review(context: Context, limit: int) -> Review:
    inputs.number("limit", limit, 1, 1000)
    with context.store.reading() as tx:
        waiting, model = candidates.waiting(tx, context), choice.current(tx)
    if not waiting:
        return {"candidates": [], "omitted": 0}
    vectors, _ = similarity.embed(context, model, [each.text for each in waiting[:limit]])

    def similar_to(position: int, project: str) -> list[Similar]:
        found = [] if vectors is None else similarity.nearest(context, model, vectors[position], project)
        return [_SimilarAsJson(**vars(each)) for each in found]

    shown: list[WaitingCandidate] = [
        {
            "id": each.id,
            "text": each.text,
            "kind": each.kind,
            "by": each.by,
            "evidence": each.evidence,
            "project": each.project or None,
            "needs_owner": not each.trusted,
            "similar": similar_to(position, each.project),
        }
        for position, each in enumerate(waiting[:limit])
    ]
    return {"candidates": shown, "omitted": len(waiting) - len(shown)}


def promote(
    context: Context, id: str, *, text: str | None, kind: str | None, reason: str | None, supersedes: str | None
) -> Promoted:
    caller, prefix = context.caller, visibility.id_prefix(id)
    with context.store.writing(create=False) as tx:
        candidate = _only(candidates.starting(tx, context, prefix), prefix)
        caller.require_may_change(candidate.project)
        caller.require_may_promote(is_trusted=candidate.trusted)
        mask = policy.masker(tx)
        draft = Draft.read(mask, candidate.text if text is None else text, kind or candidate.kind)
        draft.project, reason = candidate.project, mask.optional("reason", reason)
        memory = candidates.promote(
            tx, context, candidate, draft, by=caller.name_as_promoter, reason=reason, supersedes=supersedes
        )
    return {"id": memory, "text": draft.text, "warnings": catching_up.after_writing(context)}


def reject(context: Context, id: str) -> Rejected:
    prefix = visibility.id_prefix(id)
    with context.store.writing(create=False) as tx:
        matches: list[Candidate | Observation] = [*candidates.starting(tx, context, prefix)]
        if context.caller.may_destroy_observations:
            matches += observations.starting(tx, context, prefix)
        found = _only(matches, prefix)
        context.caller.require_may_change(found.project)
        if isinstance(found, Candidate):
            candidates.reject(tx, context, found)
            return {"id": found.id, "state": "rejected"}
        destroying.destroy(tx, destroying.related(tx, {found.id}, Quotes([])))
    context.store.finish_erasing(found.id)
    return {"id": found.id, "state": "erased"}


def waiting_candidate(context: Context, id: str) -> Candidate:
    prefix = visibility.id_prefix(id)
    with context.store.reading() as tx:
        return _only(candidates.starting(tx, context, prefix), prefix)


def reconsider(context: Context, judged: Candidate) -> Proposed:
    """Have a candidate wait again. The caller brings it, since a verdict keeps no text.

    What was erased from its sources meanwhile must not come back with it.
    """
    with context.store.writing(create=False) as tx:
        sources = [_source(tx, context, cited["id"]) for cited in judged.evidence]
        if any(cited["text"] not in source.text for cited, source in zip(judged.evidence, sources, strict=True)):
            raise NotFoundError("What it was drawn from has been erased since.", "add it as a memory, if it holds")
        candidates.withdraw_verdict(tx, judged)
        return candidates.add(tx, context, judged.text, judged.kind, sources, judged.by)


def _only(matches: list[T], prefix: str) -> T:
    if len(matches) > 1:
        raise AmbiguousIdError(f"More than one id begins with {prefix}.", "give more of the id")
    if not matches:
        raise NotFoundError(
            f"Nothing that waits for review has the id {prefix}.",
            "observe and distill come first; then review lists the ids",
        )
    return matches[0]


def _source(tx: Transaction, context: Context, id: str) -> Source:
    prefix = visibility.id_prefix(id)
    if matches := observations.starting(tx, context, prefix):
        return _only(matches, prefix)
    with suppress(NotFoundError):
        row = visibility.find(tx, context, prefix)
        visibility.require_not_only_a_parents(tx, context, row)  # a candidate goes to its source's project
        return candidates.memory_as_source(tx, row)
    with suppress(NotFoundError):
        if turn := turn_reading.find(tx, turn_visibility.changeable(tx, context), prefix).turn:
            # The proposal may come from the assistant's part, or from nowhere, so it waits for the owner.
            said = spoken.in_turn(tx, turn)
            return replace(said, text=f"{said.text}\n{tx.entry(turn.n).fields['assistant']}", has_reply=True)
    raise NotFoundError(
        f"No observation, turn or memory has the id {prefix}.", "observe the text first, then cite its id"
    )
