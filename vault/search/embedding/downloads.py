"""A model's download, in a thread, so that a caller can wait while it moves and go on once it has stalled.

The hub's client can wait for minutes on a silent hub, and for ever on a lock that a stopped process holds. Progress is
read from the cache's files, since sentence-transformers reports none, and another process may be the one at work.
"""

import glob
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

STALL_SECONDS = 15.0
_RETRY_SECONDS = 30
_LOOK_SECONDS = 0.25


class Download:
    def __init__(self, name: str, fetch: Callable[[], object]) -> None:
        self._name = name
        self._sizes: dict[Path, int] = {}
        self._started = self._moved = time.monotonic()
        self._thread = threading.Thread(target=_attempt, args=[fetch], daemon=True)
        self._thread.start()

    @property
    def may_be_retried(self) -> bool:
        return not self._thread.is_alive() and time.monotonic() > self._started + _RETRY_SECONDS

    @property
    def has_stalled(self) -> bool:
        return self._thread.is_alive() and time.monotonic() > self._moved + STALL_SECONDS

    def wait(self, seconds: float | None) -> None:
        """Both limits count for the download and not for this call, so that it holds up one call and not each."""
        while self._thread.is_alive():
            self._look_at_cache()
            if self.has_stalled or (seconds is not None and time.monotonic() > self._started + seconds):
                return
            self._thread.join(_LOOK_SECONDS)

    def _look_at_cache(self) -> None:
        """Only a new largest size counts. A file that is begun again and again is not moving."""
        from huggingface_hub.constants import HF_HUB_CACHE

        # A model may be named without its publisher.
        pattern = f"models--*{glob.escape(self._name.rpartition('/')[2])}/**/*"
        for cache in filter(None, (HF_HUB_CACHE, os.environ.get("SENTENCE_TRANSFORMERS_HOME"))):
            with suppress(OSError, ValueError):  # a file has just been renamed, or the name is no model's
                for path in Path(cache).glob(pattern):
                    if (size := path.lstat().st_size) > self._sizes.get(path, 0):
                        self._sizes[path], self._moved = size, time.monotonic()


class _HubSettings:
    """By default the hub's client writes 10 MB or more at a time, so a slow download would look stalled.

    The settings are also those of the program that embeds us, and are put back when our last download ends.
    """

    _OURS: ClassVar = {"DOWNLOAD_CHUNK_SIZE": 16 << 10, "HF_HUB_DISABLE_XET": True}

    def __init__(self) -> None:
        self._lock, self._downloads = threading.Lock(), 0
        self._theirs: dict[str, Any] = {}

    @contextmanager
    def writing_often(self) -> Iterator[None]:
        from huggingface_hub import constants

        with self._lock:
            if not self._downloads:
                self._theirs = {name: getattr(constants, name, None) for name in self._OURS}
                vars(constants).update(self._OURS)
            self._downloads += 1
        try:
            yield
        finally:
            with self._lock:
                self._downloads -= 1
                if not self._downloads:
                    vars(constants).update(self._theirs)


_hub_settings = _HubSettings()


def _attempt(fetch: Callable[[], object]) -> None:
    # Whatever the hub's client raises, the load that follows reports the model missing.
    with suppress(Exception), _hub_settings.writing_often():
        fetch()
