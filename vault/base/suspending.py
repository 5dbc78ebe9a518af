"""Puts Ctrl-Z off while this process holds a lock for which others would wait."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Lists serve as counts, which threads and a signal handler can share without a lock.
_holders: list[None] = []
_requests: list[None] = []


def take_over() -> None:
    """Only for a process of our own: a library leaves signals to the program that embeds it."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
        signal.signal(signal.SIGTSTP, _on_ctrl_z)


@contextmanager
def put_off() -> Iterator[None]:
    _holders.append(None)
    try:
        yield
    finally:
        _holders.pop()
        if _requests and not _holders and sys.platform != "win32":
            _requests.clear()
            os.kill(os.getpid(), signal.SIGTSTP)


def _on_ctrl_z(number: int, _: object) -> None:
    if _holders and not _requests:  # a second Ctrl-Z is obeyed at once
        _requests.append(None)
        return
    _requests.clear()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    signal.signal(number, _on_ctrl_z)
