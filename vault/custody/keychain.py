"""The operating system's keychain, behind a deadline. It may be stopped, or be asking its owner for a password."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from vault.base import patience
from vault.base.settings import Progress, usual_session_bus
from vault.errors import LockedError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

T = TypeVar("T")

SERVICE = "memseal"
_SECONDS_BEFORE_TELLING = 2.0
_SECONDS_LEFT_OPEN = 300.0
_PLATFORM_BACKENDS = {"darwin": "macOS.Keyring", "win32": "Windows.WinVaultKeyring"}
_REAL_BACKENDS = {f"keyring.backends.{name}" for name in ("macOS", "Windows", "SecretService", "libsecret", "kwallet")}
_WITHOUT_A_KEYCHAIN = "on a host without one, run `memseal key recover --custody file`"


class KeychainError(LockedError):
    """It is locked, gone or silent: something that its owner can mend at once, if they are told."""


class _Waiting(NamedTuple):
    seconds: float = patience.LIBRARY.keychain_seconds
    progress: Progress = lambda step, done, total: None


_AS_USUAL = _Waiting()
_waiting = ContextVar("waiting", default=_AS_USUAL)  # a resident's threads serve callers of different patience
# Look-ups that outlasted their caller, by name. The next caller takes one over, so that the owner is shown one dialog,
# and a password that was typed late still counts.
_left_open: dict[str, "Future[str | None]"] = {}


@contextmanager
def waiting(seconds: float, progress: Progress) -> Iterator[None]:
    """How long this thread waits for each answer, and whom it tells of a slow one."""
    token = _waiting.set(_Waiting(seconds, progress))
    try:
        yield
    finally:
        _waiting.reset(token)


@contextmanager
def in_others_way() -> Iterator[None]:
    """For the holder of a lock. It may have a person's patience, and the servers that wait for it have not."""
    seconds, progress = _waiting.get()
    with waiting(min(seconds, _AS_USUAL.seconds), progress):
        yield


def read(name: str) -> str | None:
    answer = _left_open.get(name)
    if answer is None or _has_found_nothing(answer):
        answer = _ask(lambda backend: backend.get_password(SERVICE, name))
    try:
        return _awaited(answer)
    finally:
        if answer.done():
            _left_open.pop(name, None)
        elif _left_open.get(name) is not answer:
            _leave_open(name, answer)


def write(name: str, secret: str) -> None:
    _left_open.pop(name, None)
    _awaited(_ask(lambda backend: _file(backend, name, secret)))


def delete(name: str) -> None:
    if read(name) is not None:
        _awaited(_ask(lambda backend: backend.delete_password(SERVICE, name)))


def _file(backend: "KeyringBackend", name: str, secret: str) -> None:
    if type(backend).__module__ != "keyring.backends.Windows":
        backend.set_password(SERVICE, name, secret)
        return
    # The Credential Manager has one entry for a service. keyring moves what is there to `NAME@SERVICE` and then
    # overwrites it, so of two keys that are filed at once one can be lost. Ours goes straight to that other name,
    # where keyring looks for it under `SERVICE` too: in an older memseal as well.
    filed = backend.get_password(SERVICE, name)
    if filed != secret:
        if filed is not None:  # it would be found first, or be kept under a third name
            backend.delete_password(SERVICE, name)
        backend.set_password(f"{name}@{SERVICE}", name, secret)


def _has_found_nothing(answer: "Future[str | None]") -> bool:
    """The keychain may have been unlocked or mended since."""
    return answer.done() and (answer.exception() is not None or answer.result() is None)


def _leave_open(name: str, answer: "Future[str | None]") -> None:
    """Not for ever: it may never be answered, or hold a key for which nobody comes."""
    _left_open[name] = answer
    timer = threading.Timer(_SECONDS_LEFT_OPEN, _left_open.pop, (name, None))
    timer.daemon = True
    timer.start()


def _backend() -> "KeyringBackend":
    # keyring's own search remembers a failure for the life of the process, and a server must see a mended keychain.
    from keyring.core import load_config, load_env, load_keyring

    if sys.platform not in _PLATFORM_BACKENDS and not os.environ.get("DBUS_SESSION_BUS_ADDRESS"):
        bus = usual_session_bus()
        if bus.exists():
            os.environ["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={bus}"
    native = _PLATFORM_BACKENDS.get(sys.platform, "SecretService.Keyring")
    backend = load_env() or load_config() or load_keyring(f"keyring.backends.{native}")
    if type(backend).__module__ not in _REAL_BACKENDS:
        raise LookupError("keyring is set to a back end that is no keychain")
    return backend


def _ask(request: Callable[["KeyringBackend"], T]) -> "Future[T]":
    answer: Future[T] = Future()

    def run() -> None:
        try:
            answer.set_result(request(_backend()))
        except Exception as error:  # noqa: BLE001 - each platform's keychain fails in its own way
            answer.set_exception(error)

    # keyring waits for ever on a stopped daemon, and only a daemon thread lets the process exit meanwhile.
    threading.Thread(target=run, daemon=True).start()
    return answer


def _awaited(answer: "Future[T]") -> T:
    seconds, progress = _waiting.get()
    if not wait([answer], min(seconds, _SECONDS_BEFORE_TELLING)).done:
        progress("Waiting for the keychain, which may be asking for your password", 0, None)
        if not wait([answer], seconds - _SECONDS_BEFORE_TELLING).done:
            raise _silence(seconds)
    if answer.exception() is not None:
        raise KeychainError(
            "The keychain is locked or cannot be reached, so the vault stays locked.",
            f"unlock your keychain and try again; {_WITHOUT_A_KEYCHAIN}",
        )
    return answer.result()


def _silence(seconds: float) -> KeychainError:
    message = f"The keychain did not answer in {seconds:.0f} s, so the vault stays locked."
    if sys.platform == "darwin":
        return KeychainError(
            f"{message} macOS may be asking for your login password, as it does after Python is updated.",
            "type it in that dialog, choose Always Allow, and try again; "
            "if you see no dialog, run `memseal status` in a terminal",
        )
    return KeychainError(
        f"{message} It may be asking for your password.",
        f"unlock your keychain and try again; {_WITHOUT_A_KEYCHAIN}",
    )
