"""Taking the key from `memseal unlock`, and keeping it from the owner's other processes as far as the system can."""

import json
import sys
from typing import BinaryIO, NamedTuple

_PR_SET_DUMPABLE = 4


class Unlock(NamedTuple):
    key: bytes
    seconds: float


def read(pipe: BinaryIO) -> Unlock | None:
    """None for a resident that a client has started."""
    if not (sent := pipe.read()):
        return None
    _shield_memory()
    fields = json.loads(sent)
    return Unlock(bytes.fromhex(fields["key"]), fields["seconds"])


def _shield_memory() -> None:
    """No core file is written and, on Linux, only root can attach a debugger or read the process's memory."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
