"""The database's own note of which tables may still hold traces of something destroyed."""

import json
from collections.abc import Iterable

from vault.store.database import Connection

COPY = "rewritten"  # the table through which others move to fresh pages
# Releases that keep no list read only the flag. They set it to `_ANYWHERE`, and to 2 once only the log is left.
_FLAG, _LIST = "scrub", "traces"
_NONE, _ANYWHERE, _AS_LISTED = 0, 1, 3


class TraceNotes:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def any_are_left(self) -> bool:
        """Also once no table has any, until old pages have left the log."""
        return any(self._read().values())

    def tables(self) -> dict[str, bool]:
        """For each, whether a copy of it has been begun since it last got any."""
        noted = self._read()
        if noted.get(_FLAG) == _ANYWHERE:
            return dict.fromkeys(self.every_table(), False)
        listed: dict[str, bool] = json.loads(str(noted.get(_LIST) or "{}"))
        present = {name for (name,) in self._db.execute("SELECT name FROM sqlite_schema")} if listed else ()
        return {table: is_begun for table, is_begun in listed.items() if table in present}  # views come and go

    def every_table(self) -> list[str]:
        """A full-text index counts as one."""
        query = (
            "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name != ? "
            "UNION SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5 %'"
        )
        return [name for (name,) in self._db.execute(query, (COPY,))]

    def note(self, tables: Iterable[str]) -> None:
        self.keep(self.tables() | dict.fromkeys(tables, False))

    def keep(self, tables: dict[str, bool]) -> None:
        self._write(_AS_LISTED, json.dumps(tables))

    def note_cleared(self) -> None:
        self._write(_NONE, None)

    def _read(self) -> dict[str, int | str | None]:
        return dict(self._db.execute("SELECT name, value FROM meta WHERE name IN (?, ?)", (_FLAG, _LIST)).fetchall())

    def _write(self, flag: int, tables: str | None) -> None:
        self._db.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", [(_FLAG, flag), (_LIST, tables)])
