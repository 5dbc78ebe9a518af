"""Rows of the `memories` table, and conditions on them."""

import json
import uuid
from typing import Any, NamedTuple

from vault.memories import fold
from vault.store.transaction import IN_LIST, Transaction


class Row(NamedTuple):
    n: int
    id: str
    fingerprint: bytes | None
    project: str
    kind: str
    sensitivity: int
    created: int
    parent: str | None
    tokens: int
    state: str
    twin_of: str | None  # for a duplicate, the id of the memory with the same text that is shown in its place
    times_stored: int
    weight: float
    touched: int
    expires: int


_COLUMNS = ", ".join(Row._fields).replace("times_stored", "count")


class Clause(NamedTuple):
    """A condition on the `memories` table."""

    sql: str
    parameters: tuple[Any, ...] = ()

    def also(self, sql: str, *parameters: Any) -> "Clause":
        return Clause(f"{self.sql} AND {sql}", (*self.parameters, *parameters))

    def active(self, now: int | None = None) -> "Clause":
        current = self.also(f"state = 'active' AND kind != '{fold.HANDOFF}'")
        return current if now is None else current.also("expires > ?", now)

    def rows(self, tx: Transaction, rest: str = "", *parameters: Any, by_row: bool = False) -> list[Row]:
        """`by_row` is for a condition that lists rows. Left to itself, the planner would walk a project's index."""
        query = f"SELECT {_COLUMNS} FROM memories {'NOT INDEXED' if by_row else ''} WHERE {self.sql} {rest}"
        return [Row(*row) for row in tx.db.execute(query, (*self.parameters, *parameters))]

    def among(self, tx: Transaction, rows: list[int]) -> list[Row]:
        return self.also(f"n {IN_LIST}", json.dumps(rows)).rows(tx, by_row=True)

    def total(self, tx: Transaction) -> int:
        return int(tx.value(f"SELECT count(*) FROM memories WHERE {self.sql}", *self.parameters))


EVERYTHING = Clause("1")


def with_twins(tx: Transaction, row: Row) -> list[str]:
    return [row.id, *tx.column("SELECT id FROM memories WHERE twin_of = ? ORDER BY stamp", row.id)]


def derived_id(seed: str) -> str:
    """The same on each device, so that two which erase at once write what counts as one record."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, seed))
