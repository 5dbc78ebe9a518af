"""A copy in memory of what a search scans: sign bits, posting lists and filters. It holds no text and no vector."""

import json
import weakref
from collections import OrderedDict
from collections.abc import Callable
from math import pi, sqrt
from typing import Any

import numpy as np
import sqlite_vec
from numpy.typing import NDArray

from vault.search import tables, vectors
from vault.search.corpus import Corpus, Mask, Positions
from vault.search.embedding import choice
from vault.search.embedding.embedder import Vectors, unit
from vault.search.passages import NUMBER_BITS
from vault.search.tables import Layout
from vault.store.transaction import IN_LIST, Transaction

Condition = tuple[str, tuple[Any, ...]]  # SQL, and its parameters

_MOST_MASKS, _MOST_CORPORA = 32, 8
_MOST_POSTINGS = 16_000_000  # positions in all the lists that are kept: 61 MiB
_SAMPLE_STEP = 31
_SCANNED = 5  # candidates from counting bits, for each one that is passed on
_SCANNED_AT_ONCE = 16_384  # passages, whose bits then stay in the processor's cache
_WEIGHED_AT_ONCE = 256  # likewise, once each bit has become a float
_LOADED_AT_ONCE, _LEAST_SPARE = 32_768, 1024  # passages
_WORTH_KEEPING = 64  # a shorter posting list is as quick to read again


class Index:
    """One position for each passage, in the order of their ids. It has the layout's columns, `id` and `embedded`.

    A row that goes without being erased keeps its positions, which no mask then has.
    """

    def __init__(self, tx: Transaction, layout: Layout) -> None:
        self._tx, self._layout, self.model = tx, layout, choice.current(tx)
        self._table, self._prefix = layout.table, layout.prefix
        self._selected = {"id": ("passages.id", "int64"), **layout.columns, "embedded": ("bits NOT NULL", "bool")}
        self._base = tables.model_range(self.model.number)[0]
        self._sequence = self._latest_change()
        self.size = 0
        self._columns: dict[str, NDArray[Any]] = {name: np.zeros(0, type) for name, (_, type) in self._selected.items()}
        self._bits = np.zeros((0, 0), np.uint64)  # a row for each word of a sketch, which scans fastest
        self._with_sketches = (
            f"LEFT JOIN {self._prefix}sketches AS sketches ON sketches.id = passages.id + {self._base}"
        )
        self._last_changes: tuple[int, int, list[int] | None] = -1, -1, None
        self._forget_positions()
        self._load_all()

    def _forget_positions(self) -> None:
        self.derived: dict[type, Any] = {}  # what others have worked out from the positions, by its class
        self._masks: OrderedDict[Condition, tuple[Mask, int]] = OrderedDict()
        self._postings: OrderedDict[str, tuple[NDArray[np.int32], int]] = OrderedDict()
        self._postings_kept = 0
        self._corpora: OrderedDict[Condition, tuple[Corpus, int]] = OrderedDict()
        self._last_distances: tuple[Callable[[], object], int, NDArray[Any]] = lambda: None, 0, np.zeros(0)

    @classmethod
    def of(cls, tx: Transaction, layout: Layout) -> "Index":
        """The index as of this transaction, which must only read: a rollback would leave the copy ahead."""
        kept = tx.per_connection(tables.Kept)
        if not kept.has_extension:
            tx.db.enable_load_extension(True)
            sqlite_vec.load(tx.db)
            tx.db.enable_load_extension(False)
            kept.has_extension = True
        # One that fails while it catches up must not be used again.
        index: Index | None = kept.indexes.pop(layout.prefix, None)
        if index is None or not index._catch_up():
            index = None  # frees the old copy before the new one is read
            index = cls(tx, layout)
        kept.indexes[layout.prefix] = index
        return index

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self.size]

    def mask(self, condition: Condition) -> Mask:
        """Which passages belong to rows that meet `condition`. SQL decides; only its answer is kept."""
        mask, sequence = self._masks.pop(condition, (np.zeros(0, bool), -1))
        if sequence != self._sequence:
            changed = self._changed_since(sequence, self._sequence)
            mask = np.concatenate([mask, np.zeros(self.size - len(mask), bool)])
            sql, parameters = condition
            if changed is None:
                mask[:] = False
                rows = self._numbers(f"SELECT group_concat(n) FROM {self._table} WHERE {sql}", *parameters)
            else:
                mask[self._positions_of(np.array(changed, np.int64))] = False
                query = f"SELECT group_concat(n) FROM {self._table} NOT INDEXED WHERE {sql} AND n {IN_LIST}"
                rows = self._numbers(query, *parameters, json.dumps(changed))
            mask[self._positions_of(rows)] = True
        self._masks[condition] = mask, self._sequence
        if len(self._masks) > _MOST_MASKS:
            self._masks.popitem(last=False)
        return mask

    def corpus(self, condition: Condition) -> Corpus:
        """The passages of the rows that meet `condition`, whether or not they are active."""
        corpus, sequence = self._corpora.pop(condition, (Corpus(self._tx, self._prefix), -1))
        if sequence != self._sequence:
            corpus.update(self.mask(condition), self["id"], self["embedded"], self._base)
        self._corpora[condition] = corpus, self._sequence
        if len(self._corpora) > _MOST_CORPORA:
            self._corpora.popitem(last=False)
        return corpus

    def postings(self, term: str) -> Positions:
        """The passages that hold `term`. Ids only grow, so a long list is read once and then extended."""
        known, size = self._postings.pop(term, (np.zeros(0, np.int32), 0))
        self._postings_kept -= len(known)
        if size < self.size:
            query = f"SELECT group_concat(rowid) FROM {self._prefix}terms(?) WHERE rowid >= ?"
            ids = self._numbers(query, f'"{term}"', int(self["id"][size]))
            if len(ids):
                known = np.concatenate([known, np.searchsorted(self["id"], ids)], dtype=np.int32)
        if len(known) >= _WORTH_KEEPING:
            self._postings[term] = known, self.size
            self._postings_kept += len(known)
        while self._postings_kept > _MOST_POSTINGS:
            _, (longest_unused, _) = self._postings.popitem(last=False)
            self._postings_kept -= len(longest_unused)
        return known.astype(np.intp)

    def nearest(self, vector: Vectors, allowed: Mask, count: int) -> Positions:
        """About the `count` nearest passages, judged by their sign bits alone."""
        allowed = allowed & self["embedded"]
        wide = _SCANNED * count
        near = np.flatnonzero(allowed) if np.count_nonzero(allowed) <= wide else self._scan(vector, allowed, wide)
        if len(near) <= count:
            return near
        return np.asarray(near[np.argpartition(self._likeness(vector, near), -count)[-count:]])

    def rough_cosines(self, vector: Vectors, positions: Positions) -> Vectors:
        """From sign bits alone, and mostly within 0.05 of the truth. Each passage must have its vector."""
        likeness = np.zeros(len(positions), np.float32)
        for start in range(0, len(positions), _WEIGHED_AT_ONCE):
            part = slice(start, start + _WEIGHED_AT_ONCE)
            likeness[part] = self._likeness(vector, positions[part])
        # For components that are spread normally, signs keep sqrt(2 / pi) of a cosine.
        return np.asarray((2 * likeness - vector.sum()) * sqrt(pi / 2 / len(vector)))

    def _likeness(self, vector: Vectors, positions: Positions) -> Vectors:
        """Weighing each bit by the query's own component is sharper than counting, and saves reading most vectors."""
        words = np.ascontiguousarray(self._bits[:, positions].T)
        return np.asarray(np.unpackbits(words.view(np.uint8), axis=1, count=len(vector)).astype(np.float32) @ vector)

    def cosines(self, vector: Vectors, positions: Positions) -> Vectors:
        """Zero for a passage whose vector is still to come."""
        rows = self._tx.db.execute(
            "SELECT coalesce((SELECT 1 - vec_distance_cosine(vec_int8(vector), vec_int8(?)) "
            f"FROM {self._prefix}vectors WHERE id = value), 0) FROM json_each(?)",
            (vectors.quantised(vector).tobytes(), json.dumps((self["id"][positions] + self._base).tolist())),
        )
        return np.array(rows.fetchall(), np.float32).reshape(-1)

    def vector_of(self, n: int) -> Vectors:
        """That of the first passage of the text in row `n`, which must have one."""
        query = f"SELECT vector FROM {self._prefix}vectors WHERE id = ?"
        stored = self._tx.value(query, self._base + (n << NUMBER_BITS))
        return unit(np.frombuffer(stored, np.int8).astype(np.float32))

    def _scan(self, vector: Vectors, allowed: Mask, count: int) -> Positions:
        """More than `count` must be allowed."""
        distances = self._distances(vector)
        # A sample tells how far to look, which is far quicker than to order them all.
        sample = np.sort(distances[::_SAMPLE_STEP][allowed[::_SAMPLE_STEP]], kind="stable")
        place, near = 2 * count // _SAMPLE_STEP, np.zeros(0, np.intp)
        while len(near) <= count:
            near = np.flatnonzero(allowed & (distances <= sample[place]) if place < len(sample) else allowed)
            place = 4 * place + 1
        return near[np.argsort(distances[near], kind="stable")[:count]]

    def _distances(self, vector: Vectors) -> NDArray[np.uint16]:
        """In bits. One call may look for the nearest in several places, so those of its vector are kept."""
        measured, sequence, distances = self._last_distances
        if measured() is not vector or sequence != self._sequence:
            sketch, distances = vectors.sketched(vector[None]).T, np.empty(self.size, np.uint16)
            differing = np.empty((len(sketch), _SCANNED_AT_ONCE), np.uint64)
            for start in range(0, self.size, _SCANNED_AT_ONCE):
                part = distances[start : start + _SCANNED_AT_ONCE]
                bits = np.bitwise_xor(self._bits[:, start : start + len(part)], sketch, out=differing[:, : len(part)])
                np.bitwise_count(bits).sum(axis=0, dtype=np.uint16, out=part)
            self._last_distances = weakref.ref(vector), self._sequence, distances
        return distances

    def _catch_up(self) -> bool:
        if choice.current(self._tx) != self.model:
            return False
        latest = self._latest_change()
        if latest == self._sequence:
            return True
        changed = self._changed_since(self._sequence, latest)
        if changed is None or latest < self._sequence:
            return False
        if self._layout.has_erased(self._tx, changed):
            self._drop_what_has_gone()
        self._sequence = latest
        return self._load(
            f"json_each(?) CROSS JOIN {self._table} ON n = value CROSS JOIN {self._prefix}passages AS passages "
            f"ON passages.id BETWEEN n << {NUMBER_BITS} AND (n << {NUMBER_BITS}) + {tables.LAST_PASSAGE} "
            f"{self._with_sketches}",
            json.dumps(changed),
        )

    def _latest_change(self) -> int:
        return int(self._tx.value(f"SELECT coalesce(max(sequence), 0) FROM {self._prefix}changes"))

    def _changed_since(self, sequence: int, latest: int) -> list[int] | None:
        """None where the log no longer goes back that far. After a write, each mask asks the same."""
        if self._last_changes[:2] != (sequence, latest):
            changed, log = None, f"{self._prefix}changes"
            if sequence >= 0 and (self._tx.value(f"SELECT min(sequence) FROM {log}") or 1) <= sequence + 1:
                changed = sorted(set(self._tx.column(f"SELECT n FROM {log} WHERE sequence > ?", sequence)))
            self._last_changes = sequence, latest, changed
        return self._last_changes[2]

    def _load_all(self) -> None:
        source = (
            f"{self._prefix}passages AS passages CROSS JOIN {self._table} ON n = passages.id >> {NUMBER_BITS} "
            f"{self._with_sketches} WHERE passages.id > ? ORDER BY passages.id LIMIT {_LOADED_AT_ONCE}"
        )
        self._reserve(self._tx.value(f"SELECT count(*) FROM {self._prefix}passages"), 0)
        size = -1
        while self.size > size:
            size = self.size
            self._load(source, int(self["id"][-1]) if size else -1)

    def _load(self, source: str, parameter: object) -> bool:
        """Each column comes as one string, and all the sketches as one run of bytes."""
        selected = ", ".join(f"{sql} AS {name}" for name, (sql, _) in self._selected.items())
        joined = ", ".join(f"group_concat({name})" for name in self._selected)
        query = f"SELECT {joined}, CAST(group_concat(bits, '') AS BLOB) FROM (SELECT {selected}, bits FROM {source})"
        *columns, sketches = self._tx.db.execute(query, (parameter,)).fetchone()
        if columns[0] is None:
            return True
        loaded = {
            name: np.fromstring(column, float if type.startswith("float") else np.int64, sep=",")
            for (name, (_, type)), column in zip(self._selected.items(), columns, strict=True)
        }
        ids, embedded = loaded["id"], loaded["embedded"] > 0
        positions = np.searchsorted(self["id"], ids)
        new = positions == self.size
        if (self["id"][positions[~new]] != ids[~new]).any():
            return False  # an old record has got its content back, so positions have moved
        positions[new] += np.arange(np.count_nonzero(new))
        words = np.frombuffer(sketches, np.uint64).reshape(np.count_nonzero(embedded), -1) if sketches else None
        size = self.size + int(np.count_nonzero(new))
        self._reserve(size, len(self._bits) if words is None else words.shape[1])
        self.size = size
        for name, values in loaded.items():
            self._columns[name][positions] = values
        if words is not None:
            self._bits[:, positions[embedded]] = words.T
        return True

    def _reserve(self, size: int, words: int) -> None:
        capacity = self._bits.shape[1]
        if size > capacity:
            capacity = size + size // 8 + _LEAST_SPARE
            self._columns = {name: np.resize(array, capacity) for name, array in self._columns.items()}
        if (words, capacity) != self._bits.shape:
            bits, self._bits = self._bits, np.zeros((words, capacity), np.uint64)
            self._bits[: len(bits), : self.size] = bits[:, : self.size]

    def _drop_what_has_gone(self) -> None:
        """So that the copy keeps nothing of an erased text. This takes a small part of the time of loading anew."""
        kept = self._positions_of(self._numbers(f"SELECT group_concat(n) FROM {self._table}"))
        for array in (*self._columns.values(), *self._bits):
            array[: len(kept)], array[len(kept) :] = array[kept], 0
        self.size = len(kept)
        self._forget_positions()

    def _numbers(self, query: str, *parameters: object) -> NDArray[np.int64]:
        # One string crosses from SQLite to numpy many times faster than a row for each number.
        return np.fromstring(self._tx.value(query, *parameters) or "", np.int64, sep=",")

    def _positions_of(self, rows: NDArray[np.int64]) -> Positions:
        if len(rows) == 1:  # as after most writes
            return np.arange(*self["id"].searchsorted([rows[0] << NUMBER_BITS, (rows[0] + 1) << NUMBER_BITS]))
        rows = np.sort(rows)
        starts = np.searchsorted(self["id"], rows << NUMBER_BITS)
        counts = np.searchsorted(self["id"], (rows + 1) << NUMBER_BITS) - starts
        return np.asarray(np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum()))
