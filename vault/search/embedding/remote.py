"""A model behind an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vault.base.endpoint import Endpoint
from vault.base.inputs import batches
from vault.masking.complaints import ComplaintFilter
from vault.search.embedding.embedder import QueryVectors, Vectors, unit

_TEXTS_PER_REQUEST = 64
PATIENT_SECONDS = 60.0
SECONDS_IN_A_CALL = 5.0


class RemoteEmbedder:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def passages(self, texts: Sequence[str], *, patient: bool = False) -> Vectors:
        rows = []
        try:
            for batch in batches(texts, _TEXTS_PER_REQUEST):
                reply = self._endpoint.post(
                    "embeddings",
                    {"input": batch},
                    seconds=PATIENT_SECONDS if patient else SECONDS_IN_A_CALL,
                    tries=4 if patient else 1,
                    screen=ComplaintFilter(self._endpoint, batch),
                )
                items = sorted(reply["data"], key=_index)
                if list(map(_index, items)) != list(range(len(batch))):
                    raise ValueError
                rows += [item["embedding"] for item in items]
            vectors = np.array(rows, np.float32)
            if vectors.ndim != 2 or not 0 < vectors.shape[1] <= 8192 or not np.isfinite(vectors).all():
                raise ValueError
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self._endpoint.fault("did not send one well-formed vector for each text") from None
        return unit(vectors)

    def query(self, text: str) -> QueryVectors:
        return QueryVectors(self.passages([text]))


def _index(item: dict[str, Any]) -> Any:
    return item.get("index", 0)  # Gemini leaves out a 0
