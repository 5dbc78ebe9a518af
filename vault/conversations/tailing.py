"""Keeping the turns that the hosts add to their transcripts, from the time when the owner turned that on."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import chain, pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple

from vault import policy
from vault.base import times
from vault.context import Context
from vault.conversations import intake, sources
from vault.conversations.intake import Heard, Intake
from vault.conversations.latest import Asker
from vault.conversations.sources.found import Bookmark, Transcript
from vault.errors import InvalidInputError
from vault.ledger.records import Fields
from vault.memories import pausing
from vault.store.transaction import Transaction

BOOKMARKS, CENSUS = "bookmark", "census"  # spaces of local rows
# A turn that is still under way is kept as it is once its transcript has been silent for so long.
_ABANDONED_MILLISECONDS = 5 * 60_000
_ROUNDING_MILLISECONDS = 1000  # a source may give its times to the second
_TICK_MILLISECONDS = 20  # by which a file's time may lag
_WITHOUT_TIMES = ("cursor",)


class _Reached(NamedTuple):
    """How far one transcript has been read."""

    size: int = -1
    modified: int = 0
    bookmark: Bookmark | None = None
    has_a_turn_under_way: bool = False
    is_refused: bool = False  # the turn at the bookmark is not to be kept, whatever its file's time becomes


class _ReachedByPath(dict[Path, _Reached]):
    """What this process knows, so that a transcript which has not changed costs no look into the vault."""


def follow(context: Context, deadline: float, seconds_for_lock: float, asker: Asker | None = None) -> list[str]:
    """One round, the latest transcript first, until `time.monotonic` reaches `deadline`. Returns the new turns' ids.

    With an `asker`, unfinished turns are kept as they are, except the one in which it asks.
    """
    with context.store.reading() as tx:
        since = policy.following_since(tx)
    if since is None:
        return []
    listed = list(sources.of_hosts(context.settings))
    census = _census(context, listed, since, seconds_for_lock)
    recent = [each for each in listed if each.modified // 1_000_000 + _TICK_MILLISECONDS >= since]
    abandoned = context.settings.now() - _ABANDONED_MILLISECONDS

    def is_over(heard: Heard) -> bool:
        if heard.said.is_finished or heard.transcript.modified // 1_000_000 <= abandoned:
            return True
        return asker is not None and not _is_its_own(asker, heard, recent)

    with context.store.reading() as tx:
        known = tx.per_connection(_ReachedByPath)
        known.update({each.path: _stored(tx, each.path) for each in recent if each.path not in known})
    due = [each for each in recent if _is_due(each, known[each.path], inf if asker else abandoned)]
    if not due:
        return []
    run = Intake(context, seconds_for_lock=seconds_for_lock)
    for transcript in sorted(due, key=lambda each: -each.modified):
        before = known[transcript.path]
        is_newer = _key(transcript.path) not in census["present"]
        last_look = max(before.modified // 1_000_000, census["at"] if is_newer else times.EARLIEST)
        reading = _Reading(context, run, transcript, before, since, last_look)
        run.take(reading.turns(deadline, is_over))
        # While an agent is at work its transcript changes all the time, and that is not worth a write.
        if not reading.reached.has_a_turn_under_way or reading.reached.bookmark != before.bookmark:
            with context.store.writing(create=False, seconds=seconds_for_lock) as tx:
                tx.local.put(BOOKMARKS, _key(transcript.path), reading.reached._asdict())
        known[transcript.path] = reading.reached
        if time.monotonic() > deadline:
            break
    if run.counts["turns"]:
        context.models.behind.set()
    return run.new_turns


def _is_its_own(asker: Asker, heard: Heard, listed: list[Transcript]) -> bool:
    """Where the asker's conversation is not known, it is taken to be the latest of its host."""
    if not asker.client.lower().startswith(heard.said.host):
        return False
    if asker.conversation:
        return heard.said.conversation == asker.conversation
    return all(each.modified <= heard.transcript.modified for each in listed if each.host == heard.said.host)


def _is_due(transcript: Transcript, reached: _Reached, abandoned: float) -> bool:
    has_changed = (transcript.size, transcript.modified) != (reached.size, reached.modified)
    return has_changed or (reached.has_a_turn_under_way and transcript.modified // 1_000_000 <= abandoned)


class _Reading:
    """Of one transcript, from its bookmark on."""

    def __init__(
        self, context: Context, run: Intake, transcript: Transcript, before: _Reached, since: int, last_look: int
    ) -> None:
        """A turn with no time of its own was said after `last_look`, as far as is known."""
        self._context, self._run, self._transcript = context, run, transcript
        self._since, self._last_look = since, last_look
        self.reached = before

    def turns(self, deadline: float, is_over: Callable[[Heard], bool]) -> Iterator[Heard]:
        before, is_held_up = self.reached, False
        found = intake.dated(self._transcript, sources.read(self._transcript, before.bookmark))
        heard = (each for each in found if isinstance(each, Heard))
        for count, (each, following) in enumerate(pairwise(chain(heard, [None]))):
            assert each
            was_refused = before.is_refused and each.said.bookmark == before.bookmark and each.said.created is None
            is_refused = was_refused or not self._was_allowed(each, is_last=following is None)
            if not is_held_up:
                self.reached = before._replace(size=-1, bookmark=each.said.bookmark, is_refused=is_refused)
            if count > 1 and time.monotonic() > deadline:  # the first is the one that was bookmarked
                return
            if is_refused:
                continue
            if is_over(each):
                yield each
            else:
                is_held_up = True
        size, modified = self._transcript.size, self._transcript.modified
        self.reached = self.reached._replace(size=size, modified=modified, has_a_turn_under_way=is_held_up)

    def _was_allowed(self, heard: Heard, *, is_last: bool) -> bool:
        """Not if it may have been said before following began, or during a pause that has ended since."""
        earliest = heard.time if heard.said.created is not None or is_last else self._last_look
        if earliest + _ROUNDING_MILLISECONDS <= self._since:
            return False
        with self._context.store.reading() as tx, suppress(InvalidInputError):  # the intake then skips it
            paused = policy.paused_during(tx, earliest, max(earliest, heard.time))
            return not (paused and pausing.any_is_paused(tx, self._run.place_of(tx, heard).projects, paused))
        return True


def _census(context: Context, listed: list[Transcript], since: int, seconds_for_lock: float) -> Fields:
    """Which transcripts without times were `present` `at` the first round since following or a pause last changed.

    Any other is newer than that, and so is all that it holds.
    """
    with context.store.reading() as tx:
        census = tx.local.get(CENSUS, "latest") or {}
        rules = {"since": since, "paused": policy.current(tx).paused_projects}
        rules["ever_paused"] = policy.paused_during(tx, since, times.NEVER)
    if any(census.get(name) != value for name, value in rules.items()):
        present = dict.fromkeys(_key(each.path) for each in listed if each.host in _WITHOUT_TIMES)
        with context.store.writing(create=False, seconds=seconds_for_lock) as tx:
            if census.get("since") != since:  # what was added while following was off stays out
                for key in present:
                    tx.local.delete(BOOKMARKS, key)
                tx.per_connection(_ReachedByPath).clear()
            census = {**rules, "at": context.settings.now(), "present": present}
            tx.local.put(CENSUS, "latest", census)
    return census


def _stored(tx: Transaction, path: Path) -> _Reached:
    row = tx.local.get(BOOKMARKS, _key(path)) or {}
    return _Reached(**{name: value for name, value in row.items() if name in _Reached._fields})


def _key(path: Path) -> str:
    return sha256(bytes(path)).hexdigest()
