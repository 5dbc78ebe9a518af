"""How many of the processor's cores a local model may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_MOST = 8
_left_free = ContextVar("left_free", default=0)


def usable() -> int:
    return max(1, min((os.cpu_count() or 1) - _left_free.get(), _MOST))


@contextmanager
def leaving_one_free() -> Iterator[None]:
    """For this thread's work, which nobody waits for or which may take hours."""
    before = _left_free.set(1)
    try:
        yield
    finally:
        _left_free.reset(before)
