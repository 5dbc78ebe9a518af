"""The resident's start: it listens before it imports anything slow, so that no client takes it for hung."""

import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Listener
from pathlib import Path

from vault.base import own_process
from vault.base.settings import Settings
from vault.contact import addresses, starting
from vault.contact.addresses import Address
from vault.errors import RefusedError, explained
from vault.resident import unlocked
from vault.resident.attending import Attendant
from vault.resident.stay import Stay

_BACKLOG = 128


def main() -> None:
    own_process.prepare()
    settings = Settings.from_environment(sys.argv[1])
    unlock = unlocked.read(sys.stdin.buffer)
    file = addresses.file_for_unlocked(settings) if unlock else addresses.file_for_settings(settings)
    settings = settings._replace(project=None, directory=Path.home(), unlocked_key=unlock and unlock.key)
    address = None
    try:
        if file.name != sys.argv[2]:  # it would only push another resident out
            raise RefusedError("It would have other settings than the process that starts it.", "restart that process")
        os.chdir(settings.home.anchor)  # a folder in which a process stands cannot be unmounted or, on Windows, deleted
        address = Address.new(file)
        listener = Listener(address.socket, backlog=_BACKLOG)
        stay = Stay(settings, address, unlock.seconds if unlock else None)
        if unlock:
            stay.vault().open_now()
        signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=stay.end).start())
        stay.begin()
    except Exception as error:  # noqa: BLE001 - whoever started it is told why, and works alone
        _tell_starter(f"{explained(error).message}\n".encode())
    else:
        threading.Thread(target=Attendant(stay, address).accept_from, args=(listener,), daemon=True).start()
        _tell_starter(starting.LISTENING)
        stay.wait_until_over()
    finally:
        if address:
            address.remove_socket()
        os._exit(0)


def _tell_starter(line: bytes) -> None:
    """Send the process that started this one its only line, and let go of its pipes."""
    with suppress(OSError):  # it may have ended meanwhile
        os.write(1, line)
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):
        os.dup2(nothing, descriptor)


if __name__ == "__main__":
    main()
