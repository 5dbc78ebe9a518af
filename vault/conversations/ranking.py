"""Ranking turns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vault.conversations.messages import REPLY, USER, Messages
from vault.ledger.records import Fields
from vault.search.query import Query, best_of
from vault.search.tables import LAST_PASSAGE

_CANDIDATES = 30


class Hit(NamedTuple):
    n: int
    score: float
    is_weak: bool
    passages: dict[int, float]  # how well each matches, by its number


def rank(query: Query, count: int, fields_of: Callable[[int], Fields]) -> list[Hit]:
    index, messages = query.index, Messages.of(query.index)
    bm25 = messages.bm25(query) * query.allowed[messages.first_of_turn, None]
    found = [best_of(bm25[:, side], _CANDIDATES) for side in (USER, REPLY)]
    found.append(messages.of_passage[query.candidates(_CANDIDATES)] >> 1)
    turns = np.unique(np.concatenate(found))
    if not len(turns):
        return []
    own = (2 * turns[:, None] + (USER, REPLY)).ravel()
    positions = messages.positions(own)
    scores = 0.6 * query.matched[positions] / query.mass
    if query.vector is not None:
        scores = np.where(index["embedded"][positions], index.cosines(query.vector, positions), scores)
    scores += 0.3 * query.matched[positions] / max(query.matched.max(), 1e-9)
    owners, best = np.repeat(np.arange(len(own)), messages.passages[own]), np.zeros(len(own))
    np.maximum.at(best, owners, scores)
    total = (best.reshape(-1, 2) + 0.2 * bm25[turns] / np.maximum(bm25.max(axis=0), 1e-9)) @ (0.85, 0.15) / 1.5
    hits = []
    for i in np.argsort(-total)[:count]:
        its = owners >> 1 == i
        passages = dict(zip((index["id"][positions[its]] & LAST_PASSAGE).tolist(), scores[its].tolist(), strict=True))
        hits.append(Hit(int(messages.rows[turns[i]]), float(total[i]), bool(scores[its].max() < 0.4), passages))
    return hits
