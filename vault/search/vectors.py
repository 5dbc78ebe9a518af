"""Storing vectors, and making those that are missing."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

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
    if model != choice.current(tx) and model != choice.upcoming(tx):
        return
    present = set(tx.column(f"SELECT id FROM {prefix}passages WHERE id {IN_LIST}", json.dumps(ids)))
    base = tables.model_range(model.number)[0]
    for table, rows in (("vectors", quantised(vectors)), ("sketches", sketched(vectors))):
        values = [(base + id, row.tobytes()) for id, row in zip(ids, rows, strict=True) if id in present]
        tx.db.executemany(f"INSERT OR REPLACE INTO {prefix}{table} VALUES (?, ?)", values)
    if model == choice.current(tx):
        tx.db.executemany(f"INSERT INTO {prefix}changes (n) VALUES (?)", {(id >> NUMBER_BITS,) for id in present})


def fill(store: Store, model: Model, embedder: Embedder, *, seconds: float = float("inf")) -> None:
    """Embed passages that have no vector, a batch to a transaction, so a kill loses little and others can write.

    With a limit of `seconds` it is a side job of a read or a write, and is left undone rather than wait for a writer.
    """
    if seconds == float("inf"):
        _fill(store, model, embedder, seconds, PATIENTLY)
        return
    with suppress(BusyError):
        _fill(store, model, embedder, seconds, BRIEFLY)


def _fill(store: Store, model: Model, embedder: Embedder, seconds: float, seconds_for_lock: float) -> None:
    with store.reading() as tx:
        file = tx.meta("file")
        total = tx.value(f"SELECT count(*) FROM passages WHERE {tables.lacking_vector(model.number)}")
    deadline, done, last = time.monotonic() + seconds, 0, -1
    while total and time.monotonic() < deadline:
        with store.reading() as tx:
            query = f"SELECT id FROM passages WHERE id > ? AND {tables.lacking_vector(model.number)} LIMIT {_BATCH}"
            ids = tx.column(query, last)
            if not ids or model not in (choice.current(tx), choice.upcoming(tx)):
                return
            entries = tx.entries({id >> NUMBER_BITS for id in ids})
        if not done:
            with store.writing(create=False, seconds=seconds_for_lock):
                pass  # embedding a batch takes long, and is wasted if it cannot be kept
        pieces = {entry.n: passages.split(entry.fields["text"]) for entry in entries}
        texts = [pieces[id >> NUMBER_BITS][id & tables.LAST_PASSAGE] for id in ids]
        made = list(accepted(embedder, ids, texts, patient=seconds == float("inf")))
        with store.writing(create=False, seconds=seconds_for_lock) as tx:
            if tx.meta("file") != file:  # a repair has numbered the rows anew
                return
            for some, vectors in made:
                save(tx, model, some, vectors)
        done, last = done + len(ids), ids[-1]
        store.settings.progress("Embedding", done, max(total, done))


def accepted(
    embedder: Embedder, ids: list[int], texts: list[str], *, patient: bool
) -> Iterator[tuple[list[int], Vectors]]:
    """A text that an endpoint rejects stays without a vector, and holds up no other."""
    try:
        yield ids, embedder.passages(texts, patient=patient)
    except RejectedError:
        embedder.passages(["a probe"], patient=patient)  # it may reject everything
        for half in (slice(len(ids) // 2), slice(len(ids) // 2, None)) if len(ids) > 1 else ():
            yield from accepted(embedder, ids[half], texts[half], patient=patient)
