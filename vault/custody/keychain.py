"""The operating system's keychain, behind a deadline."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from vault.base.settings import usual_session_bus
from vault.errors import LockedError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

T = TypeVar("T")

SERVICE = "memseal"
DEADLINE_SECONDS = 10.0
_PLATFORM_BACKENDS = {"darwin": "macOS.Keyring", "win32": "Windows.WinVaultKeyring"}
_REAL_BACKENDS = {f"keyring.backends.{name}" for name in ("macOS", "Windows", "SecretService", "libsecret", "kwallet")}


def read(name: str) -> str | None:
    return _ask(lambda backend: backend.get_password(SERVICE, name))


def write(name: str, secret: str) -> None:
    _ask(lambda backend: backend.set_password(SERVICE, name, secret))


def delete(name: str) -> None:
    if read(name) is not None:
        _ask(lambda backend: backend.delete_password(SERVICE, name))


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


def _ask(request: Callable[["KeyringBackend"], T]) -> T:
    answer: Future[T] = Future()

    def run() -> None:
        try:
            answer.set_result(request(_backend()))
        except Exception as error:  # noqa: BLE001 - each platform's keychain fails in its own way
            answer.set_exception(error)

    # keyring waits for ever on a stopped daemon, and only a daemon thread lets the process exit meanwhile.
    threading.Thread(target=run, daemon=True).start()
    try:
        if answer.exception(DEADLINE_SECONDS) is None:
            return answer.result()
        cause = "The keychain is locked or cannot be reached"
    except TimeoutError:
        cause = f"The keychain did not answer in {DEADLINE_SECONDS:.0f} s"
    raise LockedError(
        f"{cause}, so the vault stays locked.",
        "unlock your keychain and try again; on a host without one, run `memseal key recover --custody file`",
    )
