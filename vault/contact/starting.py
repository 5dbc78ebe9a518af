"""Starting a resident that holds none of this process's pipes, and outlives it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vault.base import files
from vault.base.settings import Settings
from vault.contact import addresses

LISTENING = b"listening\n"
# Some hosts end a server with all its descendants. So a shell starts the resident in the background, and exits.
_AS_AN_ORPHAN = ("/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh")
# The resident leaves the working folder, and libraries read these only later.
_MAY_BE_RELATIVE = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "SENTENCE_TRANSFORMERS_HOME", "SSL_CERT_FILE")


@contextmanager
def one_at_a_time(settings: Settings) -> Iterator[None]:
    """Of the clients that start together, one starts the resident. `filelock` is too slow to import for a hook."""
    addresses.make_folder(addresses.folder_of(settings))
    with open(addresses.start_lock(settings), "ab", opener=files.private_opener) as file:
        if sys.platform == "win32":
            import msvcrt

            while True:
                try:
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                except PermissionError:
                    time.sleep(0.02)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def start(settings: Settings, address_file: Path, unlocking: bytes = b"") -> None:
    """Returns once it listens. `unlocking` holds a key, so it goes through a pipe and never into the command line."""
    command = [sys.executable, "-P", "-m", "vault.resident", str(settings.home_paths[0]), address_file.name]
    process = subprocess.Popen(
        [*_AS_AN_ORPHAN, *command] if files.POSIX else command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=_environment(settings),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    threading.Thread(target=process.wait, daemon=True).start()
    assert process.stdin is not None
    assert process.stdout is not None
    with process.stdout:
        with process.stdin:
            process.stdin.write(unlocking)
        said = process.stdout.readline(2000)
    if said != LISTENING:
        raise OSError(said.decode(errors="replace").strip() or "It ended as it started.")


def _environment(settings: Settings) -> dict[str, str]:
    paths = {name: os.environ.get(name) for name in _MAY_BE_RELATIVE}
    absolute = {name: str(files.user_path(path).absolute()) for name, path in paths.items() if path}
    return {**os.environ, **absolute, "MEMSEAL_MODEL": addresses.model_of(settings) or ""}
