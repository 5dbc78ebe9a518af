"""Any sentence-transformers model, as an embedder or as the reranker."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from vault.errors import ModelError
from vault.search.embedding import cores, telemetry
from vault.search.embedding.embedder import QueryVectors, Vectors

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def require_extra(name: str) -> None:
    if find_spec("sentence_transformers") is None:
        raise ModelError(
            f"{name} needs sentence-transformers, which is not installed.",
            "install memseal with its `sentence-transformers` extra",
        )


def _load(class_name: str, name: str, *, online: bool) -> Any:
    require_extra(name)
    telemetry.turn_off_in_hub_client()
    import sentence_transformers

    try:
        return getattr(sentence_transformers, class_name)(name, device="cpu", local_files_only=not online)
    except (OSError, ValueError, RuntimeError, KeyError):
        raise ModelError(
            f"The model {name} is not on this device, or cannot be loaded.",
            "check its name and run `memseal reembed` while online, or `memseal reembed default`",
        ) from None


class TransformerEmbedder:
    def __init__(self, name: str, *, online: bool = False) -> None:
        self._model = _load("SentenceTransformer", name, online=online)
        prompts = {role: prompt for role, prompt in self._model.prompts.items() if prompt}
        if not prompts and "e5-" in name.lower():  # this family wants prefixes, and says so only in its model cards
            prompts = {"query": "query: ", "passage": "passage: "}
        self._query_prompt = prompts.get("query")
        self._passage_prompt = prompts.get("document") or prompts.get("passage") or prompts.get("corpus")

    def passages(self, texts: Sequence[str], *, patient: bool = False) -> Vectors:
        import torch

        threads = torch.get_num_threads()  # the setting is that of the program which embeds us
        torch.set_num_threads(min(threads, cores.usable()))
        try:
            return self._encode(texts, self._passage_prompt)
        finally:
            torch.set_num_threads(threads)

    def query(self, text: str) -> QueryVectors:
        return QueryVectors(self._encode([text], self._query_prompt))

    def _encode(self, texts: Sequence[str], prompt: str | None) -> Vectors:
        vectors = self._model.encode(list(texts), prompt=prompt, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float32)


class Reranker:
    def __init__(self, *, online: bool = False) -> None:
        self._model = _load("CrossEncoder", RERANKER, online=online)

    def logits(self, query: str, texts: Sequence[str]) -> Vectors:
        pairs = [(query, text) for text in texts]
        return np.asarray(self._model.predict(pairs, activation_fn=lambda x: x, show_progress_bar=False), np.float32)
