"""Which message each passage in the index belongs to, and keyword scores for whole messages."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from vault.conversations.indexing import FIRST_OF_REPLY
from vault.search.corpus import Mask, Positions
from vault.search.index import Index
from vault.search.passages import NUMBER_BITS
from vault.search.query import Query
from vault.search.tables import LAST_PASSAGE

USER, REPLY = 0, 1
_SATURATION, _LENGTH_MATTERS = 1.2, 0.75  # BM25's k1 and b, at their usual values


class Keywords(NamedTuple):
    """Each has a row for each turn, with the user's message and the reply."""

    bm25: NDArray[np.float64]  # over the best on that side. A term's frequency is the number of passages with it.
    literal: NDArray[np.float64]  # the share that it has of the query's identifiers, codes and paths
    has_every_term: Mask


class Messages:
    """Turns are numbered in the order of the index. Message 2t is the user's in turn t, and 2t + 1 is the reply."""

    def __init__(self, index: Index) -> None:
        self.size = index.size
        rows = index["id"] >> NUMBER_BITS
        begins_a_turn = np.concatenate([[True], rows[1:] != rows[:-1]])
        self.first_of_turn = np.flatnonzero(begins_a_turn)
        self.rows = rows[self.first_of_turn]
        self.is_reply: Mask = (index["id"] & LAST_PASSAGE) >= FIRST_OF_REPLY
        self.of_passage = 2 * (np.cumsum(begins_a_turn) - 1) + self.is_reply
        self.passages = np.bincount(self.of_passage, minlength=2 * len(self.rows))
        self.first = np.cumsum(self.passages) - self.passages
        self.lengths = np.bincount(self.of_passage, index["length"], minlength=2 * len(self.rows))

    @classmethod
    def of(cls, index: Index) -> "Messages":
        if index not in _BY_INDEX or _BY_INDEX[index].size != index.size:
            _BY_INDEX[index] = cls(index)
        return _BY_INDEX[index]

    def positions(self, messages: Positions) -> Positions:
        """Those of all their passages."""
        counts = self.passages[messages]
        return np.asarray(
            np.repeat(self.first[messages] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        )

    def keywords(self, query: Query) -> Keywords:
        readable = query.corpus.readable[self.first_of_turn]
        turns = np.count_nonzero(readable)
        usual_length = np.maximum(readable @ self.lengths.reshape(-1, 2) / turns, 1)
        bm25, held, literal = np.zeros((3, len(self.lengths)))
        present = [term for term in query.scored if len(term.postings)]
        literal_mass = sum(term.rarity for term in present if term.literal)
        for term in present:
            messages, frequency = _runs(self.of_passage[term.postings])
            sides = messages & 1
            having = np.bincount(sides, minlength=2)
            rarity = np.log(1 + (turns - having + 0.5) / (having + 0.5))
            length = 1 - _LENGTH_MATTERS + _LENGTH_MATTERS * self.lengths[messages] / usual_length[sides]
            bm25[messages] += rarity[sides] * frequency / (frequency + _SATURATION * length)
            held[messages] += 1
            if term.literal:
                literal[messages] += term.rarity / literal_mass
        allowed = query.allowed[self.first_of_turn, None]
        bm25 = bm25.reshape(-1, 2) * allowed
        best = [max(bm25[:, side].max(), 1e-9) for side in (USER, REPLY)]
        return Keywords(bm25 / best, literal.reshape(-1, 2), (held == len(query.scored)).reshape(-1, 2) & allowed)


_BY_INDEX: "WeakKeyDictionary[Index, Messages]" = WeakKeyDictionary()


def _runs(ordered: Positions) -> tuple[Positions, Positions]:
    """The distinct values, and how often each occurs."""
    edges = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    starts = edges.nonzero()[0]
    return ordered[starts[:-1]], starts[1:] - starts[:-1]
