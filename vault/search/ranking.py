"""score = similarity x decay x reinforcement, where similarity is a weighted sum of the signals below."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vault.base import times
from vault.base.vocabulary import HALF_LIFE_DAYS, KINDS
from vault.search import verbatim
from vault.search.corpus import Positions
from vault.search.embedding.embedder import Vectors
from vault.search.passages import NUMBER_BITS
from vault.search.query import Query, Term

WEIGHTS = {
    "meaning": 1.0,
    "keywords": 0.2,
    "literal": 0.5,
    "verbatim": 0.3,
    "nearby": 0.2,
    "sitting": 0.3,
    "date": 0.2,
    "time": 0.5,
    "question": -0.3,
    "intent": 0.1,
}
# Where a question asks only for a time, all the other signals together just order the memories of that time.
TIME_ALONE = 8.0
# Shares of what the best match earns by its own text. Between them, a memory's time counts more and more.
_OFF_THE_SUBJECT, _ON_THE_SUBJECT = 0.4, 0.7
KINDS_BY_INTENT = {
    "resume_task": ("task", "event"),
    "debug_incident": ("procedure", "event"),
    "design_decision": ("fact", "rule"),
    "policy_check": ("rule", "preference"),
}
_SEEDS = 10
_READ_TO_THE_LETTER = 12
_HALF_LIVES = np.array([HALF_LIFE_DAYS[kind] * times.DAY for kind in KINDS], np.float64)
_MOST_FADED = np.array([0.05 if kind in ("task", "event") else 0.025 for kind in KINDS])


@dataclass
class Pool:
    query: Query
    positions: Positions
    cosines: Vectors
    intent: str | None = None

    def holds(self, term: Term, positions: Positions) -> np.ndarray:
        present = np.zeros(self.query.index.size, bool)
        present[term.postings] = True
        return np.asarray(present[positions])

    @cached_property
    def direct(self) -> np.ndarray:
        """What a passage earns by its own text."""
        return np.asarray(sum(WEIGHTS[signal.__name__] * signal(self) for signal in (meaning, keywords, literal)))

    @cached_property
    def relevance(self) -> np.ndarray:
        """Facts stored in a row may have nothing in common, so their neighbours lift only those on the subject."""
        is_event = self.query.index["kind"][self.positions] == KINDS.index("event")
        return np.where(is_event, 1, np.minimum(np.maximum(self.direct / 0.3, 0), 1))


def meaning(pool: Pool) -> np.ndarray:
    """The cosine. Until a passage has its vector, the share of the query's words that it holds stands in."""
    query = pool.query
    embedded = query.index["embedded"][pool.positions] & (query.vector is not None)
    return np.where(embedded, query.legible * pool.cosines, 0.6 * query.matched[pool.positions] / query.mass)


def keywords(pool: Pool) -> np.ndarray:
    """BM25 over the best BM25, without term frequency or length, which add nothing on texts this short."""
    matched = pool.query.matched[pool.positions]
    return np.asarray(matched / max(matched.max(), 1e-9))


def literal(pool: Pool) -> np.ndarray:
    """Identifiers, codes, paths and words of unspaced scripts, where the model cannot tell near twins apart."""
    found, total = np.zeros(len(pool.positions)), 0.0
    for term in pool.query.scored:
        if term.literal and len(term.postings):
            found += term.rarity * pool.holds(term, pool.positions)
            total += term.rarity
    return found / (total or 1)


def nearby(pool: Pool) -> np.ndarray:
    """The query's words in a passage or the two on either side, which often name what it only calls "it"."""
    near = pool.query.around(pool.positions, 2)
    found = np.zeros(len(pool.positions))
    for term in pool.query.scored:
        if len(term.postings):
            found += term.rarity * pool.holds(term, near).any(axis=1)
    return np.asarray(found / pool.query.mass * pool.relevance)


def sitting(pool: Pool) -> np.ndarray:
    """The gap to a better match stored at the same sitting. Closing part of it never overtakes that match."""
    direct = pool.direct
    seeds = np.argsort(-direct, kind="stable")[:_SEEDS]
    near = pool.query.around(pool.positions[seeds], 8)
    leads = np.zeros(pool.query.index.size, np.float32)
    for row, seed in zip(near[::-1], seeds[::-1], strict=True):
        leads[row] = direct[seed]
    lead = leads[pool.positions]
    return np.asarray(np.maximum(lead - direct, 0) * (lead > 0) * pool.relevance)


def date(pool: Pool) -> np.ndarray:
    """The memory dates from a day or month that the query names."""
    return pool.query.is_dated(pool.query.index["created"][pool.positions])


def time(pool: Pool) -> np.ndarray:
    """The memory dates from the time that a phrase such as "last week" means, and is on the subject if there is one."""
    return timely(pool.query, pool.query.index["created"][pool.positions], pool.direct)


def timely(query: Query, created: np.ndarray, on_the_subject: np.ndarray) -> np.ndarray:
    """`on_the_subject` is what each has earned by its own text."""
    if not query.periods:
        return np.zeros(len(created))
    if query.asks_only_for_a_time:
        return query.closeness(created)
    share = on_the_subject / max(on_the_subject.max(), 1e-9)
    return np.asarray(query.timeliness(created) * np.interp(share, (_OFF_THE_SUBJECT, _ON_THE_SUBJECT), (0, 1)))


def question(pool: Pool) -> np.ndarray:
    """A recorded question resembles the query and does not answer it."""
    index = pool.query.index
    return np.asarray(index["asks"][pool.positions] * (index["kind"][pool.positions] == KINDS.index("event")))


def intent(pool: Pool) -> np.ndarray:
    """The memory is of a kind that serves what the caller is doing."""
    if pool.intent is None:
        return np.zeros(len(pool.positions))
    served = np.array([kind in KINDS_BY_INTENT[pool.intent] for kind in KINDS])
    return np.asarray(served[pool.query.index["kind"][pool.positions]])


SIGNALS: tuple[Callable[[Pool], np.ndarray], ...] = (
    meaning,
    keywords,
    literal,
    nearby,
    sitting,
    date,
    time,
    question,
    intent,
)


def decay(pool: Pool) -> np.ndarray:
    """Age settles a near tie; it never buries the answer."""
    index = pool.query.index
    kind, age = index["kind"][pool.positions], np.maximum(pool.query.now - index["touched"][pool.positions], 0)
    return np.asarray(1 - _MOST_FADED[kind] * (1 - 0.5 ** (age / _HALF_LIVES[kind])))


@dataclass
class Hit:
    n: int
    passage: int
    position: int
    score: float
    parts: dict[str, float]


def rank(query: Query, count: int, text_of: Callable[[int, int], str], intent: str | None = None) -> list[Hit]:
    """The best memories, each by its best passage. `text_of` unseals a memory's passage, which few need."""
    weights = WEIGHTS
    if query.asks_only_for_a_time:  # what was done is told by events and tasks
        weights, intent = {**WEIGHTS, "time": TIME_ALONE}, intent or "resume_task"
    pool = _pool(query, query.candidates(min(8 * count, 160)), intent)
    if not len(pool.positions):
        return []
    signals = {signal.__name__: signal(pool) for signal in SIGNALS}
    signals["verbatim"] = np.zeros(len(pool.positions))
    if query.spelt:
        best = np.argsort(-np.sum([weights[name] * values for name, values in signals.items()], axis=0))[
            :_READ_TO_THE_LETTER
        ]
        for i in best:
            passage_id = int(query.index["id"][pool.positions[i]])
            signals["verbatim"][i] = verbatim.share(query.spelt, text_of(*divmod(passage_id, 1 << NUMBER_BITS)))
    # Dividing by what this query could earn at most keeps scores under 1.
    ceiling = sum(weights[name] for name in signals if name != "sitting" and weights[name] > 0 and signals[name].any())
    parts = {name: weights[name] * values / max(ceiling, 1.4) for name, values in signals.items()}
    parts["similarity"] = np.sum(list(parts.values()), axis=0)
    parts["decay"], parts["reinforcement"] = decay(pool), query.index["weight"][pool.positions]
    scores = parts["similarity"] * np.where(parts["similarity"] > 0, parts["decay"] * parts["reinforcement"], 1)
    hits: dict[int, Hit] = {}
    for i in np.lexsort((-pool.positions, -scores)):
        n, passage = divmod(int(query.index["id"][pool.positions[i]]), 1 << NUMBER_BITS)
        if n not in hits:
            shown = {name: float(values[i]) for name, values in parts.items()}
            hits[n] = Hit(n, passage, int(pool.positions[i]), float(scores[i]), shown)
            if len(hits) == count:
                break
    return list(hits.values())


def bearing(query: Query, hits: list[Hit]) -> list[float]:
    """How clearly each hit bears on the query, on a scale that does not depend on the other hits."""
    positions = np.array([hit.position for hit in hits], np.intp)
    if query.asks_only_for_a_time:
        return list(map(float, query.timeliness(query.index["created"][positions])))
    coverage = query.matched[positions] / query.mass
    if query.plain_vector is None:
        return list(map(float, 0.9 * coverage))
    cosines = query.legible * query.index.cosines(query.plain_vector, positions)
    return list(map(float, np.where(query.index["embedded"][positions], cosines + 0.5 * coverage, 0.9 * coverage)))


def _pool(query: Query, positions: Positions, intent: str | None) -> Pool:
    """The candidates, joined by the neighbours of the best of them."""
    if query.vector is None or not len(positions):
        return Pool(query, positions, np.zeros(len(positions), np.float32), intent)
    first = Pool(query, positions, query.index.cosines(query.vector, positions))
    seeds = positions[np.argsort(-first.direct, kind="stable")[:_SEEDS]]
    more = np.array(sorted(set(query.around(seeds, 2).ravel().tolist()) - set(positions.tolist())), np.intp)
    more = more[query.index["embedded"][more]]
    cosines = np.concatenate([first.cosines, query.index.cosines(query.vector, more)])
    return Pool(query, np.concatenate([positions, more]), cosines, intent)
