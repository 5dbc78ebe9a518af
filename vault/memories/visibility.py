"""Who may see which memories. Every read goes through `visible`, so the policy is enforced here and nowhere else."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.errors import AmbiguousIdError, InvalidInputError, NotFoundError, RefusedError
from vault.ledger.records import Fields
from vault.memories import fold
from vault.store.transaction import IN_LIST, Transaction
from vault.types import KINDS, SENSITIVITIES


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
    twin_of: str | None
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

    def rows(self, tx: Transaction, rest: str = "", *parameters: Any) -> list[Row]:
        query = f"SELECT {_COLUMNS} FROM memories WHERE {self.sql} {rest}"
        return [Row(*row) for row in tx.db.execute(query, (*self.parameters, *parameters))]

    def among(self, tx: Transaction, rows: list[int]) -> list[Row]:
        # Left to itself, the planner would walk a whole project's index.
        query = f"SELECT {_COLUMNS} FROM memories NOT INDEXED WHERE {self.sql} AND n {IN_LIST}"
        return [Row(*row) for row in tx.db.execute(query, (*self.parameters, json.dumps(rows)))]

    def total(self, tx: Transaction) -> int:
        return int(tx.value(f"SELECT count(*) FROM memories WHERE {self.sql}", *self.parameters))


EVERYTHING = Clause("1")


def project(tx: Transaction, context: Context) -> str:
    return fold.renamed(tx, context.project)


def projects(tx: Transaction, context: Context) -> list[str]:
    """Those that a read sees: this one, and then the global scope."""
    return list(dict.fromkeys([project(tx, context), ""]))


def readable(tx: Transaction, context: Context, ceiling: str | None = None) -> list[str]:
    allowed = policy.current(tx).agents_read if context.agent else SENSITIVITIES
    highest = SENSITIVITIES.index(inputs.choice("sensitivity", ceiling or "secret", SENSITIVITIES))
    return [name for name in SENSITIVITIES[: highest + 1] if name in allowed]


def visible(
    tx: Transaction, context: Context, *, all_projects: bool = False, ceiling: str | None = None, indexed: bool = False
) -> Clause:
    """`indexed` lets SQLite walk the project's index, which pays only where no narrower condition is to follow."""
    levels = ", ".join(str(SENSITIVITIES.index(name)) for name in readable(tx, context, ceiling))
    clause = Clause(f"sensitivity IN ({levels})")
    if all_projects and not context.agent:
        return clause
    return clause.also(f"{'' if indexed else '+'}project IN (?, '')", project(tx, context))


def predicate(tx: Transaction, context: Context, **options: Any) -> Callable[[Fields], bool]:
    """`visible`, for things outside the `memories` table that have a project and a sensitivity."""
    clause = visible(tx, context, **options)

    @cache
    def allows(project: str, sensitivity: str) -> bool:
        query = f"SELECT 1 FROM (SELECT ? AS project, ? AS sensitivity) WHERE {clause.sql}"
        return bool(tx.value(query, fold.renamed(tx, project), SENSITIVITIES.index(sensitivity), *clause.parameters))

    return lambda fields: allows(fields["project"], fields["sensitivity"])


def id_prefix(id: object) -> str:
    prefix = id.strip().lower() if isinstance(id, str) else ""
    if not re.fullmatch("[0-9a-f-]{1,36}", prefix):
        raise InvalidInputError("That is not an id.", "give an id from a recall or a list, or its first characters")
    return prefix


def find(tx: Transaction, context: Context, id: object, *, to_change: bool = False) -> Row:
    """The memory with this id or unique prefix. A duplicate's id leads to the twin that is shown."""
    prefix, seen = id_prefix(id), visible(tx, context, all_projects=True)
    found = seen.also("id BETWEEN ? AND ?", prefix, f"{prefix}~").rows(tx, "LIMIT 6")
    if len(found) > 1:
        raise AmbiguousIdError(
            f"More than one id begins with {prefix}: {', '.join(row.id[:13] for row in found)}.", "give more of the id"
        )
    if found and found[0].twin_of:
        found = seen.also("id = ?", found[0].twin_of).rows(tx)
    if not found:
        cause = "was erased" if erased_id(tx, prefix) else "is not found"
        raise NotFoundError(f"Memory {prefix} {cause}.", "take an id from a recall or a list")
    if to_change and context.confined and not found[0].project:
        raise confined()
    return found[0]


def erased_id(tx: Transaction, prefix: str) -> str | None:
    """Only for a prefix as long as those that are displayed, and only if no memory has it."""
    within = "id BETWEEN ?1 AND ?1 || '~'"
    query = f"SELECT id FROM erased WHERE {within} AND NOT EXISTS (SELECT 1 FROM memories WHERE {within})"
    return tx.value(query, prefix) if len(prefix) >= 8 else None


def confined() -> RefusedError:
    return RefusedError("This connection is held to one project.", "change global memories from another client")


def with_twins(tx: Transaction, row: Row) -> list[str]:
    return [row.id, *tx.column("SELECT id FROM memories WHERE twin_of = ? ORDER BY stamp", row.id)]


@dataclass(frozen=True)
class Filters:
    tags: list[str]
    kind: str | None
    since: int | None
    until: int | None

    @classmethod
    def read(
        cls, tx: Transaction, tags: object, kind: str | None, since: str | datetime | None, until: str | datetime | None
    ) -> "Filters":
        now = tx.settings.now()
        filters = cls(
            [inputs.folded(tag) for tag in policy.masker(tx).tags(tags)],
            inputs.choice("kind", kind, KINDS) if kind else None,
            times.span("since", since, now)[0] if since else None,
            times.span("until", until, now)[1] if until else None,
        )
        if filters.since is not None and filters.until is not None and filters.since > filters.until:
            raise InvalidInputError("`since` is later than `until`.", "swap them")
        return filters

    def narrow(self, clause: Clause) -> Clause:
        for tag in self.tags:
            clause = clause.also("n IN (SELECT n FROM tags WHERE tag = ?)", tag)
        for condition, value in (("kind = ?", self.kind), ("created >= ?", self.since), ("created <= ?", self.until)):
            if value is not None:
                clause = clause.also(condition, value)
        return clause

    def unknown_tags(self, tx: Transaction, clause: Clause) -> list[str]:
        """A warning that lists the tags there are, if one that was asked for is on nothing."""
        known = tag_counts(tx, clause) if self.tags else {}
        unknown = [tag for tag in self.tags if tag not in known]
        listed = ", ".join(list(known)[:50]) or "none"
        return [f"No memory has the tag {', '.join(unknown)}. The tags in use: {listed}."] if unknown else []


def tag_counts(tx: Transaction, clause: Clause) -> dict[str, int]:
    query = f"SELECT tag, count(*) FROM tags JOIN memories USING (n) WHERE {clause.sql} GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(tx.db.execute(query, clause.parameters).fetchall())
