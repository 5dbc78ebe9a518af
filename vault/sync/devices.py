"""The devices that write to a vault. Each names its chain in a record when it first syncs."""

import platform
from collections import Counter

from vault import policy
from vault.base import times
from vault.context import Context
from vault.store.transaction import Transaction, View
from vault.types import Device, Devices

TYPE = "device"


def _own_writer(tx: Transaction) -> bytes | None:
    head = tx.head()
    return head.writer if head else None


def _announcements(tx: Transaction) -> dict[bytes, int]:
    return {header.writer: n for n, header in tx.headers("n IN (SELECT n FROM devices)")}


def is_announced(tx: Transaction) -> bool:
    return _own_writer(tx) in _announcements(tx)


def announce(tx: Transaction, context: Context) -> None:
    if not is_announced(tx):
        context.append(tx, TYPE, {"name": policy.masker(tx)(platform.node()) or "unnamed"})


def devices(context: Context) -> Devices:
    with context.store.reading() as tx:
        own, names = _own_writer(tx), {writer: tx.entry(n).fields["name"] for writer, n in _announcements(tx).items()}
        counts: Counter[bytes] = Counter()
        latest: dict[bytes, tuple[int, int]] = {}  # each writer's highest sequence number, and the row that has it
        for n, header in tx.headers():
            counts[header.writer] += 1
            latest[header.writer] = max(latest.get(header.writer, (0, 0)), (header.sequence, n))
        found: list[Device] = []
        for writer, (_, n) in sorted(latest.items()):
            entry = tx.entry(n)
            found.append(
                {
                    "id": writer.hex()[:8],
                    "name": names.get(writer, "unnamed"),
                    "this": writer == own,
                    "records": counts[writer],
                    "last_write": times.iso(entry.fields.get("at") or entry.time >> 16),
                }
            )
    return {"devices": sorted(found, key=lambda device: device["last_write"], reverse=True)}


VIEW = View.of_rows("devices", TYPE)
