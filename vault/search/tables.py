"""The search tables: passages, their terms, their vectors, and a log of changes that keeps copies in memory fresh.

Each body of texts has its own set of them. The `prefix` of their names says which set is meant.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from vault.ledger.records import Entry
from vault.search import passages, terms
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import Transaction

# A passage's id is its record's row and its number. A vector's id is its model's number and its passage's id.
MODEL_SHIFT = 48
LAST_PASSAGE = (1 << NUMBER_BITS) - 1

REBUILT_TABLES = ("passages", "vocabulary", "terms", "changes")  # vectors are dear to make, so they outlast a rebuild


@dataclass(frozen=True)
class Layout:
    """What the copy in memory is to hold of one body of texts."""

    prefix: str
    table: str  # has a row `n` for each text. Its owner logs in `changes` each row that it adds, changes or deletes.
    columns: Mapping[str, tuple[str, str]]  # by name: SQL on `table` and `passages`, and a numpy type
    has_erased: Callable[[Transaction, list[int]], bool]  # given the rows that have changed


class Kept:
    """What stays with a connection from one search to the next."""

    def __init__(self) -> None:
        self.has_extension = False
        self.indexes: dict[str, Any] = {}  # by prefix


def schema(prefix: str, passage_columns: str) -> str:
    return f"""
    CREATE TABLE {prefix}passages (id INTEGER PRIMARY KEY, {passage_columns});
    CREATE VIRTUAL TABLE {prefix}terms USING fts5 (
        text, content = '', contentless_delete = 1, detail = none, tokenize = 'porter ascii');
    CREATE VIRTUAL TABLE {prefix}vocabulary USING fts5vocab ({prefix}terms, row);
    CREATE TABLE IF NOT EXISTS {prefix}vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS {prefix}sketches (id INTEGER PRIMARY KEY, bits BLOB NOT NULL);
    CREATE TABLE {prefix}changes (sequence INTEGER PRIMARY KEY, n INTEGER NOT NULL);
    CREATE TRIGGER {prefix}pruned AFTER INSERT ON {prefix}changes WHEN new.sequence % 1024 = 0
        BEGIN DELETE FROM {prefix}changes WHERE sequence < new.sequence - 8192; END;
    """


SCHEMA = schema("", "asks REAL NOT NULL")

# A query for the rows of the texts that match a parameter such as "one OR other".
ROWS_WITH_A_WORD = f"SELECT rowid >> {NUMBER_BITS} FROM terms WHERE terms MATCH ?"


def model_range(number: int) -> tuple[int, int]:
    return number << MODEL_SHIFT, ((number + 1) << MODEL_SHIFT) - 1


def lacking_vector(number: int) -> str:
    return f"NOT EXISTS (SELECT 1 FROM sketches WHERE sketches.id = passages.id + {number << MODEL_SHIFT})"


def row_has_vector(number: int) -> str:
    """A condition on `n`, the row of a text."""
    return f"EXISTS (SELECT 1 FROM sketches WHERE sketches.id = (n << {NUMBER_BITS}) + {number << MODEL_SHIFT})"


def pending_vectors(tx: Transaction, number: int) -> int:
    return int(tx.value(f"SELECT count(DISTINCT id >> {NUMBER_BITS}) FROM passages WHERE {lacking_vector(number)}"))


def keep_vectors_of(tx: Transaction, *numbers: int, prefix: str = "") -> None:
    others = {first >> MODEL_SHIFT for first in first_ids_of_models(tx, prefix)} - set(numbers)
    for table in ("vectors", "sketches"):
        tx.db.executemany(f"DELETE FROM {prefix}{table} WHERE id BETWEEN ? AND ?", map(model_range, others))


def add(tx: Transaction, n: int, text: str, keywords: str) -> None:
    """Make the text of the record in row `n` searchable. `keywords` count as words of its first passage."""
    for number, passage in enumerate(passages.split(text)):
        id, found = n << NUMBER_BITS | number, terms.of_text(passage)
        tx.db.execute("INSERT INTO passages VALUES (?, ?)", (id, terms.question_share(passage)))
        if number == 0:
            found += terms.of_text(keywords)
        tx.db.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (id, " ".join(dict.fromkeys(found))))


def first_ids_of_models(tx: Transaction, prefix: str = "") -> list[int]:
    models, start = [], 0
    while (first := tx.value(f"SELECT min(id) FROM {prefix}sketches WHERE id >= ?", start)) is not None:
        base, last = model_range(first >> MODEL_SHIFT)
        models.append(base)
        start = last + 1
    return models


def copy_vectors(tx: Transaction, source: int, target: int) -> None:
    """From one row to another that has the same text."""
    copy_passage_vectors(tx, [(source << NUMBER_BITS, target << NUMBER_BITS, LAST_PASSAGE + 1)])


def copy_passage_vectors(tx: Transaction, runs: list[tuple[int, int, int]], prefix: str = "") -> None:
    """Each run is the id of a passage, that of another with the same text, and how many in a row are alike."""
    for base in first_ids_of_models(tx, prefix):
        values = [(target - source, base + source, base + source + count - 1) for source, target, count in runs]
        for table, column in ((f"{prefix}vectors", "vector"), (f"{prefix}sketches", "bits")):
            copies = f"SELECT id + ?, {column} FROM {table} WHERE id BETWEEN ? AND ?"
            tx.db.executemany(f"INSERT OR REPLACE INTO {table} {copies}", values)


def remove(tx: Transaction, erased: list[Entry]) -> None:
    remove_rows(tx, [entry.n for entry in erased])


def remove_rows(tx: Transaction, rows: list[int], prefix: str = "") -> bool:
    """Their passages, terms and vectors. Returns whether there were any vectors."""
    spans = [(n << NUMBER_BITS, (n << NUMBER_BITS) + LAST_PASSAGE) for n in rows]
    for span in spans:
        ids = tx.column(f"DELETE FROM {prefix}passages WHERE id BETWEEN ? AND ? RETURNING id", *span)
        tx.db.executemany(f"DELETE FROM {prefix}terms WHERE rowid = ?", [(id,) for id in ids])
    of_vectors = [(base + first, base + last) for base in first_ids_of_models(tx, prefix) for first, last in spans]
    tx.db.executemany(f"DELETE FROM {prefix}sketches WHERE id BETWEEN ? AND ?", of_vectors)
    return tx.db.executemany(f"DELETE FROM {prefix}vectors WHERE id BETWEEN ? AND ?", of_vectors).rowcount > 0
