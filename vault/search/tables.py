"""The search tables: passages, their terms, their vectors, and a log of changes that keeps copies in memory fresh."""

from vault.ledger.records import Entry
from vault.search import passages, terms
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import Transaction

# A passage's id is its record's row and its number. A vector's id is its model's number and its passage's id.
MODEL_SHIFT = 48
LAST_PASSAGE = (1 << NUMBER_BITS) - 1

REBUILT_TABLES = ("passages", "vocabulary", "terms", "changes")  # vectors are dear to make, so they outlast a rebuild
SCHEMA = """
    CREATE TABLE passages (id INTEGER PRIMARY KEY, asks REAL NOT NULL);
    CREATE VIRTUAL TABLE terms USING fts5 (
        text, content = '', contentless_delete = 1, detail = none, tokenize = 'porter ascii');
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab (terms, row);
    CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS sketches (id INTEGER PRIMARY KEY, bits BLOB NOT NULL);
    CREATE TABLE changes (sequence INTEGER PRIMARY KEY, n INTEGER NOT NULL);
    CREATE TRIGGER pruned AFTER INSERT ON changes WHEN new.sequence % 1024 = 0
        BEGIN DELETE FROM changes WHERE sequence < new.sequence - 8192; END;
    """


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


def keep_vectors_of(tx: Transaction, *numbers: int) -> None:
    kept = ", ".join(map(str, numbers))
    for table in ("vectors", "sketches"):
        tx.db.execute(f"DELETE FROM {table} WHERE id >> {MODEL_SHIFT} NOT IN ({kept})")


def add(tx: Transaction, n: int, text: str, keywords: str) -> None:
    """Make the text of the record in row `n` searchable. `keywords` count as words of its first passage."""
    for number, passage in enumerate(passages.split(text)):
        id, found = n << NUMBER_BITS | number, terms.of_text(passage)
        tx.db.execute("INSERT INTO passages VALUES (?, ?)", (id, terms.question_share(passage)))
        if number == 0:
            found += terms.of_text(keywords)
        tx.db.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (id, " ".join(dict.fromkeys(found))))


def _first_ids_of_models(tx: Transaction) -> list[int]:
    models, start = [], 0
    while (first := tx.value("SELECT min(id) FROM sketches WHERE id >= ?", start)) is not None:
        base, last = model_range(first >> MODEL_SHIFT)
        models.append(base)
        start = last + 1
    return models


def copy_vectors(tx: Transaction, source: int, target: int) -> None:
    """From one row to another that has the same text."""
    for base in _first_ids_of_models(tx):
        first = base + (source << NUMBER_BITS)
        for table, column in (("vectors", "vector"), ("sketches", "bits")):
            copies = f"SELECT id + ?, {column} FROM {table} WHERE id BETWEEN ? AND ?"
            parameters = ((target - source) << NUMBER_BITS, first, first + LAST_PASSAGE)
            tx.db.execute(f"INSERT OR REPLACE INTO {table} {copies}", parameters)


def remove(tx: Transaction, erased: list[Entry]) -> None:
    models = _first_ids_of_models(tx)
    for entry in erased:
        first = entry.n << NUMBER_BITS
        for id in tx.column("DELETE FROM passages WHERE id BETWEEN ? AND ? RETURNING id", first, first + LAST_PASSAGE):
            tx.db.execute("DELETE FROM terms WHERE rowid = ?", (id,))
            for table in ("vectors", "sketches"):
                tx.db.executemany(f"DELETE FROM {table} WHERE id = ?", [(base + id,) for base in models])


def clear_traces(tx: Transaction) -> None:
    """FTS5 only marks a row as deleted. Merging writes the index anew, its `_idx` table too, without such rows."""
    tx.db.execute("INSERT INTO terms (terms) VALUES ('optimize')")
