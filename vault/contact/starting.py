"""Starting a resident that holds none of this process's pipes, and outlives it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vault.base import files
from vault.base.settings import Settings
from vault.contact import addresses

LISTENING = b"listening\n"
# Each of these starts the command that follows it, hands on its pipes, and exits.
_THROUGH_A_SHELL = ("/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh")
_THROUGH_PYTHON = (sys.executable, "-ISc", "import subprocess, sys; subprocess.Popen(sys.argv[1:], stdin=0, stdout=1)")
# The resident does not stay in the working folder.
_MAY_BE_RELATIVE = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "SENTENCE_TRANSFORMERS_HOME", "SSL_CERT_FILE")
# glibc would give each thread a heap of its own, and each would stay as large as the largest search that it served.
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}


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
    process = _as_an_orphan(command, settings)
    threading.Thread(target=process.wait, daemon=True).start()
    assert process.stdin is not None
    assert process.stdout is not None
    with process.stdout:
        with process.stdin:
            process.stdin.write(unlocking)
        said = process.stdout.readline(2000)
    if said != LISTENING:
        raise OSError(said.decode(errors="replace").strip() or "It ended as it started.")


def _as_an_orphan(command: list[str], settings: Settings) -> "subprocess.Popen[bytes]":
    """Some hosts end a server with all its descendants, with its process group or, on Windows, with its job object."""

    def launch(through: tuple[str, ...], **options: Any) -> "subprocess.Popen[bytes]":
        options.update(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        return subprocess.Popen([*through, *command], env=_environment(settings), **options)

    if sys.platform == "win32":
        folder = settings.home.anchor  # a virtual environment's python.exe stays where it starts, and holds that folder
        apart = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            return launch(_THROUGH_PYTHON, cwd=folder, creationflags=apart | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # the job lets nobody leave. When it ends, the other clients start another resident
            return launch(_THROUGH_PYTHON, cwd=folder, creationflags=apart)
    else:
        return launch(_THROUGH_A_SHELL, start_new_session=True)


def _environment(settings: Settings) -> dict[str, str]:
    """With no relative path in it."""
    paths = {name: os.environ.get(name) for name in _MAY_BE_RELATIVE}
    absolute = {name: str(files.user_path(path).absolute()) for name, path in paths.items() if path}
    ours = {
        "MEMSEAL_MODEL": addresses.model_of(settings),
        "MEMSEAL_KEY_FILE": settings.key_file,
        "MEMSEAL_PASSPHRASE_FILE": settings.passphrase_file,
    }
    return {**_ONE_HEAP, **os.environ, **absolute, **{name: str(value or "") for name, value in ours.items()}}
