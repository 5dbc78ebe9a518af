"""Which message each passage in the index belongs to, and keyword scores for whole messages."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vault.conversations.turn_indexing import FIRST_OF_REPLY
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
    literal: NDArray[np.float64]  # the identifiers, codes and paths that it has, as a share of the whole query
    has_every_term: Mask


class Messages:
    """Turns are numbered in the order of the index. Message 2t is the user's in turn t, and 2t + 1 is the reply."""

    def __init__(self) -> None:
        self.rows = self.first_of_turn = np.zeros(0, np.intp)  # for each turn
        self.passages = self.first = np.zeros(0, np.intp)  # for each message: how many, and where they begin
        self.lengths: NDArray[Any] = np.zeros(0)
        self.of_passage: NDArray[Any] = np.zeros(0, np.int32)
        self.is_reply: Mask = np.zeros(0, bool)

    @classmethod
    def of(cls, index: Index) -> "Messages":
        messages: Messages = index.derived.setdefault(cls, cls())
        if len(messages.of_passage) < index.size:
            messages._extend(index)
        return messages

    def _extend(self, index: Index) -> None:
        """An index only grows, and by whole turns."""
        known = len(self.of_passage)
        ids = index["id"][known:]
        begins_a_turn = np.diff(ids >> NUMBER_BITS, prepend=0) > 0
        is_reply = (ids & LAST_PASSAGE) >= FIRST_OF_REPLY
        of_passage, count = 2 * (np.cumsum(begins_a_turn) - 1) + is_reply, 2 * int(begins_a_turn.sum())
        self.of_passage = np.concatenate([self.of_passage, 2 * len(self.rows) + of_passage], dtype=np.int32)
        self.is_reply = np.append(self.is_reply, is_reply)
        self.rows = np.append(self.rows, ids[begins_a_turn] >> NUMBER_BITS)
        self.lengths = np.append(self.lengths, np.bincount(of_passage, index["length"][known:], minlength=count))
        self.passages = np.append(self.passages, np.bincount(of_passage, minlength=count))
        self.first = np.cumsum(self.passages) - self.passages
        self.first_of_turn = self.first[::2].copy()

    def turn_in(self, row: int) -> int | None:
        """None for a turn with no text, which is not in the index."""
        turn = int(self.rows.searchsorted(row))
        return turn if turn < len(self.rows) and self.rows[turn] == row else None

    def positions(self, messages: Positions) -> Positions:
        """Those of all their passages."""
        counts = self.passages[messages]
        return np.asarray(
            np.repeat(self.first[messages] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        )

    def keywords(self, query: Query) -> Keywords:
        readable = query.corpus.readable[self.first_of_turn]
        turns, damping = np.count_nonzero(readable), np.empty(len(self.lengths))
        for side in (USER, REPLY):
            lengths = self.lengths[side::2]
            usual_length = max(lengths.sum(where=readable) / turns, 1)
            damping[side::2] = _SATURATION * (1 - _LENGTH_MATTERS + _LENGTH_MATTERS / usual_length * lengths)
        bm25, literal = np.zeros((2, len(self.lengths)))
        allowed = has_every_term = np.repeat(query.allowed[self.first_of_turn], 2)
        for term in query.scored:
            messages, frequency = _runs(self.of_passage[term.postings])
            sides = messages & 1
            replies = np.count_nonzero(sides)
            having = np.array([len(messages) - replies, replies])
            rarity = np.log(1 + (turns - having + 0.5) / (having + 0.5))
            np.add.at(bm25, messages, rarity[sides] * frequency / (frequency + damping[messages]))
            if term.literal:
                literal[messages] += term.rarity / query.mass
            if has_every_term.any():
                has_every_term = has_every_term & (np.bincount(messages, minlength=len(bm25)) > 0)
        bm25 *= allowed
        for side in (USER, REPLY):
            bm25[side::2] /= max(bm25[side::2].max(), 1e-9)
        return Keywords(bm25.reshape(-1, 2), literal.reshape(-1, 2), has_every_term.reshape(-1, 2))


def _runs(ordered: Positions) -> tuple[Positions, Positions]:
    """The distinct values, and how often each occurs."""
    edges = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=edges[1:-1])
    starts = edges.nonzero()[0]
    return ordered[starts[:-1]].astype(np.intp), starts[1:] - starts[:-1]
