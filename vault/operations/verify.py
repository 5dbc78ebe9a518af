"""Checking pages, seals, chains, views and the witness, and naming what is wrong.

In a vault that is whole it then finishes any clearing of traces, of which other commands do only a step.
"""

from contextlib import suppress
from hashlib import sha256

from vault.context import Context
from vault.conversations import turn_erasure
from vault.errors import BusyError, DamagedError, RollbackError, StorageError
from vault.operations import tokens
from vault.store import database, witness
from vault.store.chains import Chains, check_chains, describe_gap, lacking_content, unexplained
from vault.store.store import Store
from vault.store.transaction import Transaction
from vault.types import Verified

_MOST_NAMED = 8


def verify(context: Context, *, accept_rollback: bool) -> Verified:
    store = context.store
    store.require()
    store.close()  # what a connection has cached says nothing about the disk
    with store.reading():
        pass
    _check_pages(store)
    with store.reading() as tx:
        problems = _check_seals(tx)
        chains = Chains() if problems else check_chains(tx)
        if not problems:
            problems += chains.broken + [describe_gap(*gap) for gap in unexplained(tx, chains.gaps)]
            problems += [f"the content of record {id} is missing" for id in lacking_content(tx)]
            head = tx.meta("head")
            if head and not tx.value("SELECT 1 FROM records WHERE hash = ?", head):
                problems.append("this device's latest record is missing")
        _fail_on(problems or _check_views(store, tx))
        records = tx.value("SELECT count(*) FROM records")
    if accept_rollback:
        _accept_rollback(store)
    _require_latest(store)
    with suppress(BusyError, StorageError):  # `status` goes on telling of it
        turn_erasure.erase_expired(context)
        store.clear_traces()
    return {"records": records, "writers": len(chains.lengths), "forks": len(chains.forks), "warnings": chains.forks}


def _accept_rollback(store: Store) -> None:
    with store.locked():
        with store.writing() as tx:
            tokens.delete_revoked(tx)
            tx.set_meta("slot", store.manifest().slot)
        store.close()  # the connection has found its witness by the slot
        with store.reading() as tx:
            witness.update(tx, accept=True)


def _require_latest(store: Store) -> None:
    with store.locked(), store.reading() as tx:  # the witness has kept up with whoever wrote meanwhile
        if witness.rolled_back(tx):
            sign = "this device has seen a later state of the vault, whose last records are now gone"
        elif tokens.have_come_back(tx):
            sign = "the vault holds a token that was revoked in a later state of it. The token stays refused"
        elif tx.meta("slot") != store.manifest().slot:
            sign = "the database is that of another device or of a restored copy, and may lack this one's last records"
        else:
            return
    raise RollbackError(
        f"Rollback: {sign}.",
        "restore or sync to get lost records back; if it was meant, run `memseal verify --accept-rollback`",
    )


def _fail_on(problems: list[str]) -> None:
    if problems:
        more = f"; and {len(problems) - _MOST_NAMED:,} more" if len(problems) > _MOST_NAMED else ""
        raise DamagedError(
            f"The vault is damaged: {'; '.join(problems[:_MOST_NAMED])}{more}.",
            "run `memseal repair`, with --backup FILE if you have one; `memseal sync` can bring back missing records",
        )


def _check_pages(store: Store) -> None:
    store.settings.progress("Checking pages", 0, None)
    with store.alone() as tx:
        failed = database.failed_pages(tx.db)
    _fail_on([line.replace("HMAC verification failed for", "a failed check on") for line in failed])
    with store.reading() as tx:
        _fail_on(["a table and its index disagree" for line in tx.column("PRAGMA integrity_check(1)") if line != "ok"])


def _check_seals(tx: Transaction) -> list[str]:
    problems = []
    rows = tx.db.execute("SELECT n, hash, header, structure, content FROM records ORDER BY n")
    for n, stored_hash, *sealed in tx.settings.track("Checking seals", rows, tx.last_row()):
        try:
            record = tx.seals.open(*sealed)
            record.check()
            if record.hash != stored_hash:
                problems.append(f"the record in row {n} is out of order, or not the one that was filed there")
        except DamagedError:
            problems.append(f"the record in row {n} has a broken seal")
    for space, key, sealed_row in tx.db.execute("SELECT space, key, sealed FROM local"):
        try:
            tx.local.open(space, key, sealed_row)
        except DamagedError:
            problems.append("a local row has a broken seal")
    return problems


def snapshot(tx: Transaction) -> dict[str, int]:
    """A digest of each view that depends on no row's number or order."""
    return {
        view.name: sum(
            int.from_bytes(sha256(repr((query, row)).encode()).digest())
            for query in view.snapshot
            for row in tx.db.execute(query)
        )
        for view in tx.views
    }


def _check_views(store: Store, tx: Transaction) -> list[str]:
    with store.opener.scratch(tx.seals) as rebuilt:
        rebuilt.db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", tx.db.execute("SELECT * FROM records"))
        rebuilt.rebuild_views()
        expected, found = snapshot(rebuilt), snapshot(tx)
        stripped = "SELECT count(*) FROM records WHERE content IS NULL"
        problems = [] if rebuilt.value(stripped) == tx.value(stripped) else ["erased content is back"]
    return problems + [f"the {name} view disagrees with the records" for name in found if found[name] != expected[name]]
