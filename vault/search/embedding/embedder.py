"""What every embedder gives, and how another model's vectors are brought to the scale that ranking expects."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from vault.errors import ModelError

Vectors = NDArray[np.float32]

# Sentences with nothing in common. Their mean vector is the part that a model adds to every text.
_UNRELATED = (
    "The ferry leaves the harbour at dawn.",
    "Compile the module with optimisations turned off.",
    "My grandmother grows tomatoes on her balcony.",
    "Interest rates rose for the third quarter running.",
    "He sprained an ankle playing volleyball.",
    "Jupiter has dozens of small moons.",
    "Please water the ferns while we are away.",
    "The jury could not reach a verdict.",
    "She is learning to play the cello.",
    "Simmer the lentils for twenty minutes.",
    "A thunderstorm closed the mountain pass.",
    "The invoice was paid twice by mistake.",
    "Roman aqueducts relied on gravity alone.",
    "Our cat hides under the sofa.",
    "Take two tablets before bedtime.",
    "The meeting moved to Thursday afternoon.",
    "Nobody expected the novel to end so sadly.",
    "Replace the bicycle chain every spring.",
    "Whales migrate along this coast.",
    "I would rather wear wool than polyester.",
    "The printer is out of toner again.",
    "Voters queued outside the town hall.",
    "Prime numbers thin out as they grow.",
    "They painted the nursery pale yellow.",
)
# Above this cosine between unrelated texts, most sign bits would be the same in every vector.
_CROWDED = 0.2


class QueryVectors(NamedTuple):
    """One vector for each token with its span in the query or, from a model that gives no more, one for it all."""

    vectors: Vectors
    spans: Sequence[tuple[int, int]] = ()


class Embedder(Protocol):
    def passages(self, texts: Sequence[str], *, patient: bool = False) -> Vectors: ...
    def query(self, text: str) -> QueryVectors: ...


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


def find_centre(embedder: Embedder) -> list[float]:
    """What to take from each of a model's vectors so that unrelated texts have a cosine near zero."""
    mean = embedder.passages(_UNRELATED, patient=True).mean(axis=0)
    return [float(value) for value in (mean if mean @ mean > _CROWDED else 0 * mean)]


class Centred:
    def __init__(self, embedder: Embedder, centre: Sequence[float]) -> None:
        self._embedder, self._centre = embedder, np.array(centre, np.float32)

    def passages(self, texts: Sequence[str], *, patient: bool = False) -> Vectors:
        return self._shift(self._embedder.passages(texts, patient=patient))

    def query(self, text: str) -> QueryVectors:
        return QueryVectors(self._shift(self._embedder.query(text).vectors))

    def _shift(self, vectors: Vectors) -> Vectors:
        if vectors.shape[1] != len(self._centre):
            raise ModelError(
                f"The model gave vectors of {vectors.shape[1]} dimensions, and the vault's have {len(self._centre)}.",
                "if the model has changed, run `memseal reembed` with its name",
            )
        return unit(vectors - self._centre)
