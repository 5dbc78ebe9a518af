"""One query against the index: its terms, its vector, and the passages that are worth scoring."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from vault.base import times
from vault.base.vocabulary import SITTING_GAP
from vault.search import query_dates, terms, time_words, verbatim
from vault.search.corpus import Corpus, Mask, Positions
from vault.search.embedding.embedder import QueryVectors, Vectors, unit
from vault.search.index import Index
from vault.search.passages import NUMBER_BITS

_MOST_TERMS = 96
_STOP_WORD_WEIGHT = 2.0
_KEYWORD_CANDIDATES = 30
_SAMPLE_STEP = 31
_MOST_FOR_ANOTHER_TIME = 0.25
_VAULT_WITH_A_THEME = 100  # in a smaller one, the mean of the vectors is the memories themselves


@dataclass
class Term:
    postings: Positions
    rarity: float
    literal: bool


class Query:
    def __init__(
        self, text: str, embedded: QueryVectors | None, index: Index, corpus: Corpus, allowed: Mask, now: int
    ) -> None:
        """`allowed` is the part of `corpus` that may be found. `embedded` is of `time_words.for_the_model(text)`."""
        self.index, self.corpus, self.allowed, self.now = index, corpus, allowed, now
        self.periods = time_words.periods(text, now)
        text = time_words.without_phrases(text)
        self.words = list(terms.words(text))
        self.asks_only_for_a_time = bool(self.periods) and all(map(time_words.is_general, self.words))
        if self.asks_only_for_a_time:
            embedded = embedded if any(word.terms for word in self.words) else None
        elif self.periods:  # in "what did we change in the parser", any other change is beside the point
            self.words = [word._replace(terms=[]) if time_words.is_general(word) else word for word in self.words]
        literal = {term for word in self.words for term in word.literal}
        self.terms: dict[str, Term] = {}
        for term in dict.fromkeys(term for word in self.words for term in word.terms):
            postings = corpus.among(index.postings(term))
            rarity = log(1 + (corpus.size - len(postings) + 0.5) / (len(postings) + 0.5))
            self.terms[term] = Term(postings, rarity, term in literal)
        # The rarest of the terms that occur stand for a long query.
        self.scored = sorted(self.terms.values(), key=lambda term: (not len(term.postings), -term.rarity))[:_MOST_TERMS]
        self.mass = sum(term.rarity for term in self.scored) or 1.0
        self.matched = np.zeros(index.size, np.float32)
        for each in self.scored:
            np.add.at(self.matched, each.postings, np.float32(each.rarity))
        self.matched *= allowed
        self.dates = query_dates.named_in(text, now)
        self.spelt = verbatim.patterns(text, names_a_date=bool(self.dates))
        self.plain_vector = None if embedded is None else unit(embedded.vectors.mean(axis=0))
        self.pooled_vector = None if embedded is None else pooled_by_rarity(self, embedded)
        self.legible = legible_share(text) if index.model.is_default else 1.0

    @cached_property
    def vector(self) -> Vectors | None:
        return None if self.pooled_vector is None else without_common_direction(self, self.pooled_vector)

    def is_dated(self, created: np.ndarray) -> Mask:
        dated = np.zeros(len(created), bool)
        for start, end in self.dates:
            dated |= (created >= start) & (created < end)
        return dated

    def timeliness(self, created: np.ndarray) -> np.ndarray:
        """1 within the time that the query's phrase means, less within what it loosely means, and otherwise 0."""
        credits = np.zeros(len(created))
        for start, end, credit in self.periods:
            credits = np.maximum(credits, credit * ((created >= start) & (created < end)))
        return credits

    def closeness(self, created: np.ndarray) -> np.ndarray:
        """Timeliness or, where there is none, a little that falls with the days away from that time."""
        away = [np.maximum(start - created, created - end) for start, end, _ in self.periods]
        days = np.maximum(np.min(away, axis=0), 0) / times.DAY
        return np.asarray(np.maximum(self.timeliness(created), _MOST_FOR_ANOTHER_TIME / (1 + days)))

    def around(self, positions: Positions, reach: int) -> Positions:
        """For each position, those within `reach` places that were stored at the same sitting; itself otherwise."""
        created, own = self.index["created"], positions[:, None]
        near = self.corpus.around(positions, reach)
        return np.where(self.allowed[near] & (np.abs(created[near] - created[own]) <= SITTING_GAP), near, own)

    def candidates(self, memories: int) -> Positions:
        """The nearest and the best matching passages, of at least that many memories where there are so many."""
        widening, of_the_time = 1, self.candidates_of_the_time(self.vector, memories)
        while True:
            found = [best_of(self.matched, max(_KEYWORD_CANDIDATES, memories) * widening), *of_the_time]
            count = max(vector_candidates(self.corpus.size), memories) * widening
            if self.vector is not None:
                found.append(self.index.nearest(self.vector, self.allowed, count))
                if self.dates:
                    dated = self.allowed & self.is_dated(self.index["created"])
                    found.append(self.index.nearest(self.vector, dated, memories))
            pool = np.array(sorted(set(np.concatenate(found).tolist())), np.intp)
            owners = len(set((self.index["id"][pool] >> NUMBER_BITS).tolist()))
            if owners >= memories or owners == len(pool) or count >= min(self.corpus.size, 8192):
                return pool
            widening *= 4  # a few long notes have filled the pool

    def candidates_of_the_time(self, vector: Vectors | None, count: int) -> list[Positions]:
        """Better matches from other times must not crowd these out."""
        if not self.periods:
            return []
        created = self.index["created"]
        timely = self.allowed & (self.timeliness(created) == 1)
        found = [best_of(self.matched * timely, count)]
        if vector is not None:
            found.append(self.index.nearest(vector, timely, count))
        if self.asks_only_for_a_time:
            is_first_passage = self.index["id"] % (1 << NUMBER_BITS) == 0
            found.append(best_of(self.closeness(created) * (self.allowed & is_first_passage), count))
        return found


def vector_candidates(size: int) -> int:
    """Enough for the bit scan to keep 98% of the exact top ten."""
    return 64 if size < 20_000 else 120


def pooled_by_rarity(query: Query, embedded: QueryVectors) -> Vectors:
    """A word that few memories have says more about what is sought than one that most have."""
    weights = np.zeros(len(embedded.vectors), np.float32)
    ends = [word.end for word in query.words]
    for token, (start, end) in enumerate(embedded.spans):
        position = bisect(ends, start)
        if end > start and position < len(ends) and (word := query.words[position]).start <= start:
            weights[token] = max((query.terms[term].rarity for term in word.terms), default=_STOP_WORD_WEIGHT)
    return unit(weights @ embedded.vectors if weights.any() else embedded.vectors.mean(axis=0))


def without_common_direction(query: Query, vector: Vectors) -> Vectors:
    """What all memories are about cannot tell them apart."""
    common = query.corpus.common_direction()
    if common is None:
        return vector
    shared = float(vector @ common)
    # A query that is nearly the theme itself would be left with nothing but noise.
    share = min(1, query.corpus.size / _VAULT_WITH_A_THEME) * min(1, max(0, (0.9 - shared) / 0.2))
    return unit(vector - np.float32(share * shared) * common)


def legible_share(text: str) -> float:
    """The default model reads Latin script. In others it sees unknown tokens, which all look alike to it."""
    if text.isascii():
        return 1.0
    letters = [letter for letter in text if letter.isalpha()]
    return max(0.3, sum(letter < "\u0250" or "\u1e00" <= letter < "\u1f00" for letter in letters) / (len(letters) or 1))


def best_of(scores: np.ndarray, count: int) -> Positions:
    # The count-th best of a sample is a bound for that of all, and spares ordering the many that match a little.
    sample = np.sort(scores[::_SAMPLE_STEP])
    bound = sample[-count] if len(sample) >= count else 0
    hits = np.flatnonzero(scores >= bound if bound > 0 else scores > 0)
    if len(hits) <= count:
        return hits
    values = scores[hits]
    cut = np.sort(values)[-count]
    above = hits[values > cut]
    return np.concatenate([above, hits[values == cut][len(above) - count :]])  # of equals, the latest
