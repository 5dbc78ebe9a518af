"""The ids of turns and conversations, which are keyed hashes of what their sources call them.

So every import and every device gives a turn the same id, by which it is known again, also once it is erased. The key
is first derived from the master key, which all devices share, and is then kept in a record, which outlasts a rotation.
"""

import hmac
import json
import uuid
from typing import NamedTuple

from vault.context import Context
from vault.ledger.records import Entry
from vault.store.transaction import Transaction, View

TYPE = "turn-key"
VIEW = View.of_rows("turn_keys", TYPE)


def records(tx: Transaction) -> list[Entry]:
    entries = tx.entries(tx.column("SELECT n FROM turn_keys"))
    return sorted((entry for entry in entries if not entry.stripped), key=lambda entry: entry.stamp)


class Ids(NamedTuple):
    """There are several keys once another vault's export is imported, or after a rotation with devices apart."""

    keys: list[bytes]  # the oldest first

    @classmethod
    def of(cls, tx: Transaction) -> "Ids":
        return cls(_recorded_keys(tx) or [tx.seals.key.subkey("turns")])

    def record(self, tx: Transaction, context: Context) -> None:
        if self.keys[0] not in _recorded_keys(tx):
            context.append(tx, TYPE, {"key": self.keys[0].hex()})

    def of_turn(self, tx: Transaction, host: str, key: str) -> str:
        return self._known_or_new(tx, "turn", host, key)

    def of_conversation(self, tx: Transaction, host: str, name: str) -> str:
        return self._known_or_new(tx, "conversation", host, name)

    def _known_or_new(self, tx: Transaction, *source: str) -> str:
        digests = (hmac.digest(key, json.dumps(source).encode(), "sha256") for key in self.keys)
        ids = [str(uuid.UUID(bytes=digest[:16], version=4)) for digest in digests]
        return next(filter(tx.is_mentioned, ids), ids[0]) if len(ids) > 1 else ids[0]


def _recorded_keys(tx: Transaction) -> list[bytes]:
    return list(dict.fromkeys(bytes.fromhex(entry.fields["key"]) for entry in records(tx)))
