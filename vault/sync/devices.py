"""The devices that write to a vault. Each names its chain in a record when it first syncs.

After a rotation it writes another, which adds the ids of the former keys. So a device that links later, or is restored
from a backup, knows them too.
"""

import platform
import re
from collections import Counter

from vault import policy
from vault.base import times
from vault.base.vocabulary import UNNAMED
from vault.context import Context
from vault.store.transaction import Transaction, View
from vault.sync.state import Setup
from vault.types import Device, Devices

TYPE = "device"


def _own_writer(tx: Transaction) -> bytes | None:
    head = tx.head()
    return head.writer if head else None


def _announcements(tx: Transaction) -> dict[bytes, int]:
    return {header.writer: n for n, header in tx.headers("n IN (SELECT n FROM devices)")}


def _recorded_former_keys(tx: Transaction, key_ids: set[str]) -> set[str]:
    """Only what came before `key_ids`: a merged backup can bring the records of another vault, or of a later key."""
    recorded = [entry.fields for entry in tx.entries(tx.column("SELECT n FROM devices"))]
    found: set[str] = set()
    while more := {old for each in recorded if each.get("key") in key_ids | found for old in each["former"]} - found:
        found |= more
    return found


def former_keys(tx: Transaction, context: Context) -> set[str]:
    """The ids of the keys that this device, or any whose records it has, gave up on the way to the current one."""
    setup, current = Setup.load(tx), {tx.seals.key.id}
    own = {*context.store.keeper.former_keys(context.store.manifest()), *(setup.keys if setup else ())}
    known = (own | _recorded_former_keys(tx, own | current)) - current
    # They become paths in the replica.
    return {key_id for key_id in known if re.fullmatch("[0-9a-f]{16}", str(key_id))}


def is_announced(tx: Transaction, context: Context) -> bool:
    has_a_name = _own_writer(tx) in _announcements(tx)
    return has_a_name and former_keys(tx, context) <= _recorded_former_keys(tx, {tx.seals.key.id})


def announce(tx: Transaction, context: Context) -> None:
    if not is_announced(tx, context):
        _append(tx, context, tx.seals.key.id, former_keys(tx, context))


def announce_next_key(context: Context, key_id: str) -> None:
    """Just before a rotation, so that no backup has the new key and not the old one's id.

    If the rotation is abandoned, no device ever has that key, and the record means nothing.
    """
    with context.store.writing(create=False) as tx:
        if _announcements(tx):
            _append(tx, context, key_id, {tx.seals.key.id, *former_keys(tx, context)})


def _append(tx: Transaction, context: Context, key_id: str, former: set[str]) -> None:
    ancestry = {"key": key_id, "former": sorted(former)} if former else {}
    context.append(tx, TYPE, {"name": policy.masker(tx)(platform.node()) or UNNAMED, **ancestry})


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
                    "name": names.get(writer, UNNAMED),
                    "this": writer == own,
                    "records": counts[writer],
                    "last_write": times.iso(entry.fields.get("at") or entry.time >> 16),
                }
            )
    return {"devices": sorted(found, key=lambda device: device["last_write"], reverse=True)}


VIEW = View.of_rows("devices", TYPE)
