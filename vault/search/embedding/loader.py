"""Loads models once for a process, and downloads them where no write has to wait for it."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar, cast

from vault.errors import ModelError
from vault.search.embedding import choice
from vault.search.embedding.choice import Model
from vault.store.store import Store

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Embedder
    from vault.search.embedding.transformer import Reranker

T = TypeVar("T")
_RETRY_SECONDS = 30


class Loader:
    def __init__(self, store: Store, *, loads_slow_models: bool) -> None:
        self._store, self._loads_slow_models = store, loads_slow_models
        self.behind = threading.Event()  # set when a call has seen vectors missing that it did not make
        self._loading = threading.Lock()
        self._loaded: tuple[Model, Embedder] | None = None
        self._by_name: dict[str, object] = {}
        self._downloads: dict[str, tuple[threading.Thread, float]] = {}

    def embedder(self, model: Model, *, wait: float | None = 0) -> "Embedder":
        """The vault's model. If it must be downloaded, wait that many seconds: 0 starts nothing, None has no limit."""
        loaded = self._loaded
        if loaded is None or loaded[0] != model:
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
            embedder = remote.RemoteEmbedder(model.name.removeprefix(choice.REMOTE_PREFIX), endpoint)
        else:
            transformer.require_extra(model.name)
            if not self._loads_slow_models:
                raise ModelError(f"{model.name} takes too long to load for a hook.", "use the default model")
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
        thread, started = self._downloads.get(name, (None, 0.0))
        if thread is None or (not thread.is_alive() and time.monotonic() > started + _RETRY_SECONDS):
            thread, started = threading.Thread(target=_attempt, args=[download], daemon=True), time.monotonic()
            self._downloads[name] = thread, started
            thread.start()
        # Counted from the download's start, so that a stalled one holds up one call and not each.
        thread.join(None if wait is None else max(0, started + wait - time.monotonic()))
        return self._once(name, load)

    def _once(self, name: str, load: Callable[[], T]) -> T:
        """Calls that arrive together must not each load the model."""
        with self._loading:
            if name not in self._by_name:
                self._by_name[name] = load()
            return cast(T, self._by_name[name])


def _attempt(download: Callable[[], object]) -> None:
    try:
        download()
    except Exception:  # noqa: BLE001 - whatever the hub's client raises, the load that follows reports the model missing
        return
