"""Storing vectors, and making those that are missing."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vault.base.endpoint import RejectedError
from vault.errors import BusyError
from vault.search import passages, tables
from vault.search.embedding import choice
from vault.search.embedding.choice import Model
from vault.search.embedding.embedder import Embedder, Vectors
from vault.search.passages import NUMBER_BITS
from vault.store.store import Store
from vault.store.transaction import IN_LIST, Transaction
from vault.store.write_lock import BRIEFLY, PATIENTLY

_BATCH = 512


def quantised(vectors: Vectors) -> NDArray[np.int8]:
    """Each vector uses the whole range of a byte. Its length is lost, which a cosine does not need."""
    scale = 127 / np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9)
    return np.asarray(np.rint(vectors * scale), np.int8)


def sketched(vectors: Vectors) -> NDArray[np.uint64]:
    """One sign bit for each dimension, in whole words."""
    bits = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), bool)
    bits[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(bits, axis=1).view(np.uint64)


def save(tx: Transaction, model: Model, ids: Sequence[int], vectors: Vectors, prefix: str = "") -> None:
    """Keep vectors, unless their passages were erased or their model replaced while they were being made."""
    if not _is_in_use(tx, model):
        return
    present = set(tx.column(f"SELECT id FROM {prefix}passages WHERE id {IN_LIST}", json.dumps(ids)))
    base = tables.model_range(model.number)[0]
    for table, rows in (("vectors", quantised(vectors)), ("sketches", sketched(vectors))):
        values = [(base + id, row.tobytes()) for id, row in zip(ids, rows, strict=True) if id in present]
        tx.db.executemany(f"INSERT OR REPLACE INTO {prefix}{table} VALUES (?, ?)", values)
    if model == choice.current(tx):
        tx.db.executemany(f"INSERT INTO {prefix}changes (n) VALUES (?)", {(id >> NUMBER_BITS,) for id in present})


class Waiting(NamedTuple):
    """Passages that have no vector."""

    total: int
    batches: Iterator[list[tuple[int, str]]]  # ids and texts. No transaction is open while the caller has a batch.


def fill(store: Store, model: Model, embedder: Embedder, *, seconds: float = inf) -> None:
    """`fill_from` the tables that have no prefix, in the order of their passages."""

    def waiting(tx: Transaction) -> Waiting:
        total = tx.value(f"SELECT count(*) FROM passages WHERE {tables.lacking_vector(model.number)}")
        return Waiting(total, _batches(store, model))

    fill_from(waiting, store, model, embedder, seconds, step="Embedding")


def _batches(store: Store, model: Model) -> Iterator[list[tuple[int, str]]]:
    query, last = f"SELECT id FROM passages WHERE id > ? AND {tables.lacking_vector(model.number)} LIMIT {_BATCH}", -1
    while True:
        with store.reading() as tx:
            ids = tx.column(query, last)
            if not ids or not _is_in_use(tx, model):
                return
            entries = tx.entries({id >> NUMBER_BITS for id in ids})
        pieces = {entry.n: passages.split(entry.fields["text"]) for entry in entries}
        yield [(id, pieces[id >> NUMBER_BITS][id & tables.LAST_PASSAGE]) for id in ids]
        last = ids[-1]


def fill_from(
    waiting: Callable[[Transaction], Waiting],
    store: Store,
    model: Model,
    embedder: Embedder,
    seconds: float,
    *,
    step: str | None,
    prefix: str = "",
    after_saving: Callable[[Transaction, list[int]], None] = lambda tx, ids: None,
) -> None:
    """Embed a batch to a transaction, so a kill loses little and others can write. `step` names it in the progress.

    With a limit of `seconds` it is a side job of a read or a write, and is left undone rather than wait for a writer.
    """
    is_patient, deadline, done = seconds == inf, time.monotonic() + seconds, 0
    seconds_for_lock = PATIENTLY if is_patient else BRIEFLY
    with nullcontext() if is_patient else suppress(BusyError):
        with store.reading() as tx:
            file, (total, batches) = tx.meta("file"), waiting(tx)
        while total and time.monotonic() < deadline and (batch := next(batches, None)):
            if not done:
                with store.writing(create=False, seconds=seconds_for_lock):
                    pass  # embedding a batch takes long, and is wasted if it cannot be kept
            ids, texts = [id for id, _ in batch], [text for _, text in batch]
            made = list(_accepted(embedder, ids, texts, patient=is_patient))
            with store.writing(create=False, seconds=seconds_for_lock) as tx:
                if not still_holds(tx, model, file):
                    return
                for some, vectors in made:
                    save(tx, model, some, vectors, prefix)
                after_saving(tx, ids)
            done += len(ids)
            if step:
                store.settings.progress(step, done, max(total, done))


def still_holds(tx: Transaction, model: Model, file: object) -> bool:
    """A repair numbers the rows anew, and the vault may have moved to another model."""
    return tx.meta("file") == file and _is_in_use(tx, model)


def _is_in_use(tx: Transaction, model: Model) -> bool:
    return model == choice.current(tx) or model == choice.upcoming(tx)


def _accepted(
    embedder: Embedder, ids: list[int], texts: list[str], *, patient: bool
) -> Iterator[tuple[list[int], Vectors]]:
    """A text that an endpoint rejects stays without a vector, and holds up no other."""
    try:
        yield ids, embedder.passages(texts, patient=patient)
    except RejectedError:
        embedder.passages(["a probe"], patient=patient)  # it may reject everything
        for half in (slice(len(ids) // 2), slice(len(ids) // 2, None)) if len(ids) > 1 else ():
            yield from _accepted(embedder, ids[half], texts[half], patient=patient)
