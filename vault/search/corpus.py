"""The passages that one caller may read. Every statistic of a search is taken from these alone, so that a score
says nothing about the others."""

import json
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vault.search.embedding.embedder import Vectors, unit
from vault.store.transaction import IN_LIST, Transaction

Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]

_SAMPLE = 512


class Corpus:
    def __init__(self, tx: Transaction, prefix: str) -> None:
        self._tx, self._vectors = tx, f"{prefix}vectors"
        self._sampled: list[int] = []
        self._sum: Any = 0

    def update(self, readable: Mask, ids: NDArray[np.int64], embedded: Mask, first_vector_id: int) -> None:
        """Each array has a place for every passage in the index."""
        self.readable, self.size = readable, int(np.count_nonzero(readable))
        self._ids, self._embedded, self._first_vector_id = ids, embedded, first_vector_id
        for outdated in ("_positions", "_sample"):
            vars(self).pop(outdated, None)

    @cached_property
    def _positions(self) -> Positions:
        """A search of turns never asks for these, of which it would have a million."""
        return np.flatnonzero(self.readable)

    @cached_property
    def _sample(self) -> list[int]:
        step = 1 << (self.size // _SAMPLE).bit_length()
        sample = self._positions[: max(self.size - step + 1, 0) : step]
        return list((self._ids[sample[self._embedded[sample]]] + self._first_vector_id).tolist())

    def among(self, positions: Positions) -> Positions:
        return positions if self.size == len(self.readable) else positions[self.readable[positions]]

    def around(self, positions: Positions, reach: int) -> Positions:
        """For each position, a row of those within `reach` places of it."""
        places = np.searchsorted(self._positions, positions)[:, None] + np.arange(-reach, reach + 1)
        return np.asarray(self._positions[np.minimum(np.maximum(places, 0), self.size - 1)])

    def common_direction(self) -> Vectors | None:
        """The mean of an even sample of the vectors, or None while there are none. Only new ones are read."""
        if self._sample[: len(self._sampled)] != self._sampled:
            self._sampled, self._sum = [], 0
        if new := self._sample[len(self._sampled) :]:
            stored = self._tx.column(f"SELECT vector FROM {self._vectors} WHERE id {IN_LIST}", json.dumps(new))
            self._sum = self._sum + np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).sum(axis=0)
        self._sampled = self._sample
        return unit(self._sum.astype(np.float32)) if self._sample else None
