"""Who gets in: a link that works once is exchanged for a key, which lasts until the page has been idle too long.

There is no cookie, since a browser would send one to every port of this machine. The page keeps its key where only
its own address can read it, and names it in each request.
"""

import hmac
import secrets
import threading
from collections.abc import Callable

from vault.page.visit import Visit

LINK_SECONDS = 120


class Door:
    """`new_visit` makes what a holder of the key gets, which is dropped when the door locks."""

    def __init__(self, new_visit: Callable[[], Visit], idle_seconds: float, clock: Callable[[], float]) -> None:
        """The clock is that on the wall, which goes on while a laptop sleeps."""
        self._new_visit, self._idle_seconds, self._clock = new_visit, idle_seconds, clock
        self._lock = threading.Lock()
        self._ticket, self._ticket_made = "", 0.0
        self._key, self._last_used = "", 0.0
        self._visit: Visit | None = None

    def new_ticket(self) -> str:
        """The secret part of a link. Any earlier one stops working."""
        with self._lock:
            self._ticket, self._ticket_made = secrets.token_urlsafe(32), self._clock()
            return self._ticket

    def is_waiting(self) -> bool:
        """Whether there is a link that would work."""
        return bool(self._ticket) and 0 <= self._clock() - self._ticket_made < LINK_SECONDS

    def enter(self, ticket: str) -> str | None:
        """The key, which takes the place of any earlier one."""
        with self._lock:
            if not (self.is_waiting() and _are_equal(ticket, self._ticket)):
                return None
            self._ticket, self._key, self._last_used = "", secrets.token_urlsafe(32), self._clock()
            self._visit = self._new_visit()
            return self._key

    def admit(self, key: str, *, is_activity: bool) -> Visit | None:
        with self._lock:
            if self._clock() - self._last_used >= self._idle_seconds:
                self._key, self._visit = "", None
            if not (self._key and _are_equal(key, self._key)):
                return None
            if is_activity:
                self._last_used = self._clock()
            return self._visit

    def lock(self) -> None:
        with self._lock:
            self._key, self._visit = "", None


def _are_equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
