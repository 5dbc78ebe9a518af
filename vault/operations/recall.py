"""Recall: mask the query, search, put what is current first, and pack the best into the budget."""

from vault import policy
from vault.base import inputs, token_estimate
from vault.base.vocabulary import INTENTS, MAX_TOP_K, MOST_TOKENS
from vault.context import Context
from vault.conversations.turns import EVERY_TURN
from vault.curation import observing
from vault.errors import ModelError
from vault.memories import handoffs, ordering, projects, visibility
from vault.memories.filters import AskedFilters, Filters
from vault.operations import searching
from vault.search import time_words
from vault.types import Memory, Recalled

_RERANKED, _RERANK_WEIGHT = 30, 0.01 / 1.4


def recall(
    context: Context,
    query: str,
    top_k: int,
    asked: AskedFilters,
    *,
    max_tokens: int | None,
    intent: str | None,
    sensitivity: str | None,
    all_projects: bool,
    project: str | None,
    rerank: bool,
    explain: bool,
    include_observations: bool,
) -> Recalled:
    inputs.number("topK", top_k, 1, MAX_TOP_K)
    if max_tokens is not None:
        inputs.number("max_tokens", max_tokens, 1, MOST_TOKENS)
    intent = inputs.choice("intent", intent, INTENTS) if intent else None
    with context.store.reading() as tx:
        query = policy.masker(tx).text("query", query, inputs.MAX_QUERY)
        filters = Filters.read(tx, asked)
        handoff, backlog = handoffs.current(tx, context, sensitivity), searching.backlog_of(tx)
        about = visibility.searched(tx, context, project, all_projects=all_projects).project
        near_names = projects.near_names(tx, context, about) if about else []
    memories, warnings = searching.search(
        context,
        query,
        _RERANKED if rerank else top_k,
        filters,
        intent,
        all_projects=all_projects,
        project=project,
        ceiling=sensitivity,
        backlog=backlog,
    )
    if rerank and memories:
        warnings += _rerank(context, time_words.for_the_model(query), memories)
    memories = ordering.current_first(memories, query)[:top_k]
    if max(map(ordering.bearing, memories), default=0) < ordering.WEAK:
        warnings += ["These matches are weak: nothing stored seems to bear on the question."] if memories else []
        warnings += _about_conversations(context, query, project, all_projects=all_projects)
    if any(memory.conflicts_with for memory in memories):
        warnings.append("Memories with `conflicts_with` replaced one version on two devices. Supersede or forget one.")
    for memory in memories:
        memory.score = round(min(max(memory.score or 0, 0), 1), 6)
        memory.parts = {name: round(value, 4) for name, value in (memory.parts or {}).items()} if explain else None
    observed = observing.matching(context, query, top_k, sensitivity) if include_observations else None
    return _within(Recalled(handoff, memories, 0, observed, near_names + warnings), max_tokens)


def _about_conversations(context: Context, query: str, project: str | None, *, all_projects: bool) -> list[str]:
    with context.store.reading() as tx:
        if not EVERY_TURN.first(tx):
            return []
        from vault.conversations.turn_search import may_have

        if not may_have(tx, context, query, project, all_projects):
            return []
    way = "run `memseal conversations search`" if context.caller.has_the_command else "call search_conversations"
    return [f"Past conversations may have it: {way}."]


def _rerank(context: Context, query: str, memories: list[Memory]) -> list[str]:
    try:
        reranker = context.models.reranker(context.patience.download_seconds)
    except ModelError as error:
        return [f"Not reranked. {error.message} To mend it, {error.help}."]
    logits = reranker.logits(query, [memory.passage or memory.text for memory in memories])
    for memory, logit in zip(memories, logits, strict=True):
        memory.parts = {**(memory.parts or {}), "rerank": _RERANK_WEIGHT * float(logit)}
        memory.score = (memory.score or 0) + memory.parts["rerank"]
    memories.sort(key=lambda memory: -(memory.score or 0))
    return []


def _within(found: Recalled, budget: int | None) -> Recalled:
    if budget is None:
        return found
    room = budget

    def fits(*texts: str) -> bool:
        nonlocal room
        cost = sum(map(token_estimate.estimate, texts))
        if cost > room:
            return False
        room -= cost
        return True

    others = [other.summary for other in found.handoff.others or []] if found.handoff else []
    if (handoff := found.handoff) and not fits(handoff.summary, *handoff.next_steps, *handoff.open_questions, *others):
        handoff = None
        found.warnings.append("There is a handoff, which does not fit in `max_tokens`.")
    memories = [memory for memory in found.memories if fits(memory.text, memory.passage or "")]
    observed = found.observations and [each for each in found.observations if fits(each["text"])]
    return Recalled(handoff, memories, len(found.memories) - len(memories), observed, found.warnings)
