"""Checking pages, seals, chains, views and the witness, and naming what is wrong."""

from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import pairwise

from vault.context import Context
from vault.errors import DamagedError, RollbackError
from vault.ledger.records import NO_PREVIOUS, Header
from vault.store import database, witness
from vault.store.store import Store
from vault.store.transaction import Transaction, View
from vault.types import Report

LOSS = "loss"
_MOST_NAMED = 8


@dataclass
class Chains:
    """What the headers alone show. A gap is a writer with the first and last sequence number that it lacks."""

    gaps: list[tuple[str, int, int]] = field(default_factory=list)
    forks: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    lengths: dict[str, int] = field(default_factory=dict)


def check_chains(tx: Transaction) -> Chains:
    links: dict[str, dict[int, list[tuple[bytes, bytes]]]] = defaultdict(dict)
    for (raw,) in tx.db.execute("SELECT header FROM records"):
        header = Header.unpack(raw)
        links[header.writer.hex()].setdefault(header.sequence, []).append((sha256(raw).digest(), header.previous))
    chains = Chains()
    for writer, chain in links.items():
        chains.lengths[writer] = max(chain)
        chain[0] = [(NO_PREVIOUS, b"")]
        if forked := [sequence for sequence, records in chain.items() if len(records) > 1]:
            chains.forks.append(f"Writer {writer[:8]} forks at record {min(forked)}; both branches are kept.")
        for before, sequence in pairwise(sorted(chain)):
            if sequence > before + 1:
                chains.gaps.append((writer, before + 1, sequence - 1))
            elif not forked and chain[sequence][0][1] != chain[before][0][0]:
                chains.broken.append(f"record {sequence} of writer {writer[:8]} is out of order")
    return chains


def describe_gap(writer: str, first: int, last: int) -> str:
    return f"record {first}{f' to {last}' if last > first else ''} of writer {writer[:8]} is missing"


def recorded_losses(tx: Transaction) -> tuple[list[list[str | int]], set[str]]:
    entries = tx.entries(tx.column("SELECT n FROM losses"))
    gaps = [gap for entry in entries for gap in entry.fields["gaps"]]
    return gaps, {id for entry in entries for id in entry.fields["contents"]}


def unexplained_gaps(tx: Transaction, chains: Chains) -> list[tuple[str, int, int]]:
    known = recorded_losses(tx)[0]
    return [
        (writer, first, last)
        for writer, first, last in chains.gaps
        if not any(writer == gap[0] and int(gap[1]) <= first and last <= int(gap[2]) for gap in known)
    ]


def lacking_content(tx: Transaction) -> list[str]:
    """The ids of records whose content is gone though no erase names them and no repair recorded it."""
    known = recorded_losses(tx)[1]
    stripped = (record.entry().id for _, record in tx.records("content IS NULL"))
    return [id for id in stripped if id not in known and not tx.is_erased(id)]


def verify(context: Context, *, accept_rollback: bool = False) -> Report:
    """Returns only if the vault is whole. `accept_rollback` says that going back to an older state was meant."""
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
            problems += chains.broken + [describe_gap(*gap) for gap in unexplained_gaps(tx, chains)]
            problems += [f"the content of record {id} is missing" for id in lacking_content(tx)]
            head = tx.meta("head")
            if head and not tx.value("SELECT 1 FROM records WHERE hash = ?", head):
                problems.append("this device's latest record is missing")
        _fail_on(problems or _check_views(store, tx))
        records = tx.value("SELECT count(*) FROM records")
    with store.locked(), store.reading() as tx:  # the witness has kept up with whoever wrote meanwhile
        if accept_rollback:
            witness.update(tx, accept=True)
        if witness.rolled_back(tx):
            raise RollbackError(
                "Rollback: this device has seen a later state of the vault, whose last records are now gone.",
                "restore or sync to get them back; if it was meant, run `memseal verify --accept-rollback`",
            )
    return {"records": records, "writers": len(chains.lengths), "forks": len(chains.forks), "warnings": chains.forks}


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
    with store.opener.blank(None, tx.seals) as rebuilt:
        rebuilt.db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", tx.db.execute("SELECT * FROM records"))
        rebuilt.rebuild_views()
        expected, found = snapshot(rebuilt), snapshot(tx)
        stripped = "SELECT count(*) FROM records WHERE content IS NULL"
        problems = [] if rebuilt.value(stripped) == tx.value(stripped) else ["erased content is back"]
    return problems + [f"the {name} view disagrees with the records" for name in found if found[name] != expected[name]]


VIEW = View.of_rows("losses", LOSS)
