"""What the writers' chains show to be missing, and the records by which a repair has accounted for a loss."""

from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import pairwise

from vault.ledger.records import NO_PREVIOUS, Header
from vault.store.transaction import Transaction, View

LOSS = "loss"
Gap = tuple[str, int, int]  # a writer, and the first and last sequence number that it lacks


@dataclass
class Chains:
    """What the headers alone show."""

    gaps: list[Gap] = field(default_factory=list)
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


def unexplained(tx: Transaction, gaps: list[Gap]) -> list[Gap]:
    known = recorded_losses(tx)[0]
    return [
        (writer, first, last)
        for writer, first, last in gaps
        if not any(writer == gap[0] and int(gap[1]) <= first and last <= int(gap[2]) for gap in known)
    ]


def lacking_content(tx: Transaction) -> list[str]:
    """The ids of records whose content is gone though no erase names them and no repair recorded it."""
    known = recorded_losses(tx)[1]
    stripped = (record.entry().id for _, record in tx.records("content IS NULL"))
    return [id for id in stripped if id not in known and not tx.is_erased(id)]


VIEW = View.of_rows("losses", LOSS)
