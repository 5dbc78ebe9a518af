"""What a server does off the path of its calls. Each job sleeps until it is due, so idling costs next to no CPU."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from vault.context import Context
from vault.conversations import belonging, turn_erasure, turn_vectors
from vault.curation import distilling
from vault.errors import MemsealError
from vault.memories import catching_up
from vault.operations import injection, keeping_up
from vault.search.embedding import choice, cores
from vault.sync import syncing

PAUSE_SECONDS = 1.0  # lets the handshake, or a burst of writes, finish first
RETRY_SECONDS = 30.0
_SLICE_SECONDS = 10.0  # of embedding turns, after which new memories get their vectors first
_REST_FOR_A_LOOK = 50  # times as long as it took, so that following uses about 2% of a core at most
_LONGEST_REST_SECONDS = 4.0
_ANY_QUESTION = "What did we decide last week about the release of v2.1?"

Job = Callable[[Context], float | None]
"""It returns the seconds until it is due again, or None if only its event can make it so."""


def start(context: Context) -> None:
    """For a server. It also needs `start_local`."""

    def begin() -> None:
        time.sleep(PAUSE_SECONDS)
        # Once a keychain has refused, only a call asks it again: each try may put a dialog on the owner's screen.
        with suppress(MemsealError), context.store.reading():
            pass
        _run(
            context,
            {_fill_vectors: context.models.behind, _notice_turns: threading.Event(), _sync: context.store.appended},
        )

    threading.Thread(target=begin, daemon=True).start()


def start_local(context: Context) -> None:
    """The jobs that neither download nor sync, and so also run in a resident that only hooks have called."""
    _run(context, {_follow: threading.Event(), _destroy_expired: threading.Event(), _learn: context.observed})


def _run(context: Context, jobs: dict[Job, threading.Event]) -> None:
    for job, nudge in jobs.items():
        threading.Thread(target=_repeat, args=(context, job, nudge), daemon=True).start()


def note_folder_soon(context: Context) -> None:
    def note() -> None:
        while not context.store.is_open:  # which `start` or a call sees to
            time.sleep(PAUSE_SECONDS / 2)
        with suppress(Exception):  # the client's own call tells of a fault
            belonging.note_folder(context)

    threading.Thread(target=note, daemon=True).start()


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


def fill_vectors(context: Context, seconds: float, *, download: bool) -> list[str]:
    """Those of memories and then, in what time is left, those of turns. Returns warnings."""
    deadline = time.monotonic() + seconds
    warnings = catching_up.fill_in(context, seconds, download=download)
    return warnings + turn_vectors.fill_in(context, deadline - time.monotonic(), download=download)


def _sync(context: Context) -> float:
    syncing.in_background(context)
    return RETRY_SECONDS


def _follow(context: Context) -> float:
    started = time.thread_time()
    keeping_up.in_background(context)
    # With many thousands of transcripts, even looking at their sizes takes a while.
    return min(max(PAUSE_SECONDS, _REST_FOR_A_LOOK * (time.thread_time() - started)), _LONGEST_REST_SECONDS)


def _destroy_expired(context: Context) -> float:
    turn_erasure.erase_expired(context)
    context.store.clear_traces()
    return RETRY_SECONDS


def _learn(context: Context) -> float:
    if distilling.is_due(context):
        context.distil_asked.clear()
        if "reason" in distilling.distill(context, unasked=True):
            time.sleep(RETRY_SECONDS)  # new observations must not make it hammer an endpoint that is failing
    return PAUSE_SECONDS


def _notice_turns(context: Context) -> float:
    """Another process may have imported some. This look is cheap, while one at the memories' vectors reads them all."""
    with context.store.reading() as tx:
        if turn_vectors.any_are_missing(tx):
            context.models.behind.set()
    return RETRY_SECONDS


def _fill_vectors(context: Context) -> float | None:
    """Memories first, and again between the slices of a long backlog of turns."""
    with cores.leaving_one_free():
        if catching_up.fill_in(context):
            return RETRY_SECONDS
    started = time.monotonic()
    if not turn_vectors.fill_in(context, _SLICE_SECONDS):
        return None
    return 0 if time.monotonic() - started >= _SLICE_SECONDS else RETRY_SECONDS


def _repeat(context: Context, job: Job, nudge: threading.Event) -> None:
    while True:
        nudge.clear()
        pause: float | None = RETRY_SECONDS
        with suppress(Exception):  # the same work, asked for by a command, tells of a fault; the job only tries again
            pause = job(context) if context.store.is_open else PAUSE_SECONDS
        nudge.wait(pause)
        time.sleep(PAUSE_SECONDS)
