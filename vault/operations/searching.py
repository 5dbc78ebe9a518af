"""The search behind a recall and the prompt hook: embed the query, rank what the caller may see, unseal the best."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from vault.base.vocabulary import KINDS
from vault.context import Context
from vault.errors import BusyError, ModelError, RemoteError, StorageError
from vault.memories import examining, indexing, reading, visibility
from vault.memories.filters import Filters
from vault.memories.rows import Clause
from vault.search import passages, time_words
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import Transaction
from vault.types import Memory

if TYPE_CHECKING:  # numpy is imported by the first search, so that a briefing or a status never pays for it
    from vault.search.corpus import Mask
    from vault.search.embedding.embedder import QueryVectors
    from vault.search.index import Index
    from vault.search.query import Query

_CATCH_UP_SECONDS = 10
_MORE_BESIDE_OUTDATED = 5


class Backlog(NamedTuple):
    model: Model
    passages: int
    without_vector: int
    is_examining_due: bool


class Matches(NamedTuple):
    memories: list[Memory]
    warnings: list[str]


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
    """The best `count` matches, and then any memory that seems to replace one. `ordering` puts them in order."""
    from vault.search.query import Query

    while True:
        if backlog is None:
            with context.store.reading() as tx:
                backlog = backlog_of(tx)
        embedded, warnings = _embed(context, time_words.for_the_model(query), backlog)
        if backlog.is_examining_due or backlog.without_vector:
            examining.before_reading(context)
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
            memories = _best(tx, prepared, count, intent, seen)
            memories += _successors(tx, memories, filters.narrow(seen), seen)
            for memory in memories:
                memory.state = None
                memory.project = memory.project if all_projects or project or memory.project != about else None
            if embedded and (waiting := index["id"][allowed & ~index["embedded"]]).size:
                count = len(set((waiting >> NUMBER_BITS).tolist()))
                warnings.append(f"{count:,} memories still wait for vectors, and were searched by keywords only.")
            return Matches(memories, warnings)


def _best(tx: Transaction, query: "Query", count: int, intent: str | None, seen: Clause) -> list[Memory]:
    from vault.search import ranking

    def unsealed(count: int) -> list[Memory]:
        hits = ranking.rank(query, count, _passage_reader(tx), intent)
        rows = {row.n: row for row in seen.active(query.now).among(tx, [hit.n for hit in hits])}
        memories = [reading.show_marked(tx, rows[hit.n], seen) for hit in hits]
        for memory, hit, bearing in zip(memories, hits, ranking.bearing(query, hits), strict=True):
            memory.score, memory.parts = hit.score, {**hit.parts, "bearing": bearing}
            if len(pieces := passages.split(memory.text)) > 1:
                memory.passage = pieces[hit.passage].strip()
        return memories

    best = unsealed(count)
    # An outdated memory is put behind the current ones, so more are fetched that could take its place.
    return unsealed(count + _MORE_BESIDE_OUTDATED) if any(memory.outdated for memory in best) else best


def _successors(tx: Transaction, found: list[Memory], wanted: Clause, seen: Clause) -> list[Memory]:
    """Those that were not found themselves: "replaced Celery with Temporal" has no word of "what runs our jobs?"."""
    memories, known = list(found), {memory.id for memory in found}
    for memory in memories:  # it grows, as a successor may have one too
        if (id := memory.perhaps_replaced_by) and id not in known:
            known.add(id)
            for row in wanted.also("id = ?", id).rows(tx):
                memories.append(replace(reading.show_marked(tx, row, seen), score=0, parts={"bearing": 0}))
    return memories[len(found) :]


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

    model, size, waiting, _ = backlog
    if not size:
        return None, []
    is_too_many = waiting > context.patience.most_to_catch_up_on
    if is_too_many:
        context.models.behind.set()
    try:
        embedder = context.models.embedder(
            model, wait=context.patience.download_seconds, load_if_slow=context.patience.loads_slow_models
        )
        embedded = embedder.query(query)
    except (ModelError, RemoteError) as error:
        return None, [f"Searched by keywords only. {error.message} To mend it, {error.help}."]
    if waiting and not is_too_many:
        with suppress(ModelError, RemoteError, BusyError, StorageError):  # the reply will say what still waits
            vectors.fill(context.store, model, embedder, seconds=_CATCH_UP_SECONDS)
    return embedded, []


def backlog_of(tx: Transaction) -> Backlog:
    import numpy as np

    index = indexing.index(tx)
    return Backlog(index.model, index.size, index.size - int(np.count_nonzero(index["embedded"])), examining.is_due(tx))
