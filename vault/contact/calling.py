"""Reaching the resident that may serve this client, and starting it if there is none."""

import json
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from vault.base.settings import Settings
from vault.contact import addresses, starting
from vault.contact.addresses import Address
from vault.contact.channel import ENDED, REVISION, SILENT_SECONDS, Channel, Frame

_TRIES = 3  # the one that is found, or has just been started, may be leaving


class Reached(NamedTuple):
    address: Address
    channel: Channel
    welcome: dict[str, Any]


class Attempt:
    """Runs in a thread of its own, since a stopped resident never answers. It may succeed long after `wait`."""

    def __init__(self, reach: Callable[[], Reached | None]) -> None:
        self.reached: Reached | None = None
        self.fault: Exception | None = None
        self.begun = time.monotonic()
        self._ended = threading.Event()
        threading.Thread(target=self._run, args=(reach,), daemon=True).start()

    def wait(self) -> Reached | None:
        self._ended.wait(SILENT_SECONDS)
        return self.reached

    @property
    def has_failed(self) -> bool:
        """As opposed to being kept waiting."""
        return self._ended.is_set() and self.reached is None

    def _run(self, reach: Callable[[], Reached | None]) -> None:
        try:
            self.reached = reach()
        except Exception as error:  # noqa: BLE001 - whatever is in the way, the client can work alone
            self.fault = error
        finally:
            self._ended.set()


def as_client(settings: Settings, role: str, **more: object) -> Attempt:
    def reach() -> Reached | None:
        greeting = {"role": role, "project": settings.project, "directory": str(settings.directory.absolute()), **more}
        for _ in range(_TRIES):
            if reached := _find(settings, greeting):
                return reached
            with starting.one_at_a_time(settings):
                if reached := _find(settings, greeting):
                    return reached
                starting.start(settings, addresses.file_for_settings(settings))
        return None

    return Attempt(reach)


def as_onlooker(address: Address) -> Attempt:
    """Only asks how the resident is. That neither counts as a client nor keeps it alive."""
    return Attempt(lambda: _greet(address, {"role": "onlooker"}))


def _find(settings: Settings, greeting: dict[str, object]) -> Reached | None:
    for file in (addresses.file_for_unlocked(settings), addresses.file_for_settings(settings)):
        if address := addresses.read(file):
            if reached := _greet(address, greeting):
                return reached
            address.withdraw()
            address.remove_socket()
    return None


def _greet(address: Address, greeting: dict[str, object]) -> Reached | None:
    """None if it is dead, leaving or an impostor."""
    try:
        channel = Channel.to_resident(address)
        channel.send_json(Frame.GREETING, {"revision": REVISION, **greeting})
        frame, body = channel.receive()
    except (FileNotFoundError, ConnectionError):
        return None
    except OSError as error:
        if error.errno:  # such as a sandbox's refusal, which says nothing about the resident
            raise
        return None
    except (*ENDED, AssertionError):  # the last is for bytes that are no challenge
        return None
    if frame is Frame.REFUSAL:
        raise OSError("The resident is of another revision.")
    return Reached(address, channel, json.loads(body)) if frame is Frame.WELCOME else None
