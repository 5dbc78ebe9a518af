"""Which resident may serve a client, and the private file that says where that resident listens.

A file's name is made from all that client and resident must agree on, so a client never finds one that differs.
"""

import json
import os
import signal
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from vault.base import files
from vault.base.settings import Settings, usual_session_bus

PACKAGE = Path(__file__).parent.parent
_SOCKETS = Path("/tmp")  # a socket's path may have 104 bytes on macOS, and no other folder is sure to leave room
_MAX_BYTES = 4096


class Address(NamedTuple):
    file: Path
    socket: str
    pid: int
    pid_namespace: str
    # One for each side's proof. With a shared one, an impostor could have one client answer another's challenge.
    client_secret: str
    resident_secret: str

    @classmethod
    def new(cls, file: Path) -> "Address":
        """For this process."""
        if sys.platform == "win32":
            socket = rf"\\.\pipe\memseal-{os.urandom(16).hex()}"
        else:
            folder = _SOCKETS / f"memseal-{os.urandom(12).hex()}"
            folder.mkdir(mode=0o700)
            socket = str(folder / "socket")
        return cls(file, socket, os.getpid(), _pid_namespace(), os.urandom(32).hex(), os.urandom(32).hex())

    def publish(self) -> None:
        make_folder(self.file.parent)
        with files.replacing(self.file) as file:
            file.write(json.dumps({name: value for name, value in self._asdict().items() if name != "file"}).encode())

    def is_published(self) -> bool:
        return read(self.file) == self

    def withdraw(self) -> None:
        """No client finds the resident any more. One that is alive takes that as its signal to leave."""
        if self.is_published():
            files.when_free(lambda: self.file.unlink(missing_ok=True))

    def kill(self) -> bool:
        """Only for one that is known to be there. Returns False if this process cannot name it."""
        if self.pid_namespace != _pid_namespace():
            return False
        if sys.platform == "win32":
            with suppress(OSError):  # for one that has just ended, "the parameter is incorrect" or "access is denied"
                os.kill(self.pid, signal.SIGTERM)  # which there cannot be caught
        else:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        return True

    def remove_socket(self) -> None:
        if files.POSIX and self.has_our_socket_folder():
            with suppress(OSError):
                Path(self.socket).unlink(missing_ok=True)
                Path(self.socket).parent.rmdir()

    def has_our_socket_folder(self) -> bool:
        """After a crash and a restart, anybody may have made a folder of that name."""
        return not files.POSIX or _is_ours_alone(Path(self.socket).parent)


def read(file: Path) -> Address | None:
    with suppress(OSError, ValueError, TypeError):
        if not files.POSIX or _is_ours_alone(file):
            return Address(file, **json.loads(files.read_start(file, _MAX_BYTES)))
    return None


def of_vault(settings: Settings) -> list[Address]:
    """Those of all its residents, whatever their settings or version."""
    found = sorted(folder_of(settings).glob(f"{_digest(settings.home)}-*.json"))
    return list(filter(None, map(read, found)))


def make_folder(folder: Path) -> None:
    for each in (folder.parent, folder):  # the settings folder is private too
        files.make_private_folder(each)


def folder_of(settings: Settings) -> Path:
    return settings.config / "residents"


def file_for_settings(settings: Settings) -> Path:
    """That of the resident which was started with the same ways to the key and to the model."""
    return _file(settings, _key_settings(settings), _model_settings(settings), os.environ.get("TZ"))


def file_for_unlocked(settings: Settings) -> Path:
    """That of the resident which the owner has unlocked. It serves clients whatever their key settings."""
    return _file(settings, "unlocked")


def passphrase_file_stamp(settings: Settings) -> tuple[int, int] | None:
    """None unless this process can read it. A file that was changed or taken away opens nothing for a new client."""
    with suppress(OSError):
        if settings.passphrase_file and settings.passphrase_file.is_file():
            with settings.passphrase_file.open("rb") as file:
                found = os.fstat(file.fileno())
            return found.st_ino, found.st_mtime_ns
    return None


def model_of(settings: Settings) -> str | None:
    """The one for a new vault, in a form that means the same in any working folder."""
    return os.path.realpath(settings.model) if settings.model and Path(settings.model).is_dir() else settings.model


def start_lock(settings: Settings) -> Path:
    return folder_of(settings) / f"{_digest(settings.home, _user_and_machine())}.lock"


def _pid_namespace() -> str:
    """In a container, a process id from outside would name some other process."""
    with suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink())
    return ""


def _file(settings: Settings, *more: object) -> Path:
    installation = sys.prefix, PACKAGE
    agreed = _digest(settings.home_paths, installation, _user_and_machine(), *more)
    return folder_of(settings) / f"{_digest(settings.home)}-{agreed}.json"


def _user_and_machine() -> object:
    if sys.platform == "win32":
        return None
    if sys.platform != "linux":  # a Mac changes its name with the network
        return os.getuid()
    # Machines, containers and sandboxes may share a home folder, and cannot reach each other's sockets.
    sockets = _SOCKETS.stat()
    return os.getuid(), os.uname().nodename, sockets.st_dev, sockets.st_ino


def _key_settings(settings: Settings) -> object:
    places = settings.key_file, settings.passphrase_file, passphrase_file_stamp(settings)
    return settings.custody, settings.key_fallback, places, _keychain()


def _keychain() -> object:
    bus = None
    if sys.platform == "linux":
        usual = f"unix:path={usual_session_bus()}"
        bus = (os.environ.get("DBUS_SESSION_BUS_ADDRESS") or usual).partition(",guid=")[0]
    return bus, os.environ.get("PYTHON_KEYRING_BACKEND")


def _model_settings(settings: Settings) -> object:
    """Hosts spell the same cache in different ways, and that must not give each a resident of its own."""
    hub = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.path.realpath(files.user_path(os.environ.get("HF_HUB_CACHE") or Path(hub, "hub")))
    return cache, os.environ.get("HF_HUB_OFFLINE"), settings.model and (model_of(settings), settings.endpoint_url)


def _digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:16]


def _is_ours_alone(path: Path) -> bool:
    try:
        found = path.lstat()
    except OSError:
        return False
    return sys.platform != "win32" and found.st_uid == os.getuid() and not found.st_mode & 0o077
