"""Setting sync up and running it."""

from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from vault.base import files
from vault.context import Context
from vault.conversations import turn_vectors
from vault.errors import ConflictError, NotFoundError, RelinkError, RemoteError
from vault.memories import catching_up
from vault.store import chains
from vault.store.store import Store
from vault.sync import devices, gaps, state, strays
from vault.sync.exchange import Exchange
from vault.sync.replica import Replica
from vault.sync.state import Setup
from vault.types import Synced, SyncStopped

_LOCK_SECONDS = 120
_QUIET_MILLISECONDS = 600_000
_MOST_GAPS_NAMED = 20


def sync(context: Context, url: str | None = None, *, push: bool = True, pull: bool = True) -> Synced:
    store, replica, warnings = context.store, None, []
    with store.reading() as tx:
        setup = Setup.load(tx)
    if url is not None:
        replica = Replica.at(url, context.settings, setup.replica if setup else None)
        if replica.folder:
            replica.folder.mkdir(parents=True, exist_ok=True)
        warnings = _about_other_vaults(store, replica)
        store.create()
    elif setup is None:
        raise NotFoundError("Sync is not set up.", "run `memseal sync URL` with a folder or s3://BUCKET/PREFIX")
    with _turn(store, _LOCK_SECONDS):
        synced = _run(context, _set_up(context, replica), push=push, pull=pull)
    warnings += synced["warnings"]
    if synced["pulled"]:
        warnings += catching_up.after_receiving(context) + turn_vectors.after_receiving(context)
    return {**synced, "warnings": warnings}


def pull_before_rotating(context: Context) -> None:
    with _turn(context.store, _LOCK_SECONDS):
        _run(context, _set_up(context, None), push=False)


def in_background(context: Context) -> None:
    """One round, if sync is set up. It does not wait for another process that is syncing."""
    with context.store.reading() as tx:
        if Setup.load(tx) is None:
            return
    with _turn(context.store, 0):
        # An idle server would otherwise write to the disk on every round.
        _run(context, _set_up(context, None), note_success_after=_QUIET_MILLISECONDS)


def _turn(store: Store, seconds: float) -> AbstractContextManager[None]:
    return files.locked(store.home / "sync.lock", seconds, "syncing")


def _about_other_vaults(store: Store, replica: Replica) -> list[str]:
    """Whoever runs `sync` on a second device most likely means `link`."""
    if not replica.holds_a_vault():
        return []
    if not store.exists():
        raise ConflictError(
            f"{replica.url} holds a vault, and this device has none yet.",
            "to join it run `memseal link` with that address; for a separate vault run `memseal init` first",
        )
    if any(replica.names_under(list(store.manifest().key_ids)).values()):
        return []
    return [f"{replica.url} also holds another vault, which stays separate. To join that one, run `memseal link`."]


def stop(context: Context) -> SyncStopped:
    with context.store.writing(create=False) as tx:
        if setup := Setup.load(tx):
            setup.remove(tx)
    context.store.clear_traces()
    return {"stopped": setup.url if setup else None}


def _set_up(context: Context, replica: Replica | None) -> Setup:
    with context.store.reading() as tx:
        known, key_id, announced = Setup.load(tx), tx.seals.key.id, devices.is_announced(tx, context)
        used = state.keys_used_at(tx, replica.url) if replica else []
    if replica is None and known is None:
        raise NotFoundError("Sync has just been turned off.", "run `memseal sync URL` to turn it on")
    setup = known or Setup("", {}, [])
    if replica:
        setup = replace(
            setup if replica.url == setup.url else Setup(replica.url, {}, used), credentials=replica.credentials
        )
    if key_id not in setup.keys:
        setup = replace(setup, keys=[*setup.keys, key_id], sent=0)
    if setup != known or not announced:
        with context.store.writing() as tx:
            setup.save(tx)
            devices.announce(tx, context)
    return setup


def _run(
    context: Context, setup: Setup, *, push: bool = True, pull: bool = True, note_success_after: int = 0
) -> Synced:
    """A round that changes nothing is noted only if the last one is `note_success_after` milliseconds ago."""
    before, now = replace(setup, keys=list(setup.keys)), context.settings.now()
    try:
        if folder := setup.replica.folder:
            with suppress(OSError):  # a wiped folder is filled again; an unplugged drive's is not made
                folder.mkdir(exist_ok=True)
        run = Exchange(context, setup)
        run.survey()
        if pull:
            run.pull()
        problems = run.problems  # the push clears some away
        if push:
            run.push()
        run.see_to_former_keys(retire=push)
        if run.counts["pulled"] or setup.gaps:
            context.models.behind.set()
            found = gaps.unexplained(context.store)[:_MOST_GAPS_NAMED]
            setup.gaps = [f"A gap: {chains.describe_gap(*gap)}. Its device fills it by syncing." for gap in found]
        setup.last_error = run.troubles[0] if run.troubles else None
        if setup != before or abs(now - (setup.last_success or 0)) >= note_success_after:
            setup.last_success = now
    except (RemoteError, RelinkError) as error:
        setup.last_error = f"{error.message} To mend it, {error.help}."
        raise
    finally:
        if setup != before:
            with context.store.writing() as tx:
                if Setup.load(tx):
                    setup.save(tx)
        context.store.clear_traces()
    with context.store.reading() as tx:
        summary = state.summary(tx)
    return {
        "url": setup.url,
        "pushed": run.counts["pushed"],
        "pulled": run.counts["pulled"],
        "waiting": summary["waiting"] if summary else None,
        "warnings": strays.at_most_a_screen(list(dict.fromkeys(run.troubles + problems + run.problems))) + setup.gaps,
    }
