"""The memories that are nearest in meaning to a new text."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from vault import policy
from vault.base import times
from vault.context import Context
from vault.errors import ModelError, RemoteError
from vault.memories import fold, indexing, visibility
from vault.memories.rows import EVERYTHING, Clause
from vault.search import passages
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.search.tables import LAST_PASSAGE
from vault.store.transaction import Transaction
from vault.types import Similar

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Vectors

_MOST_SIMILAR, _SIMILAR_COSINE = 3, 0.45
_CANDIDATES, _MOST_WITH_A_WORD = 16, 12


class Neighbour(NamedTuple):
    n: int
    passage: int  # the number of its nearest one
    cosine: float
    has_a_word: bool


def embed(context: Context, model: Model, texts: Sequence[str]) -> tuple["Vectors | None", list[str]]:
    """Vectors if the model is at hand. A write neither waits for one nor fails for the lack of one."""
    try:
        return context.models.embedder(model).passages(texts), []
    except (ModelError, RemoteError) as error:
        context.models.behind.set()
        return None, [f"Stored. It is found by keywords until its vector is filled in. {error.message}"]


def nearest(context: Context, model: Model, vector: "Vectors", project: str) -> list[Similar]:
    """The nearest active memories in `project` and the global scope that the caller may read."""
    with context.store.reading() as tx:
        if indexing.index(tx).model != model:
            return []
        groups = neighbours(tx, vector, [fold.renamed(tx, project), ""])
        return described(tx, visibility.visible(tx, context, all_projects=True, parents=False), groups)


def neighbours(
    tx: Transaction, vector: "Vectors", projects: Sequence[str], words: Sequence[str] = ()
) -> list[list[Neighbour]]:
    """The active memories that are nearest to `vector`, and the latest with each of `words`, the nearest first.

    They come in a group for each project, and for each side of what agents may read. In one list, a memory that is
    withheld from an agent could crowd out one that is not.
    """
    import numpy as np

    index, groups = indexing.index(tx), []
    for_agents = index.mask(visibility.of_sensitivities(policy.current(tx).agents_read))
    unexpired = index["expires"] > tx.settings.now()
    for project in dict.fromkeys(projects):
        here = index.mask(EVERYTHING.active().also("project = ?", project)) & unexpired
        for allowed in (here & for_agents, here & ~for_agents):
            if allowed.any():
                with_words = [each[allowed[each]][-_MOST_WITH_A_WORD:] for each in map(index.postings, words)]
                positions = np.concatenate([index.nearest(vector, allowed, _CANDIDATES), *with_words])
                by_cosine = sorted(
                    zip(index.cosines(vector, positions).tolist(), index["id"][positions].tolist(), strict=True)
                )
                best = {id >> NUMBER_BITS: (id & LAST_PASSAGE, cosine) for cosine, id in by_cosine}
                with_a_word = {id >> NUMBER_BITS for each in with_words for id in index["id"][each].tolist()}
                group = [Neighbour(n, *found, n in with_a_word) for n, found in best.items()]
                groups.append(sorted(group, key=lambda each: -each.cosine))
    return groups


def described(
    tx: Transaction, seen: Clause, groups: list[list[Neighbour]], but: str = "", replaced: Collection[str] = ()
) -> list[Similar]:
    """The few among those `seen` that are worth naming. Those that seem `replaced` always are, and come first."""
    near = {each.n: each for group in groups for each in group if replaced or each.cosine >= _SIMILAR_COSINE}
    rows = [row for row in seen.among(tx, list(near)) if row.id != but]
    rows = [row for row in rows if row.id in replaced or near[row.n].cosine >= _SIMILAR_COSINE]
    rows.sort(key=lambda row: (row.id not in replaced, -near[row.n].cosine))
    return [
        Similar(
            id=row.id,
            text=passages.split(tx.entry(row.n).fields["text"])[near[row.n].passage],
            score=round(near[row.n].cosine, 4),
            created=times.iso(row.created),
            perhaps_replaced=row.id in replaced or None,
        )
        for row in rows[:_MOST_SIMILAR]
    ]
