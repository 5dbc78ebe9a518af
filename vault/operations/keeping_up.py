"""What the owner's policy has happen by itself: new turns are kept and learnt from, and expired ones erased."""

import time
from contextlib import suppress
from dataclasses import replace
from math import inf

from vault import policy
from vault.context import Context
from vault.conversations import turn_erasure
from vault.conversations.latest import Asker
from vault.curation import distilling
from vault.errors import BusyError, StorageError
from vault.policy.access import Caller
from vault.store.write_lock import BRIEFLY, PATIENTLY

_SECONDS_BEFORE_A_READ = 1.0


def in_background(context: Context) -> None:
    _follow(context, inf, PATIENTLY, None)


def before_briefing(context: Context, conversation: str = "") -> None:
    """The last conversation may have ended a moment ago, and in the middle of a turn. `conversation` is the new one."""
    _briefly(context, Asker(context.caller.client, conversation))


def after_a_turn(context: Context) -> None:
    """The host may not yet have written that the turn is finished, and no process stays to wait for that."""
    _briefly(context, Asker(context.caller.client))


def before_reading(context: Context) -> None:
    """Where no background thread does it."""
    if context.patience.follows_before_reading:
        _briefly(context, None)
        turn_erasure.erase_expired_if_free(context)


def _briefly(context: Context, asker: Asker | None) -> None:
    with suppress(BusyError, StorageError):
        _follow(context, time.monotonic() + _SECONDS_BEFORE_A_READ, BRIEFLY, asker)


def _follow(context: Context, deadline: float, seconds_for_lock: float, asker: Asker | None) -> None:
    with context.store.reading() as tx:
        if not policy.current(tx).keep_conversations:
            return
    from vault.conversations import tailing  # its readers are slow to import

    # Whoever's call set it off, this is done for the owner, in every project, and nothing of it is returned.
    owners = replace(context, caller=Caller.owner("memseal"))
    if new_turns := tailing.follow(owners, deadline, seconds_for_lock, asker):
        distilling.learn_from_turns(owners, new_turns, seconds_for_lock)
