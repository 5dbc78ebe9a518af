"""Recall: mask the query, rank what the caller may see, unseal the best and pack them into the budget."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from vault import policy
from vault.base import inputs, token_estimate
from vault.base.vocabulary import INTENTS, KINDS
from vault.context import Context
from vault.curation import observing
from vault.errors import BusyError, ModelError, RemoteError, StorageError
from vault.memories import handoffs, indexing, projects, reading, visibility
from vault.memories.filters import AskedFilters, Filters
from vault.memories.rows import Clause
from vault.operations import briefing
from vault.search import passages, time_words
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import Transaction
from vault.types import Memory, Recalled

if TYPE_CHECKING:  # numpy is imported by the first search, so that a briefing or a status never pays for it
    from vault.search.corpus import Mask
    from vault.search.embedding.embedder import QueryVectors
    from vault.search.index import Index

MAX_TOP_K = 20
WEAK = 0.4
_RERANKED, _RERANK_WEIGHT = 30, 0.01 / 1.4
_CATCH_UP_SECONDS = 10


class Backlog(NamedTuple):
    model: Model
    passages: int
    without_vector: int


class Matches(NamedTuple):
    memories: list[Memory]
    warnings: list[str]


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
        inputs.number("max_tokens", max_tokens, 1, briefing.MAX_TOKENS)
    intent = inputs.choice("intent", intent, INTENTS) if intent else None
    with context.store.reading() as tx:
        query = policy.masker(tx).text("query", query, inputs.MAX_QUERY)
        filters = Filters.read(tx, asked)
        handoff, backlog = handoffs.current(tx, context, sensitivity), _backlog(tx)
        about = visibility.searched(tx, context, project, all_projects=all_projects).project
        near_names = projects.near_names(tx, context, about) if about else []
    memories, warnings = search(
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
    memories = memories[:top_k]
    if memories and max((memory.parts or {})["bearing"] for memory in memories) < WEAK:
        warnings.append("These matches are weak: nothing stored seems to bear on the question.")
    if any(memory.conflicts_with for memory in memories):
        warnings.append("Memories with `conflicts_with` replaced one version on two devices. Supersede or forget one.")
    for memory in memories:
        memory.score = round(min(max(memory.score or 0, 0), 1), 6)
        memory.parts = {name: round(value, 4) for name, value in (memory.parts or {}).items()} if explain else None
    observed = observing.matching(context, query, top_k, sensitivity) if include_observations else None
    return _within(Recalled(handoff, memories, 0, observed, near_names + warnings), max_tokens)


def search(
    context: Context,
    query: str,
    count: int,
    filters: Filters,
    intent: str | None = None,
    *,
    all_projects: bool = False,
    project: str | None = None,
    ceiling: str | None = None,
    backlog: Backlog | None = None,
) -> Matches:
    from vault.search import ranking
    from vault.search.query import Query

    while True:
        if backlog is None:
            with context.store.reading() as tx:
                backlog = _backlog(tx)
        embedded, warnings = _embed(context, time_words.for_the_model(query), backlog)
        with context.store.reading() as tx:
            index, now = indexing.index(tx), context.settings.now()
            if index.model != backlog.model:  # the vault has just moved to another model
                backlog = None
                continue
            seen, readable, about = visibility.searched(
                tx, context, project, all_projects=all_projects, ceiling=ceiling
            )
            allowed = allowed_by(index, seen, filters, now)
            if not allowed.any():
                return Matches([], filters.unknown_tags(tx, seen.active(now)))
            corpus = index.corpus(readable)
            prepared = Query(query, embedded, index, corpus, allowed, now)
            hits = ranking.rank(prepared, count, _passage_reader(tx), intent)
            rows = {row.n: row for row in seen.active(now).among(tx, [hit.n for hit in hits])}
            memories = []
            for hit, bearing in zip(hits, ranking.bearing(prepared, hits), strict=True):
                memory = reading.show(tx, rows[hit.n], seen)
                memory.state, memory.score, memory.parts = None, hit.score, {**hit.parts, "bearing": bearing}
                memory.project = memory.project if all_projects or project or memory.project != about else None
                if len(pieces := passages.split(memory.text)) > 1:
                    memory.passage = pieces[hit.passage].strip()
                memories.append(memory)
            if embedded and (waiting := index["id"][allowed & ~index["embedded"]]).size:
                count = len(set((waiting >> NUMBER_BITS).tolist()))
                warnings.append(f"{count:,} memories still wait for vectors, and were searched by keywords only.")
            return Matches(memories, warnings)


def _passage_reader(tx: Transaction) -> Callable[[int, int], str]:
    split = cache(lambda n: passages.split(tx.entry(n).fields["text"]))
    return lambda n, number: split(n)[number]


def allowed_by(index: "Index", seen: Clause, filters: Filters, now: int) -> "Mask":
    """Filters come before the cut. Times differ from call to call, so they are compared here and not kept."""
    allowed = index.mask(seen.active()) & (index["expires"] > now)
    for tag in filters.tags:
        allowed &= index.mask(Clause("n IN (SELECT n FROM tags WHERE tag = ?)", (tag,)))
    if filters.kind:
        allowed &= index["kind"] == KINDS.index(filters.kind)
    if filters.since is not None:
        allowed &= index["created"] >= filters.since
    if filters.until is not None:
        allowed &= index["created"] <= filters.until
    return allowed


def _embed(context: Context, query: str, backlog: Backlog) -> tuple["QueryVectors | None", list[str]]:
    from vault.search import vectors

    model, size, waiting = backlog
    if not size:
        return None, []
    is_too_many = waiting > context.patience.most_vectors_in_a_recall
    if is_too_many:
        context.models.behind.set()
    try:
        embedder = context.models.embedder(model, wait=context.patience.download_seconds)
        embedded = embedder.query(query)
    except (ModelError, RemoteError) as error:
        return None, [f"Searched by keywords only. {error.message} To mend it, {error.help}."]
    if waiting and not is_too_many:
        with suppress(ModelError, RemoteError, BusyError, StorageError):  # the reply will say what still waits
            vectors.fill(context.store, model, embedder, seconds=_CATCH_UP_SECONDS)
    return embedded, []


def _backlog(tx: Transaction) -> Backlog:
    import numpy as np

    index = indexing.index(tx)
    return Backlog(index.model, index.size, index.size - int(np.count_nonzero(index["embedded"])))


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
