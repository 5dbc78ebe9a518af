"""What can be done to an open vault: append, ingest and read records, and keep the views in step with them."""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from vault.base.settings import Settings
from vault.ledger.records import ERASE, NO_PREVIOUS, REDACTED, Entry, Fields, Header, Record, Refs, Seals, damaged
from vault.store.database import Connection, run_script
from vault.store.local import Local
from vault.store.trace_notes import TraceNotes

T = TypeVar("T")


def _nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class View:
    """Tables that a feature derives from records. They must not depend on the order in which records arrive."""

    name: str
    version: int  # raise it to have every vault rebuild its views
    schema: str = ""
    tables: tuple[str, ...] = ()  # dropped before a rebuild
    types: tuple[str, ...] = ()
    apply: Callable[["Transaction", Entry], None] = _nothing
    # Given the entries of those types that arrive without content. Their type, time and references are still known.
    apply_stripped: Callable[["Transaction", Entry], None] = _nothing
    # Given, once they have lost it, the entries of any type whose content was erased or redacted.
    retract: Callable[["Transaction", list[Entry]], None] = _nothing
    rekey: Callable[["Transaction"], None] = _nothing
    # Only an erase of one of its types has these rewritten, where any erase has all other tables rewritten.
    large_tables: tuple[str, ...] = ()
    snapshot: tuple[str, ...] = ()  # queries that give equal rows wherever the records are equal

    @classmethod
    def of_rows(cls, table: str, type: str) -> "View":
        """Only lists the rows of one rare type of record."""

        def note(tx: "Transaction", entry: Entry) -> None:
            tx.db.execute(f"INSERT INTO {table} VALUES (?)", (entry.n,))

        schema = f"CREATE TABLE {table} (n INTEGER PRIMARY KEY)"
        return cls(table, 1, schema, (table,), (type,), note, snapshot=(f"SELECT count(*) FROM {table}",))


_INDEX = View(
    name="ledger",
    version=1,
    tables=("mentions", "erased"),
    schema="""
        CREATE TABLE mentions (id TEXT, n INTEGER, own INTEGER NOT NULL, PRIMARY KEY (id, n)) WITHOUT ROWID;
        CREATE TABLE erased (id TEXT PRIMARY KEY) WITHOUT ROWID;
        """,
    large_tables=("mentions", "erased"),  # ids outlast an erase
    snapshot=("SELECT id, count(*), sum(own) FROM mentions GROUP BY id", "SELECT id FROM erased"),
)
IN_LIST = "IN (SELECT value FROM json_each(?))"


class Transaction:
    def __init__(self, db: Connection, seals: Seals, views: Sequence[View], settings: Settings) -> None:
        self.db, self.views, self.settings = db, (_INDEX, *views), settings
        self.traces = TraceNotes(db)
        self.use(seals)
        self._per_connection: dict[type, Any] = {}
        self.writable = False

    def use(self, seals: Seals) -> None:
        self.seals, self.local = seals, Local(self.db, seals)

    def per_connection(self, kind: type[T]) -> T:
        """The one instance of `kind` for this connection. It is dropped when the vault is reopened or rebuilt."""
        if kind not in self._per_connection:
            self._per_connection[kind] = kind()
        instance: T = self._per_connection[kind]
        return instance

    @contextmanager
    def committing(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        self.writable = True
        try:
            yield
            self.db.commit()
        finally:
            self.writable = False
            self.db.rollback()

    def value(self, query: str, *parameters: object) -> Any:
        row = self.db.execute(query, parameters).fetchone()
        return row[0] if row else None

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.db.execute(query, parameters)]

    def meta(self, name: str) -> Any:
        return self.value("SELECT value FROM meta WHERE name = ?", name)

    def set_meta(self, name: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def destroy_local(self, space: str, key: str) -> None:
        """Delete a local row as thoroughly as an erased record: `Store.clear_traces` then has work to do."""
        if self.local.delete(space, key):
            self.traces.note(["local"])

    def head(self) -> Header | None:
        """That of the last record in this device's own chain."""
        raw = self.value("SELECT header FROM records WHERE hash = (SELECT value FROM meta WHERE name = 'head')")
        return Header.unpack(raw) if raw else None

    def headers(self, where: str = "1") -> Iterator[tuple[int, Header]]:
        for n, raw in self.db.execute(f"SELECT n, header FROM records WHERE {where}"):
            yield n, Header.unpack(raw)

    def last_row(self) -> int:
        return int(self.value("SELECT coalesce(max(n), 0) FROM records"))

    def records(self, where: str = "1", *parameters: object) -> Iterator[tuple[int, Record]]:
        query = f"SELECT n, header, structure, content FROM records WHERE {where} ORDER BY n"
        for n, *sealed in self.db.execute(query, parameters):
            yield n, self.seals.open(*sealed)

    def entry(self, n: int) -> Entry:
        row = self.db.execute("SELECT header, structure, content FROM records WHERE n = ?", (n,)).fetchone()
        if row is None:
            raise damaged("A record is missing from the vault.")
        return self.seals.open(*row).entry(n)

    def entries(self, rows: Iterable[int]) -> list[Entry]:
        return [record.entry(n) for n, record in self.records(f"n {IN_LIST}", json.dumps(list(rows)))]

    def mentioning(self, id: str, *, also_stripped: bool = False) -> list[Entry]:
        """The intact entries that have or refer to `id`, oldest first."""
        found = [self.entry(n) for n in self.column("SELECT n FROM mentions WHERE id = ?", id)]
        stripped = {entry.id: entry for entry in found if entry.stripped and also_stripped}
        intact = {entry.id: entry for entry in found if not entry.stripped}
        return sorted((stripped | intact).values(), key=lambda entry: entry.stamp)

    def resting_on(self, ids: Iterable[str]) -> list[Entry]:
        """What an erase of `ids` strips: every record that mentions one, and then whatever mentions those records."""
        pending, seen, found = set(ids), set(ids), {}
        while pending:
            for n in self.column("SELECT n FROM mentions WHERE id = ?", pending.pop()):
                if n in found:
                    continue
                found[n] = entry = self.entry(n)
                if entry.id not in seen and not self.is_erased(entry.id):
                    seen.add(entry.id)
                    pending.add(entry.id)
        return list(found.values())

    def knows(self, id: str) -> bool:
        return self.value("SELECT 1 FROM mentions WHERE id = ? AND own", id) is not None or self.is_erased(id)

    def is_mentioned(self, id: str) -> bool:
        return self.value("SELECT 1 FROM mentions WHERE id = ?", id) is not None

    def is_erased(self, id: str) -> bool:
        return self.value("SELECT 1 FROM erased WHERE id = ?", id) is not None

    def append(self, type: str, fields: Fields, refs: Refs | None = None, *, id: str = "", time: int = 0) -> Entry:
        """Add a record to this device's chain. `id` and `time` are for one that stands for an earlier record."""
        head = self.head()
        if head is None:  # a new database, or one whose chain lost its end: either way, a new chain
            writer, sequence, previous = os.urandom(16), 1, NO_PREVIOUS
        else:
            writer, sequence, previous = head.writer, head.sequence + 1, self.meta("head")
        time = time or max(self.settings.now() << 16, (self.meta("clock") or 0) + 1)
        kept_refs = {role: list(ids) for role, ids in (refs or {}).items() if ids}
        entry = Entry(type, time, id or str(uuid.uuid4()), kept_refs, fields)
        record = Record.compose(entry, writer, sequence, previous)
        self._insert(record, entry)
        self.set_meta("head", record.hash)
        return entry

    def redact(self, entry: Entry, dropped: Iterable[str]) -> None:
        """Destroy some fields of a record, on every device. A copy without them keeps its id, time and references."""
        kept = {name: value for name, value in entry.fields.items() if name not in dropped}
        self.append(entry.type, {**kept, REDACTED: True}, entry.refs, id=entry.id, time=entry.time)

    def ingest(self, record: Record) -> tuple[int, bool]:
        """Take in a record from elsewhere. Returns its row, and whether it brought anything new."""
        known = self.db.execute("SELECT n, content IS NULL FROM records WHERE hash = ?", (record.hash,)).fetchone()
        if known is None:
            return self._insert(record, record.entry()), True
        n, stripped = known
        if not stripped or record.content is None:
            return n, False
        entry = record.entry(n)
        if self.is_erased(entry.id) or any(_redacts(other, entry) for other in self._namesakes(entry)):
            return n, False
        self.db.execute("UPDATE records SET content = ? WHERE n = ?", (self.seals.seal(record)[2], n))
        self._apply(entry)
        return n, True

    def views_version(self) -> str:
        return " ".join(f"{view.name}/{view.version}" for view in self.views)

    def rebuild_views(self) -> None:
        for view in self.views:
            for table in view.tables:
                self.db.execute(f"DROP TABLE IF EXISTS {table}")
        for view in self.views:
            run_script(self.db, view.schema)
        for n in self.settings.track("Rebuilding views", self.column("SELECT n FROM records ORDER BY n")):
            self._index(self.entry(n))
        self.set_meta("views", self.views_version())
        self._per_connection.clear()

    def _insert(self, record: Record, entry: Entry) -> int:
        assert self.writable, "records are added inside Store.writing"
        query = "INSERT INTO records (hash, header, structure, content) VALUES (?, ?, ?, ?)"
        entry.n = self.db.execute(query, (record.hash, *self.seals.seal(record))).lastrowid or 0
        self.db.execute("UPDATE meta SET value = ?1 WHERE name = 'clock' AND value < ?1", (entry.time,))
        self._index(entry)
        return entry.n

    def _index(self, entry: Entry) -> None:
        ids = {entry.id, *entry.referred}
        self.db.executemany("INSERT INTO mentions VALUES (?, ?, ?)", [(id, entry.n, id == entry.id) for id in ids])
        if entry.type == ERASE:
            self._erase(ids)
        elif any(self.is_erased(id) for id in ids):
            self._erase({entry.id})
        elif not entry.stripped:  # otherwise it waits for its erase, or for a whole copy
            self._apply(entry)
        if entry.stripped:
            for view in self.views:
                if entry.type in view.types:
                    view.apply_stripped(self, entry)

    def _apply(self, entry: Entry) -> None:
        others = self._namesakes(entry)
        if any(_redacts(other, entry) for other in others):
            self._strip([entry])
            return
        replaced = [other for other in others if _redacts(entry, other)]
        self._strip(replaced)
        # Two devices that import one export each write a record with this id. It counts once.
        if len(replaced) == len(others):
            for view in self.views:
                if entry.type in view.types:
                    view.apply(self, entry)

    def _namesakes(self, entry: Entry) -> list[Entry]:
        """The other intact records with this one's id."""
        rows = self.column("SELECT n FROM mentions WHERE id = ? AND own AND n != ?", entry.id, entry.n)
        return [other for other in map(self.entry, rows) if not other.stripped]

    def _erase(self, ids: set[str]) -> None:
        entries = self.resting_on(ids)
        marked = ids | {entry.id for entry in entries}
        self.db.executemany("INSERT OR IGNORE INTO erased VALUES (?)", [(id,) for id in marked])
        self._strip([entry for entry in entries if not entry.stripped])

    def _strip(self, entries: list[Entry]) -> None:
        if entries:
            self.db.executemany("UPDATE records SET content = NULL WHERE n = ?", [(entry.n,) for entry in entries])
            types = {entry.type for entry in entries}
            spared = {table for view in self.views if types.isdisjoint(view.types) for table in view.large_tables}
            self.traces.note(set(self.traces.every_table()) - spared)
            for view in self.views:
                view.retract(self, entries)


def _redacts(one: Entry, other: Entry) -> bool:
    return REDACTED in one.fields and REDACTED not in other.fields
