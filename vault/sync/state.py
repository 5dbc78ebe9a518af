"""What this device remembers of its replica: where it is, and which records each object there holds.

A set of rows is an integer with one bit for each, so that comparing a whole vault with its replica is a few operations.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from vault.base import times
from vault.store.transaction import Transaction
from vault.sync.replica import Replica
from vault.types import SyncStatus

SPACES = SETTINGS, _OBJECTS = "sync", "object"


def as_bits(rows: Iterable[int]) -> int:
    rows = list(rows)
    bits = bytearray(max(rows, default=0) // 8 + 1)
    for row in rows:
        bits[row // 8] |= 1 << row % 8
    return int.from_bytes(bits, "little")


def as_rows(bits: int) -> Iterator[int]:
    return (row for row, bit in enumerate(reversed(f"{bits:b}")) if bit == "1")


@dataclass
class Setup:
    url: str
    credentials: dict[str, str] = field(repr=False)
    keys: list[str]  # the ids of the keys under which this device has used the replica, the last being the latest
    sent: int = 0  # the last row that is known to have been there
    last_success: int | None = None
    last_error: str | None = None
    gaps: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, tx: Transaction) -> "Setup | None":
        stored = tx.local.get(SETTINGS, "setup")
        return cls(**stored) if stored else None

    def save(self, tx: Transaction) -> None:
        tx.local.put(SETTINGS, "setup", vars(self))
        tx.local.put(SETTINGS, f"keys {self.url}", {"keys": self.keys})

    def remove(self, tx: Transaction) -> None:
        tx.destroy_local(SETTINGS, "setup")  # it holds the bucket's credentials

    @property
    def replica(self) -> Replica:
        return Replica(self.url, self.credentials)


@dataclass
class Held:
    """One object in the replica."""

    size: int
    version: str
    rows: int = 0
    with_content: int = 0
    problem: str | None = None
    replace: bool = False  # it is ours but not as it should be, so it goes once its records are up again


def keys_used_at(tx: Transaction, url: str) -> list[str]:
    """Outlasts `sync --stop`, so that a rotation made meanwhile still retires the old key there."""
    return list((tx.local.get(SETTINGS, f"keys {url}") or {"keys": []})["keys"])


def era(tx: Transaction, setup: Setup) -> str:
    """What is known of objects holds for one numbering of rows, one key and one replica."""
    return f"{tx.meta('file')} {tx.seals.key.id} {setup.url} {setup.credentials.get('endpoint')}"


def load_objects(tx: Transaction, era: str) -> tuple[dict[str, Held], list[str]]:
    """The objects of this era, and the names of those remembered from another."""
    held, stale = {}, []
    for name, stored in tx.local.items(_OBJECTS):
        if stored.pop("era") != era:
            stale.append(name)
            continue
        shift = stored.pop("shift")
        held[name] = Held(**stored | {part: int(stored[part], 16) << shift for part in ("rows", "with_content")})
    return held, stale


def save_object(tx: Transaction, era: str, name: str, held: Held | None) -> None:
    if held is None:
        tx.local.delete(_OBJECTS, name)
        return
    shift = max((held.rows & -held.rows).bit_length() - 1, 0)
    bits: dict[str, Any] = {part: f"{getattr(held, part) >> shift:x}" for part in ("rows", "with_content")}
    tx.local.put(_OBJECTS, name, vars(held) | bits | {"shift": shift, "era": era})


def broken_since(tx: Transaction) -> dict[str, int]:
    """When this device first saw each broken object as it is now."""
    return tx.local.get(SETTINGS, "broken") or {}


def save_broken_since(tx: Transaction, since: dict[str, int]) -> None:
    tx.local.put(SETTINGS, "broken", since)


def covered(objects: Iterable[Held]) -> int:
    rows = 0
    for held in objects:
        rows |= held.rows
    return rows


def all_rows(tx: Transaction) -> int:
    last = tx.last_row()
    if tx.value("SELECT count(*) FROM records") == last:
        return (1 << last + 1) - 2
    return as_bits(tx.column("SELECT n FROM records"))  # a repair has left holes


def _waiting_rows(tx: Transaction, setup: Setup) -> int:
    """Those that are not in the replica yet."""
    return all_rows(tx) & ~covered(load_objects(tx, era(tx, setup))[0].values())


def summary(tx: Transaction, count: Callable[[int], int] = int.bit_count) -> SyncStatus | None:
    """`count` is given the set of rows that wait."""
    setup = Setup.load(tx)
    if setup is None:
        return None
    last_success = times.iso(setup.last_success) if setup.last_success else None
    return {
        "url": setup.url,
        "waiting": count(_waiting_rows(tx, setup)),
        "last_success": last_success,
        "last_error": setup.last_error,
    }
