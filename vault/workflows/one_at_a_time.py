"""One workflow tool at a time, across processes. A slow tool is waited for, and a stopped process is not."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vault.base import files
from vault.errors import BusyError

LONGEST_WAIT_SECONDS = 60
STOPPED_SECONDS = 5.0  # with no pulse for this long, whoever has the lock is taken to be stopped


@contextmanager
def taken(home: Path) -> Iterator[None]:
    """The lock is never taken from its holder, whose tool may be halfway through something when it goes on."""
    pulse, deadline = home / "workflow-pulse.lock", time.monotonic() + LONGEST_WAIT_SECONDS
    with ExitStack() as held:
        while True:
            last_pulse = _time_of(pulse)
            try:
                held.enter_context(files.locked(home / "workflow.lock", STOPPED_SECONDS, "running a workflow's tool"))
                break
            except BusyError:
                if _time_of(pulse) == last_pulse:
                    raise BusyError(
                        "Another process is running a workflow's tool, and seems to be stopped.",
                        "resume or end that process, then try again",
                    ) from None
                if time.monotonic() > deadline:
                    raise
        with suppress(OSError):
            pulse.touch(0o600)
        with files.showing_life(lambda: pulse.touch(0o600)):
            yield


def _time_of(pulse: Path) -> int | None:
    try:
        return pulse.stat().st_mtime_ns
    except OSError:
        return None
