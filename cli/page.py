"""Running the owner's page from a terminal: opening the vault, handing out links, and ending."""

import html
import logging
import os
import signal
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vault.base import patience
from vault.base.settings import Settings
from vault.errors import LockedError, MemsealError
from vault.internal import InternalVault
from vault.page.site import Site
from vault.page.visit import Visit
from vault.types import Check

from .session import session

_SECONDS_TO_CLOSE = 2
_PAUSE_SECONDS = 0.2


def run(
    settings: Settings, check_hosts: Callable[[], list[Check]], port: int, idle_seconds: float, *, opens_browser: bool
) -> None:
    """Until Ctrl-C. The caller must then end the process at once, since a background job may be deep in a model."""
    logging.disable(logging.CRITICAL)  # libraries log the requests that they reject
    settings = settings._replace(ask_passphrase=_ask_passphrase if session.can_ask else None)
    vault = InternalVault(settings, "page", patience.PAGE)
    site = Site(lambda: Visit(vault, check_hosts), port, idle_seconds, settings.clock)
    _open(vault)
    vault.start_background()
    vault.warm_up_soon()
    site.start()
    launcher = _Launcher(site) if opens_browser and _has_a_desktop() else None
    with ending_on_signals():
        try:
            _hand_out_link(site, launcher)
            for _ in _presses_of_enter():
                if _is_the_owner(vault, settings):
                    _hand_out_link(site, launcher)
        finally:
            site.stop()
            if launcher:
                launcher.clear_up()
            vault.close_within(_SECONDS_TO_CLOSE)


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """Ctrl-C is the way to end, and no error. A terminal that closes must not skip the clearing up either."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


def _has_a_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser on this terminal."""
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def _open(vault: InternalVault) -> None:
    """Now, while the terminal can ask for a passphrase and tell of a fault. A missing vault is not made."""
    vault.policy()


def _ask_passphrase(new: bool) -> str:
    if threading.current_thread() is not threading.main_thread():
        raise LockedError(
            "The vault needs a passphrase, which is never typed into the page.",
            f"end the page with Ctrl-C, and run {'`memseal init`' if new else '`memseal ui` again'}",
        )
    return session.ask_passphrase(new)


def _is_the_owner(vault: InternalVault, settings: Settings) -> bool:
    """This process still holds the key. Whoever comes to its terminal must be able to get that anew."""
    try:
        with InternalVault(settings, "page", patience.COMMAND_ON_A_TERMINAL) as fresh:
            _open(fresh)
        _open(vault)
    except MemsealError as error:
        session.note(str(error))
        return False
    except EOFError:  # Ctrl-D, in place of a passphrase
        session.note("\nEnter asks again.")
        return False
    return True


def _presses_of_enter() -> Iterator[str]:
    """Without end. With no input, or as a shell's background job, it only waits."""
    if sys.platform != "win32":
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # which would stop the process
    while True:
        line = ""
        with suppress(OSError):
            line = sys.stdin.readline() if sys.stdin else ""
        if line:
            yield line
        else:
            time.sleep(5 * _PAUSE_SECONDS)


def _hand_out_link(site: Site, launcher: "_Launcher | None") -> None:
    link = site.new_link()
    if launcher:
        session.note("Opening the page in your browser. If it does not open, use this link:")
        launcher.open(link)
    session.show({"link": link}, lambda reply: reply["link"])
    sys.stdout.flush()
    session.note("The link works once, for two minutes. Enter gives a new one, and Ctrl-C ends the page.")


class _Launcher:
    """Other users can read a command line, so the browser is given a private file that leads on to the link."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._folders: list[tempfile.TemporaryDirectory[str]] = []

    def open(self, link: str) -> None:
        # A browser in a Snap, as on Ubuntu, can read neither /tmp nor a hidden folder.
        where = Path.home() if sys.platform == "linux" else None
        with suppress(OSError):  # the link is printed too
            self._folders.append(folder := tempfile.TemporaryDirectory(prefix="memseal-link-", dir=where))
            file = Path(folder.name, "memseal.html")
            file.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">', encoding="utf-8")
            threading.Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
            threading.Thread(target=self._delete_once_spent, args=(folder,), daemon=True).start()

    def clear_up(self) -> None:
        for folder in self._folders:
            with suppress(OSError):
                folder.cleanup()

    def _delete_once_spent(self, folder: tempfile.TemporaryDirectory[str]) -> None:
        while self._site.door.is_waiting():
            time.sleep(_PAUSE_SECONDS)
        with suppress(OSError):
            folder.cleanup()
