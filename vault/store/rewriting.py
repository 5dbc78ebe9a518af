"""Moving one table to fresh pages, a few rows at a time, while others go on reading and writing it.

Its rows are copied in order to a second table, which triggers keep up to date. Then the two exchange their pages, and
the second is emptied. `secure_delete` overwrites each page that it frees, so none of the table's former pages is left.
All state is in the database, so any process can do the next step.
"""

from math import inf
from typing import NamedTuple

from vault.store.trace_notes import COPY
from vault.store.transaction import Transaction

_ROWS_AT_ONCE = 400
_TRIGGERS = ("INSERT", "UPDATE", "DELETE")


class _Tree(NamedTuple):
    """A table or one of its indexes."""

    name: str
    sql: str | None  # None for the index behind a constraint
    name_of_copy: str


def has_copy(tx: Transaction) -> bool:
    return tx.value("SELECT 1 FROM sqlite_schema WHERE name = ?", COPY) is not None


def under_way(tx: Transaction) -> str | None:
    """The table that is being copied. A rebuild of its view ends that, by dropping the triggers along with it."""
    table: str | None = tx.value("SELECT tbl_name FROM sqlite_schema WHERE name = ?", f"{COPY}_INSERT")
    return table


def begin(tx: Transaction, table: str, *, at_once: bool = False) -> None:
    """A table whose rows have no number is always done at once. None of those is large."""
    _make_copy(tx, table)
    if at_once or not (key := _number_column(tx, table)):
        tx.db.execute(f"INSERT INTO {COPY} SELECT * FROM {table}")
        _exchange(tx, table)
        return
    # The copy is always the table up to the copy's last row.
    remove_old = f"DELETE FROM {COPY} WHERE {key} = old.{key};"
    add_new = (
        f"INSERT OR REPLACE INTO {COPY} SELECT * FROM {table} "
        f"WHERE {key} = new.{key} AND new.{key} <= (SELECT max({key}) FROM {COPY});"
    )
    for event, body in zip(_TRIGGERS, (add_new, remove_old + add_new, remove_old), strict=True):
        tx.db.execute(f"CREATE TRIGGER {COPY}_{event} AFTER {event} ON {table} BEGIN {body} END")


def go_on(tx: Transaction, table: str) -> bool:
    """Copy some rows of the table that is under way. Returns whether they were the last, so that it is done."""
    last = tx.value(f"SELECT max(rowid) FROM {COPY}")
    query = f"INSERT INTO {COPY} SELECT * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
    if tx.db.execute(query, (-inf if last is None else last,)).rowcount == _ROWS_AT_ONCE:
        return False
    abandon(tx)
    _exchange(tx, table)
    return True


def abandon(tx: Transaction) -> None:
    for event in _TRIGGERS:
        tx.db.execute(f"DROP TRIGGER IF EXISTS {COPY}_{event}")


def discard_some(tx: Transaction) -> None:
    """Of a copy that is not under way. After its last rows it is gone."""
    if _number_column(tx, COPY):
        bound = tx.value(f"SELECT rowid FROM {COPY} ORDER BY rowid DESC LIMIT 1 OFFSET {_ROWS_AT_ONCE}")
        if tx.db.execute(f"DELETE FROM {COPY} WHERE rowid > ?", (bound,)).rowcount:
            return
    discard(tx)


def discard(tx: Transaction) -> None:
    abandon(tx)
    tx.db.execute(f"DROP TABLE IF EXISTS {COPY}")


def _number_column(tx: Transaction, table: str) -> str | None:
    """Its INTEGER PRIMARY KEY. Any other kind of key has an index."""
    is_indexed = tx.value("SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'", table)
    return None if is_indexed else tx.value("SELECT name FROM pragma_table_info(?) WHERE pk", table)


def _trees(tx: Transaction, table: str) -> list[_Tree]:
    """The table first."""
    query = "SELECT name, sql FROM sqlite_schema WHERE tbl_name = ? AND type != 'trigger' ORDER BY type DESC, rowid"
    (_, of_table), *indexes = tx.db.execute(query, (table,)).fetchall()
    return [
        _Tree(table, of_table, COPY),
        *(
            _Tree(name, sql, f"{COPY}_{name}" if sql else f"sqlite_autoindex_{COPY}_{name.rpartition('_')[2]}")
            for name, sql in indexes
        ),
    ]


def _make_copy(tx: Transaction, table: str) -> None:
    for name, sql, name_of_copy in _trees(tx, table):
        if sql:
            index = "UNIQUE INDEX" if sql.startswith("CREATE UNIQUE") else "INDEX"
            what = f"TABLE {COPY}" if name == table else f"{index} {name_of_copy} ON {COPY}"
            tx.db.execute(f"CREATE {what} {sql[sql.index('(') :]}")


def _exchange(tx: Transaction, table: str) -> None:
    """Their root pages change places, since SQL cannot rename an index, and a renamed table keeps its triggers."""
    roots = dict(tx.db.execute("SELECT name, rootpage FROM sqlite_schema").fetchall())
    pairs = [(tree.name, tree.name_of_copy) for tree in _trees(tx, table)]
    exchanged = [(roots[other], one) for pair in pairs for one, other in (pair, pair[::-1])]
    tx.db.execute("PRAGMA writable_schema = ON")
    try:
        tx.db.executemany("UPDATE sqlite_schema SET rootpage = ? WHERE name = ?", exchanged)
        tx.db.execute(f"PRAGMA schema_version = {tx.value('PRAGMA schema_version') + 1}")  # others read it anew
    finally:
        tx.db.execute("PRAGMA writable_schema = RESET")
