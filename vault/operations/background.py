"""What a server does off the path of its calls. Each job sleeps until it is due, so an idle server uses no CPU."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from vault.context import Context
from vault.curation import distilling
from vault.errors import MemsealError
from vault.memories import catching_up
from vault.operations import injection
from vault.search.embedding import choice
from vault.sync import syncing

PAUSE_SECONDS = 1.0  # lets the handshake, or a burst of writes, finish first
RETRY_SECONDS = 30.0
_ANY_QUESTION = "What did we decide last week about the release of v2.1?"


def start(context: Context) -> None:
    def begin() -> None:
        time.sleep(PAUSE_SECONDS)
        # Once a keychain has refused, only a call asks it again: each try may put a dialog on the owner's screen.
        with suppress(MemsealError), context.store.reading():
            pass
        jobs = {_fill_vectors: context.models.behind, _sync: context.store.appended, _curate: context.observed}
        for job, nudge in jobs.items():
            threading.Thread(target=_repeat, args=(context, job, nudge), daemon=True).start()

    threading.Thread(target=begin, daemon=True).start()


def warm_up_soon(context: Context) -> None:
    """Ask a question for a new client, so that its own first one finds the model, the index and its filters ready."""

    def ask() -> None:
        time.sleep(1.2 * PAUSE_SECONDS)  # by when `start` has opened the vault
        with suppress(Exception):  # the client's own call tells of a fault
            if context.store.is_open:
                with context.store.reading() as tx:
                    is_quick_and_local = choice.current(tx).is_default
                if is_quick_and_local:
                    injection.for_prompt(context, _ANY_QUESTION, "")

    threading.Thread(target=ask, daemon=True).start()


def _sync(context: Context) -> float:
    syncing.in_background(context)
    return RETRY_SECONDS


def _curate(context: Context) -> float:
    context.store.clear_traces_if_free()
    if distilling.is_due(context):
        context.distil_asked.clear()
        if "reason" in distilling.distill(context):
            time.sleep(RETRY_SECONDS)  # new observations must not make it hammer an endpoint that is failing
    return RETRY_SECONDS


def _fill_vectors(context: Context) -> float | None:
    return RETRY_SECONDS if catching_up.fill_in(context) else None


def _repeat(context: Context, job: Callable[[Context], float | None], nudge: threading.Event) -> None:
    """A job returns the seconds until it is due again, or None if only `nudge` can make it so."""
    while True:
        nudge.clear()
        pause: float | None = RETRY_SECONDS
        with suppress(Exception):  # `status` and the next call tell of a fault; the job only tries again
            if context.store.is_open:
                pause = job(context)
        nudge.wait(pause)
        time.sleep(PAUSE_SECONDS)
