"""Loads models once for a process, and downloads them where no write has to wait for it."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar, cast

from vault.errors import ModelError
from vault.search.embedding import choice, downloads
from vault.search.embedding.choice import Model
from vault.store.store import Store

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Embedder
    from vault.search.embedding.transformer import Reranker

T = TypeVar("T")


class Loader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.behind = threading.Event()  # set when a call has seen vectors missing that it did not make
        self._loading = threading.Lock()
        self._loaded: tuple[Model, Embedder] | None = None
        self._by_name: dict[str, object] = {}
        self._downloads: dict[str, downloads.Download] = {}

    def embedder(self, model: Model, *, wait: float | None = 0, load_if_slow: bool = True) -> "Embedder":
        """The vault's model. A download is given `wait` seconds: 0 starts none, and None waits while it moves."""
        loaded = self._loaded
        if loaded is None or loaded[0] != model:
            if not (load_if_slow or model.is_default or model.endpoint):
                raise ModelError(f"{model.name} takes too long to load for a hook.", "use the default model")
            embedder, measured = self.prepare(model, wait)
            if measured.centre != model.centre:
                with self._store.writing() as tx:
                    if choice.current(tx) == model:
                        choice.set_current(tx, measured)
            self._loaded = loaded = model, embedder
        return loaded[1]

    def prepare(self, model: Model, wait: float | None) -> tuple["Embedder", Model]:
        """Load any model, and measure its centre if that is not known."""
        from vault.search.embedding import default, remote, transformer
        from vault.search.embedding.embedder import Centred, find_centre

        progress = self._store.settings.progress
        if model.is_default:
            return self._obtain(model.name, default.DefaultEmbedder, lambda: default.download(progress), wait), model
        embedder: Embedder
        if endpoint := model.endpoint:
            embedder = remote.RemoteEmbedder(endpoint)
        else:
            transformer.require_extra(model.name)
            progress("Loading the model", 0, None)
            load = transformer.TransformerEmbedder
            embedder = self._obtain(model.name, lambda: load(model.name), lambda: load(model.name, online=True), wait)
        centre = model.centre or find_centre(embedder)
        return Centred(embedder, centre), replace(model, centre=centre)

    def reranker(self, wait: float | None) -> "Reranker":
        from vault.search.embedding.transformer import RERANKER, Reranker, require_extra

        require_extra("Reranking")
        return self._obtain(RERANKER, Reranker, lambda: Reranker(online=True), wait)

    def _obtain(self, name: str, load: Callable[[], T], download: Callable[[], object], wait: float | None) -> T:
        try:
            return self._once(name, load)
        except ModelError:
            if wait == 0:
                raise
        with self._loading:
            if name not in self._downloads or self._downloads[name].may_be_retried:
                self._downloads[name] = downloads.Download(name, download)
            under_way = self._downloads[name]
        under_way.wait(wait)
        try:
            return self._once(name, load)
        except ModelError:
            if not under_way.has_stalled:
                raise
        raise ModelError(
            f"The download of {name} has made no progress for {downloads.STALL_SECONDS:.0f} s.",
            "check the network, resume or end any stopped process that downloads it, and try again",
        )

    def _once(self, name: str, load: Callable[[], T]) -> T:
        """Calls that arrive together must not each load the model."""
        with self._loading:
            if name not in self._by_name:
                self._by_name[name] = load()
            return cast(T, self._by_name[name])
