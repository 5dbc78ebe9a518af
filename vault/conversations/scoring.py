"""Ranking turns. Each of a turn's two messages is scored by its best passage and its words, and the better one leads.

Three rounds narrow the turns down: candidates are scored from memory, a shortlist of them by their vectors, and the
best of those by their text.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vault.conversations.excerpts import PassageScores
from vault.conversations.messages import REPLY, USER, Messages
from vault.ledger.records import Fields
from vault.search import ranking as of_passages
from vault.search.corpus import Mask, Positions
from vault.search.embedding.embedder import Vectors
from vault.search.query import Query, best_of
from vault.search.word_for_word import IN_ANY_CASE, TO_THE_LETTER, Wording

Scores = NDArray[np.float64]

# What a message earns, besides the cosine of its best passage. Each is for a signal that runs from 0 to 1.
_FOR_PASSAGE_KEYWORDS, _FOR_MESSAGE_KEYWORDS, _FOR_LITERAL_TERMS = 0.3, 0.2, 0.5
_FOR_TOKENS, _FOR_A_RUN = 0.8, 0.6
_FOR_THE_WHOLE_QUERY = 2.5  # more than all the rest, so that a pasted error finds its own turn before any near twin
_LUCK = 0.3  # the most by which the best of many passages beats a single one by chance
_RARE_WORDS_FOR_TRUST = 2  # one word in common may be chance, which keywords must not turn into the best match
_REPLY_HANDICAP = 2  # times the lead of the best message of a user's over the best reply
_WEAKER_MESSAGE = 0.15  # its share in the turn's score
_NEIGHBOUR_SHARE, _NEIGHBOUR_REACH, _SEEDS = 0.4, 2, 3  # of the gap to one of the best turns, so many turns away
_COSINE_OF_ALL_WORDS = 0.6  # what a passage with all of a query's words usually has
_GUESS_FOR_A_REPLY = 0.8  # of the guessed cosine. Words alone would let replies, whose vectors come last, lead.
_WEAK = 0.5  # the cosine, plus half the share of the query's words, below which a passage is hardly about it

_CANDIDATES, _NEAREST_OF_REPLIES = 20, 40  # from each source. A reply often has several near passages.
_SHORTLIST, _READ = 24, 6
# Among so many passages, the best are closer to each other than their sign bits can tell.
_CROWD, _VECTORS_READ_IN_A_CROWD, _SHORTLIST_IN_A_CROWD = 20_000, 160, 40
_WORTH_READING = 0.5  # the share of the query in one passage. With less, no long run of its words can be there.
_MOST_READ_FOR_A_QUOTATION, _QUOTATIONS_ENOUGH = 64, 5
_SIDES = ("user", "assistant")


class ScoredTurn(NamedTuple):
    n: int
    score: float  # from 0 to 1
    is_weak: bool
    user: PassageScores
    reply: PassageScores


def rank(
    query: Query,
    wording: Wording,
    count: int,
    fields_of: Callable[[int], Fields],
    outward_from: Callable[[int], Iterable[Iterable[int]]],
) -> list[ScoredTurn]:
    """`fields_of` unseals the turn in a row. `outward_from` gives the rows before it, and those after it."""
    search = _Search(query)
    if not len(candidates := search.candidates()):
        return []
    quoting = candidates[:0] if wording.is_one_plain_word else search.quoting(wording, fields_of)

    rough = _Pool(search, candidates, reads_vectors=False)
    order = rough.order(search.with_time(rough.turns, _of_turns(rough.messages)))
    seeds = rough.turns[order[:_SEEDS]].tolist()
    near = {seed: search.neighbours(outward_from(search.row(seed))) for seed in seeds}
    likeliest = order[: _SHORTLIST_IN_A_CROWD if search.is_crowded else _SHORTLIST]
    shortlist = np.unique(np.concatenate([rough.turns[likeliest], quoting, *near.values()]))
    pool = _Pool(search, shortlist, reads_vectors=True)

    plain = _of_turns(pool.messages)
    lift = _from_neighbours(shortlist, plain, near)
    best = pool.order(search.with_time(shortlist, plain))[:_READ].tolist()
    read = {i for i in best if wording.tokens or pool.coverage(i).max() >= _WORTH_READING}
    read.update(shortlist.searchsorted(quoting).tolist())
    for_parts, whole = np.zeros_like(pool.messages), np.zeros(len(shortlist))
    for i in read if not wording.is_one_plain_word else ():
        for_parts[i], whole[i] = _word_for_word(wording, fields_of(search.row(shortlist[i])))
    scores = search.with_time(shortlist, _of_turns(pool.messages + for_parts) + lift + _FOR_THE_WHOLE_QUERY * whole)
    return [pool.hit(i, scores[i], is_quoted=bool(whole[i] >= IN_ANY_CASE)) for i in pool.order(scores)[:count]]


def _word_for_word(wording: Wording, fields: Fields) -> tuple[list[float], float]:
    """What each message earns for parts of the query, and how fully either of them has the whole."""
    texts = [fields[side] for side in _SIDES]
    for_parts = [_FOR_A_RUN * wording.run_in(text) ** 2 + _FOR_TOKENS * wording.tokens_in(text) for text in texts]
    return for_parts, max(map(wording.whole_in, texts))


def _of_turns(messages: Scores) -> Scores:
    """Replies repeat what the user said. So they count in full only if one matches as well as any user's message."""
    lead = max(messages[:, USER].max() - messages[:, REPLY].max(), 0)
    user, reply = messages[:, USER], messages[:, REPLY] - _REPLY_HANDICAP * lead
    better, weaker = np.maximum(user, reply), np.minimum(user, messages[:, REPLY])
    return np.asarray((1 - _WEAKER_MESSAGE) * better + _WEAKER_MESSAGE * weaker)


def _from_neighbours(turns: Positions, scores: Scores, near: dict[int, Positions]) -> Scores:
    """A follow-up seldom names its subject again. Closing part of the gap never overtakes the turn that does."""
    leads = scores.copy()
    for seed, neighbours in near.items():
        places = turns.searchsorted(neighbours)
        leads[places] = np.maximum(leads[places], scores[turns.searchsorted(seed)])
    return _NEIGHBOUR_SHARE * (leads - scores)


class _Search:
    """What is known of all turns without reading anything."""

    def __init__(self, query: Query) -> None:
        self.query, self.messages = query, Messages.of(query.index)
        self.is_crowded = query.corpus.size >= _CROWD
        self.keywords = self.messages.keywords(query)
        self.best_passages = best_of(query.matched, _MOST_READ_FOR_A_QUOTATION)
        self.best_matched = float(query.matched[self.best_passages].max(initial=1e-9))
        convincing = min(query.mass, _RARE_WORDS_FOR_TRUST * log(1 + query.corpus.size))
        self.trust = min(self.best_matched / convincing, 1) ** 2

    def row(self, turn: int) -> int:
        return int(self.messages.rows[turn])

    def neighbours(self, ways: Iterable[Iterable[int]]) -> Positions:
        """The nearest turns each way. One that the caller may not read does not even take up a place."""
        first_of, found = self.messages.first_of_turn, list[int]()
        for rows in ways:
            turns = (turn for turn in map(self.messages.turn_in, rows) if turn is not None)
            found += islice((turn for turn in turns if self.query.corpus.readable[first_of[turn]]), _NEIGHBOUR_REACH)
        return np.array([turn for turn in found if self.query.allowed[first_of[turn]]], np.intp)

    def candidates(self) -> Positions:
        query, index, vector = self.query, self.query.index, self.query.pooled_vector
        passages = [self.best_passages, *query.candidates_of_the_time(vector, _CANDIDATES)]
        dated = query.allowed & query.is_dated(index["created"]) if query.dates else None
        if dated is not None:
            passages.append(best_of(query.matched * dated, _CANDIDATES))
        if vector is not None:
            passages.append(self._nearest(vector, query.allowed & ~self.messages.is_reply, _CANDIDATES))
            passages.append(self._nearest(vector, query.allowed & self.messages.is_reply, _NEAREST_OF_REPLIES))
            passages += [] if dated is None else [self._nearest(vector, dated, _CANDIDATES)]
        turns = [best_of(self.keywords.bm25[:, side], _CANDIDATES) for side in (USER, REPLY)]
        return np.unique(np.concatenate([*turns, self.messages.of_passage[np.concatenate(passages)] >> 1]))

    def _nearest(self, vector: Vectors, allowed: Mask, count: int) -> Positions:
        index = self.query.index
        if not self.is_crowded:
            return index.nearest(vector, allowed, count)
        near = np.sort(index.nearest(vector, allowed, _VECTORS_READ_IN_A_CROWD))
        return near[best_of(index.cosines(vector, near), count)]

    def quoting(self, wording: Wording, fields_of: Callable[[int], Fields]) -> Positions:
        """Turns that have the whole query. Terms know no order, flags or punctuation, so near twins must be read."""
        has_all, found = self.keywords.has_every_term, {}
        best = self.best_passages[np.lexsort((-self.best_passages, -self.query.matched[self.best_passages]))]
        across_passages = best_of((self.keywords.bm25 * has_all).ravel(), _READ)
        messages = np.concatenate([self.messages.of_passage[best], across_passages])
        for message in dict.fromkeys(messages[has_all.ravel()[messages]].tolist()):
            turn, side = divmod(message, 2)
            if degree := wording.whole_in(fields_of(self.row(turn))[_SIDES[side]]):
                found[message] = degree
                if sum(each >= TO_THE_LETTER for each in found.values()) == _QUOTATIONS_ENOUGH:
                    break
        return np.array(sorted(found, key=lambda message: -found[message])[:_QUOTATIONS_ENOUGH], np.intp) >> 1

    @cached_property
    def cosine_of_a_word(self) -> float:
        """What stands in for a missing vector, for each unit of rarity that its passage matches.

        It is taken from the passages that match best and have one, so that those without rank fairly among them.
        """
        query, vector = self.query, self.query.pooled_vector
        known = best_of(query.matched * query.index["embedded"], _CANDIDATES)
        if vector is None or not len(known):
            return _COSINE_OF_ALL_WORDS / query.mass
        cosines = query.legible * query.index.rough_cosines(vector, known)
        return min(float(max(cosines.sum(), 0) / query.matched[known].sum()), 1 / self.best_matched)

    def with_time(self, turns: Positions, scores: Scores) -> Scores:
        """Dates and phrases such as "last week" count as they do for memories."""
        query, weights = self.query, of_passages.WEIGHTS
        created = query.index["created"][self.messages.first_of_turn[turns]]
        timely = of_passages.timely(query, created, scores)
        for_time = of_passages.TIME_ALONE if query.asks_only_for_a_time else weights["time"]
        return np.asarray(scores + weights["date"] * query.is_dated(created) + for_time * timely)


class _Pool:
    """Some turns, with a score for each of their passages and each of their messages."""

    def __init__(self, search: _Search, turns: Positions, *, reads_vectors: bool) -> None:
        self._search, self.turns = search, turns
        query, own = search.query, (2 * turns[:, None] + (USER, REPLY)).ravel()
        self._positions, counts = search.messages.positions(own), search.messages.passages[own]
        self._starts = np.concatenate([[0], np.cumsum(counts)])
        matched = query.matched[self._positions]
        for_keywords = search.trust * _FOR_PASSAGE_KEYWORDS * matched / search.best_matched
        self._is_embedded = query.index["embedded"][self._positions] & (query.pooled_vector is not None)
        self._cosines = np.zeros(len(matched))
        if not self._is_embedded.all():
            is_reply = search.messages.is_reply[self._positions]
            self._cosines += search.cosine_of_a_word * matched * np.where(is_reply, _GUESS_FOR_A_REPLY, 1)
        counted = self._measure(for_keywords, counts, reads_vectors=reads_vectors)
        self._passages = self._cosines + for_keywords

        best = np.zeros(len(own))
        best[counts > 0] = np.maximum.reduceat(self._passages * counted, self._starts[:-1][counts > 0])
        best = np.maximum(best, 0) - _LUCK * (1 - np.maximum(counts, 1) ** -0.5)
        for_words = search.trust * _FOR_MESSAGE_KEYWORDS * search.keywords.bm25[turns]
        self.messages: Scores = best.reshape(-1, 2) + for_words + _FOR_LITERAL_TERMS * search.keywords.literal[turns]

    def _measure(self, for_keywords: Scores, counts: Positions, *, reads_vectors: bool) -> NDArray[np.bool_]:
        """Fills in the cosines. Returns the passages that count: once vectors are read, no rough guess does."""
        query, embedded = self._search.query, self._is_embedded
        if query.pooled_vector is None or not embedded.any():
            return np.ones(len(embedded), bool)
        self._cosines[embedded] = query.legible * query.index.rough_cosines(
            query.pooled_vector, self._positions[embedded]
        )
        if not reads_vectors:
            return np.ones(len(embedded), bool)
        message = np.repeat(np.arange(len(counts)), counts)
        best_first = np.lexsort((-(self._cosines + for_keywords), message))
        read = best_first[self._starts[:-1][counts > 0]]  # only the likeliest passage of each message
        read = read[embedded[read]]
        self._cosines[read] = query.legible * query.index.cosines(query.pooled_vector, self._positions[read])
        counted: NDArray[np.bool_] = ~embedded
        counted[read] = True
        return counted

    def order(self, scores: Scores) -> Positions:
        """The best first and, of equals, the latest."""
        created = self._search.query.index["created"][self._search.messages.first_of_turn[self.turns]]
        return np.asarray(np.lexsort((-self.turns, -created, -scores)))

    def coverage(self, i: int) -> Scores:
        """For each passage of the i-th turn, the share that it has of the query's words, weighed by their rarity."""
        query = self._search.query
        return np.asarray(query.matched[self._positions[self._starts[2 * i] : self._starts[2 * i + 2]]] / query.mass)

    def hit(self, i: int, score: float, *, is_quoted: bool) -> ScoredTurn:
        query, its = self._search.query, slice(self._starts[2 * i], self._starts[2 * i + 2])
        positions = self._positions[its]
        if query.asks_only_for_a_time:
            bearing = query.timeliness(query.index["created"][positions])
        else:
            coverage = self.coverage(i)
            bearing = np.where(self._is_embedded[its], self._cosines[its], _COSINE_OF_ALL_WORDS * coverage)
            bearing += coverage / 2
        starts, scores = query.index["start"][positions].tolist(), self._passages[its].tolist()
        of_user = self._starts[2 * i + 1] - its.start
        return ScoredTurn(
            self._search.row(self.turns[i]),
            float(1 - np.exp(-max(score, 0))),
            not is_quoted and bool(bearing.max() < _WEAK),
            PassageScores(starts[:of_user], scores[:of_user]),
            PassageScores(starts[of_user:], scores[of_user:]),
        )
