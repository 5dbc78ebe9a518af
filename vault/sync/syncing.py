"""Setting sync up and running it."""

from contextlib import suppress
from dataclasses import replace

from vault.base import files
from vault.context import Context
from vault.errors import ConflictError, NotFoundError, RelinkError, RemoteError
from vault.store import chains
from vault.store.store import Store
from vault.sync import devices, state
from vault.sync.exchange import Exchange
from vault.sync.replica import Replica
from vault.sync.state import Setup
from vault.types import Report

_QUIET_MILLISECONDS = 600_000


def sync(context: Context, url: str | None = None, *, push: bool = True, pull: bool = True) -> Report:
    """Exchange records with the replica. `url`, a folder or s3://BUCKET/PREFIX, is remembered once it has answered."""
    store, warnings = context.store, []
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
    with files.locked(store.home / "sync.lock", 0 if context.settings.serving else 120, "syncing"):
        report = _run(context, _set_up(context, None if url is None else replica), push, pull)
    return {**report, "warnings": warnings + report["warnings"]}


def _about_other_vaults(store: Store, replica: Replica) -> list[str]:
    """Whoever runs `sync` on a second device most likely means `link`."""
    if not replica.holds_a_vault():
        return []
    if not store.exists():
        raise ConflictError(
            f"{replica.url} holds a vault, and this device has none yet.",
            "to join it run `memseal link` with that address; for a separate vault run `memseal init` first",
        )
    if any(replica.names(id) for id in store.manifest().key_ids):
        return []
    return [f"{replica.url} also holds another vault, which stays separate. To join that one, run `memseal link`."]


def stop(context: Context) -> Report:
    """Forget the replica and its credentials. What is in it stays there."""
    with context.store.writing(create=False) as tx:
        if setup := Setup.load(tx):
            setup.remove(tx)
            tx.set_meta("scrub", 1)
    context.store.clear_traces()
    return {"stopped": setup.url if setup else None}


def _set_up(context: Context, replica: Replica | None) -> Setup:
    with context.store.reading() as tx:
        known, key_id, announced = Setup.load(tx), tx.seals.key.id, devices.is_announced(tx)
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


def _run(context: Context, setup: Setup, push: bool, pull: bool) -> Report:
    before, now = replace(setup, keys=list(setup.keys)), context.settings.now()
    try:
        if folder := setup.replica.folder:
            with suppress(OSError):  # a wiped folder is filled again; an unplugged drive's is not made
                folder.mkdir(exist_ok=True)
        run = Exchange(context, setup)
        run.survey()
        if pull:
            run.pull()
        problems = run.problems
        if push:
            run.push()
        if run.counts["pulled"] or setup.gaps:
            context.models.behind.set()
            with context.store.reading() as tx:
                gaps = chains.unexplained_gaps(tx, chains.check_chains(tx))
            setup.gaps = [f"A gap: {chains.describe_gap(*gap)}. Its device fills it by syncing." for gap in gaps[:20]]
        setup.last_error = None
        # An idle server would otherwise write to the disk on every round.
        if setup != before or not context.settings.serving or now > (setup.last_success or 0) + _QUIET_MILLISECONDS:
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
        waiting = (state.summary(tx) or {}).get("waiting")
    counts = {name: run.counts[name] for name in ("pushed", "pulled")}
    return {"url": setup.url, **counts, "waiting": waiting, "warnings": problems + setup.gaps}
