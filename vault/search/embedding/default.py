"""The pinned default model, on ONNX Runtime."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import file_digest
from pathlib import Path
from typing import Any

import numpy as np

from vault.base.settings import Progress
from vault.errors import ModelError
from vault.search.embedding import cores, telemetry
from vault.search.embedding.choice import DEFAULT_MODEL
from vault.search.embedding.embedder import QueryVectors, Vectors, unit

REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = {
    "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_MAX_TOKENS = 256  # what the model was built for; its tokenizer file says 128
_TOKENS_PER_BATCH = 512


def path_of(name: str) -> Path:
    # Asking the hub's client would import its whole HTTP stack; this layout is documented.
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{DEFAULT_MODEL.replace('/', '--')}", "snapshots", REVISION, name)


def _verified(name: str) -> str | None:
    if not path_of(name).is_file():
        return None
    with path_of(name).open("rb") as file:
        return str(path_of(name)) if file_digest(file, "sha256").hexdigest() == FILES[name] else None


def download(progress: Progress) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
            super().__init__(total=total, initial=initial, disable=True)

        def update(self, n: int = 1) -> None:
            self.n += n
            progress("Downloading the model", self.n, self.total)

    telemetry.turn_off_in_hub_client()
    for name in FILES:
        if _verified(name) is None:
            spoilt = path_of(name).exists()
            hf_hub_download(DEFAULT_MODEL, name, revision=REVISION, force_download=spoilt, tqdm_class=Reporter)


def _without_a_runtime() -> ModelError:
    if sys.platform == "win32":  # its other libraries bring that runtime along, or need only what Python has of it
        return ModelError(
            "ONNX Runtime cannot be loaded, most likely since Microsoft's Visual C++ runtime is missing or too old.",
            "install the latest Visual C++ Redistributable (`winget install Microsoft.VCRedist.2015+.x64`)",
        )
    return ModelError("ONNX Runtime cannot be loaded.", "install memseal anew, with its dependencies")


def _start_session(weights: str) -> Any:
    with telemetry.off_in_onnx_runtime():
        try:
            import onnxruntime
        except ImportError:
            raise _without_a_runtime() from None

        onnxruntime.disable_telemetry_events()  # for a program that has imported it before us
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # For a sentence, waking a second thread costs more than it saves, and one that spins takes a core from others.
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])


class DefaultEmbedder:
    def __init__(self) -> None:
        weights, vocabulary = map(_verified, FILES)
        if weights is None or vocabulary is None:
            raise ModelError(
                "The embedding model is not on this device yet, or fails its checksum.",
                "run `memseal reembed` once while online; it fetches 23 MB",
            )
        self._session = _start_session(weights)
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def passages(self, texts: Sequence[str], *, patient: bool = False) -> Vectors:
        token_ids = [self._tokenizer.encode(text).ids for text in texts]
        pooled = np.empty((len(texts), 384), np.float32)

        def embed(batch: list[int]) -> None:
            ids = np.zeros((len(batch), len(token_ids[batch[-1]])), np.int64)
            for row, position in enumerate(batch):
                ids[row, : len(token_ids[position])] = token_ids[position]
            pooled[batch] = np.einsum("btd,bt->bd", self._run(ids), (ids != 0).astype(np.float32))

        batches = list(_of_like_length(token_ids))
        if len(batches) == 1:
            embed(batches[0])
        else:
            with ThreadPoolExecutor(cores.usable()) as pool:
                list(pool.map(embed, batches))
        return unit(pooled)

    def query(self, text: str) -> QueryVectors:
        encoding = self._tokenizer.encode(text)
        return QueryVectors(self._run(np.array([encoding.ids], np.int64))[0], encoding.offsets)

    def _run(self, ids: Any) -> Vectors:
        feed = {"input_ids": ids, "attention_mask": (ids != 0).astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        token_vectors: Vectors = self._session.run(None, feed)[0]
        return token_vectors


def _of_like_length(token_ids: list[list[int]]) -> Iterator[list[int]]:
    """Batches with little padding, and small enough that memory stays flat."""
    batch: list[int] = []
    for position in sorted(range(len(token_ids)), key=lambda position: len(token_ids[position])):
        if batch and (len(batch) + 1) * len(token_ids[position]) > _TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch
