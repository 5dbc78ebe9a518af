"""What the owner's policy has happen by itself: new turns are kept and learnt from, and expired ones erased."""

import time
from contextlib import suppress
from dataclasses import replace

from vault import policy
from vault.context import Context
from vault.conversations import erasure
from vault.curation import distilling
from vault.errors import BusyError, StorageError
from vault.policy.access import Caller
from vault.store.write_lock import BRIEFLY, PATIENTLY

_SECONDS_BEFORE_A_READ = 1.0


def in_background(context: Context) -> None:
    _follow(context, float("inf"), PATIENTLY, takes_unfinished=False)


def before_briefing(context: Context) -> None:
    """The last conversation may have ended a moment ago, and in the middle of a turn."""
    _briefly(context, takes_unfinished=True)


def before_reading(context: Context) -> None:
    """Where no background thread does it."""
    if context.patience.follows_before_reading:
        _briefly(context, takes_unfinished=False)
        erasure.erase_expired_if_free(context)


def _briefly(context: Context, *, takes_unfinished: bool) -> None:
    with suppress(BusyError, StorageError):
        _follow(context, time.monotonic() + _SECONDS_BEFORE_A_READ, BRIEFLY, takes_unfinished=takes_unfinished)


def _follow(context: Context, deadline: float, seconds_for_lock: float, *, takes_unfinished: bool) -> None:
    with context.store.reading() as tx:
        if not policy.current(tx).keep_conversations:
            return
    from vault.conversations import following  # its readers are slow to import

    # Whoever's call set it off, this is done for the owner, in every project, and nothing of it is returned.
    owners = replace(context, caller=Caller.owner("memseal"))
    if new_turns := following.follow(owners, deadline, seconds_for_lock, takes_unfinished=takes_unfinished):
        distilling.learn_from_turns(owners, new_turns, seconds_for_lock)
