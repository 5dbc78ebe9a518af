"""The devices that write to a vault. Each names its chain in a record when it first syncs."""

import platform

from vault import policy
from vault.base import times
from vault.context import Context
from vault.memories import writing
from vault.store.transaction import Transaction, View
from vault.types import Report

TYPE = "device"
_WRITER = "substr(header, 3, 16)"


def _own_writer(tx: Transaction) -> bytes | None:
    writer: bytes | None = tx.value(f"SELECT {_WRITER} FROM records WHERE hash = ?", tx.meta("head"))
    return writer


def _announcements(tx: Transaction) -> dict[bytes, int]:
    return dict(tx.db.execute(f"SELECT {_WRITER}, n FROM devices CROSS JOIN records USING (n)").fetchall())


def is_announced(tx: Transaction) -> bool:
    return _own_writer(tx) in _announcements(tx)


def announce(tx: Transaction, context: Context) -> None:
    if not is_announced(tx):
        writing.append(tx, context, TYPE, {"name": policy.masker(tx)(platform.node()) or "unnamed"})


def devices(context: Context) -> Report:
    """Every device whose records are here, with how many and the time of its latest."""
    with context.store.reading() as tx:
        own, names = _own_writer(tx), {writer: tx.entry(n).fields["name"] for writer, n in _announcements(tx).items()}
        query = f"SELECT {_WRITER}, count(*), n, max(substr(header, 19, 8)) FROM records GROUP BY 1"
        found = [
            {
                "id": writer.hex()[:8],
                "name": names.get(writer, "unnamed"),
                "this": writer == own,
                "records": count,
                "last_write": times.iso((latest := tx.entry(n)).fields.get("at") or latest.time >> 16),
            }
            for writer, count, n, _ in tx.db.execute(query).fetchall()
        ]
    return {"devices": sorted(found, key=lambda device: device["last_write"], reverse=True)}


VIEW = View.of_rows("devices", TYPE)
