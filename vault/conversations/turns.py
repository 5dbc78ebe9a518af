"""Turns as records, and the table of them.

A turn may have several records: two devices have read it, or it has grown since it was first read. The table shows one.
"""

import json
from typing import Any, NamedTuple

from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.conversations import turn_indexing
from vault.ledger.records import Entry, Fields
from vault.store.transaction import IN_LIST, Transaction, View

TYPE = "turn"
OF_TURN, OF_CONVERSATION = "turn", "conversation"  # the roles of its references


class TurnRow(NamedTuple):
    n: int  # that of the record which is shown
    id: str
    conversation: str
    project: str  # as it was written, before any renaming
    work_tree: str
    host: str
    created: int
    position: int  # orders the turns of one conversation that have the same time
    sensitivity: int
    size: int  # the characters of its reply, before any were left out
    is_final: bool  # words were erased from it, so that its source must never replace it


_COLUMNS = ", ".join(TurnRow._fields)


class Where(NamedTuple):
    """A condition on the `turns` table."""

    sql: str
    parameters: tuple[Any, ...] = ()

    def also(self, sql: str, *parameters: Any) -> "Where":
        return Where(f"{self.sql} AND {sql}", (*self.parameters, *parameters))

    def among(self, column: str, values: list[Any]) -> "Where":
        return self.also(f"{column} {IN_LIST}", json.dumps(values))

    def rows(self, tx: Transaction, rest: str = "", *parameters: Any) -> list[TurnRow]:
        query = f"SELECT {_COLUMNS} FROM turns WHERE {self.sql} {rest}"
        return [TurnRow(*row) for row in tx.db.execute(query, (*self.parameters, *parameters))]

    def first(self, tx: Transaction, order: str = "") -> TurnRow | None:
        return next(iter(self.rows(tx, f"{order} LIMIT 1")), None)

    def total(self, tx: Transaction) -> int:
        return int(tx.value(f"SELECT count(*) FROM turns WHERE {self.sql}", *self.parameters))


EVERY_TURN = Where("1")
OLDEST_FIRST, NEWEST_FIRST = "ORDER BY created, position, id", "ORDER BY created DESC, position DESC, id DESC"


def with_id(tx: Transaction, id: str) -> TurnRow | None:
    row = tx.db.execute(f"SELECT {_COLUMNS} FROM turns WHERE id = ?", (id,)).fetchone()
    return TurnRow(*row) if row else None


def id_of(record: Entry) -> str:
    return record.refs[OF_TURN][0]


def records_of(tx: Transaction, id: str) -> list[Entry]:
    return [entry for entry in tx.mentioning(id) if entry.type == TYPE]


def rows_with_other_records(tx: Transaction) -> list[int]:
    return tx.column("SELECT DISTINCT turns.n FROM turns JOIN mentions USING (id) WHERE mentions.n != turns.n")


def next_position(tx: Transaction, conversation: str) -> int:
    return int(tx.value("SELECT coalesce(max(position), -1) + 1 FROM turns WHERE conversation = ?", conversation))


def write(tx: Transaction, context: Context, id: str, conversation: str, fields: Fields) -> None:
    context.append(tx, TYPE, fields, {OF_TURN: [id], OF_CONVERSATION: [conversation]})


def _apply(tx: Transaction, entry: Entry) -> None:
    before = with_id(tx, id_of(entry))
    _show_one_of(tx, before, records_of(tx, before.id) if before else [entry])


def _show_one_of(tx: Transaction, before: TurnRow | None, records: list[Entry]) -> None:
    best = max(records, key=lambda each: ("final" in each.fields, each.fields["size"], each.stamp), default=None)
    after = best and _row(best, max(SENSITIVITIES.index(each.fields["sensitivity"]) for each in records))
    if before == after:
        return
    if before:
        tx.db.execute("DELETE FROM turns WHERE n = ?", (before.n,))
    if after:
        tx.db.execute(f"INSERT INTO turns VALUES ({', '.join('?' * len(after))})", after)
    turn_indexing.replace(tx, before.n if before else None, best)


def _row(entry: Entry, sensitivity: int) -> TurnRow:
    fields = entry.fields
    return TurnRow(
        n=entry.n,
        id=id_of(entry),
        conversation=entry.refs[OF_CONVERSATION][0],
        project=fields["project"],
        work_tree=fields.get("work_tree", ""),
        host=fields["host"],
        created=fields["created"],
        position=fields["position"],
        sensitivity=sensitivity,
        size=fields["size"],
        is_final="final" in fields,
    )


def _retract(tx: Transaction, stripped: list[Entry]) -> None:
    for id in {id_of(entry) for entry in stripped if entry.type == TYPE}:
        _show_one_of(tx, with_id(tx, id), records_of(tx, id))


VIEW = View(
    name="turns",
    version=2,
    tables=("turns",),
    schema="""
        CREATE TABLE turns (
            n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, conversation TEXT NOT NULL, project TEXT NOT NULL,
            work_tree TEXT NOT NULL, host TEXT NOT NULL, created INTEGER NOT NULL, position INTEGER NOT NULL,
            sensitivity INTEGER NOT NULL, size INTEGER NOT NULL, is_final INTEGER NOT NULL);
        CREATE INDEX turns_of_conversation ON turns (conversation, created, position);
        CREATE INDEX turns_of_project ON turns (project, work_tree, created);
        CREATE INDEX turns_by_time ON turns (created);
        """,
    types=(TYPE,),
    apply=_apply,
    retract=_retract,
    snapshot=(f"SELECT {', '.join(TurnRow._fields[1:])} FROM turns",),
)
