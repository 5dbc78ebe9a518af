"""Which message each passage in the index belongs to, and keyword scores for whole messages."""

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


class Messages:
    """Turns are numbered in the order of the index. Message 2t is the user's in turn t, and 2t + 1 is the reply."""

    def __init__(self, index: Index) -> None:
        self.size = index.size
        rows = index["id"] >> NUMBER_BITS
        begins_a_turn = np.concatenate([[True], rows[1:] != rows[:-1]])
        self.first_of_turn = np.flatnonzero(begins_a_turn)
        self.rows = rows[self.first_of_turn]
        self.is_reply: Mask = (index["id"] & LAST_PASSAGE) >= FIRST_OF_REPLY
        self.of_passage = 2 * (np.cumsum(begins_a_turn, dtype=np.int32) - 1) + self.is_reply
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

    def bm25(self, query: Query) -> NDArray[np.float64]:
        """A row for each turn: the user's score and the reply's. A term's frequency is in how many passages it is."""
        readable = query.corpus.readable[self.first_of_turn]
        turns, lengths = np.count_nonzero(readable), self.lengths.reshape(-1, 2)
        usual = np.maximum(lengths[readable].sum(axis=0) / turns, 1)
        damping = (_SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * lengths / usual)).ravel()
        scores = np.zeros(len(damping))
        for term in query.scored:
            if len(term.postings):
                messages, frequency = runs(self.of_passage[term.postings])
                sides = messages & 1
                having = np.bincount(sides, minlength=2)
                rarity = np.log(1 + (turns - having + 0.5) / (having + 0.5))
                scores[messages] += rarity[sides] * frequency / (frequency + damping[messages])
        return scores.reshape(-1, 2)


_BY_INDEX: "WeakKeyDictionary[Index, Messages]" = WeakKeyDictionary()


def runs(ordered: Positions) -> tuple[Positions, Positions]:
    """The distinct values, and how often each occurs."""
    ends = np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(ordered) - 1)
    return ordered[ends], np.diff(ends, prepend=-1)
