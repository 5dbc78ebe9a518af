"""What `policy.access` lets a caller read, as a condition on rows. Every read of an agent goes through `visible`."""

import re
from collections.abc import Callable
from functools import cache

from vault import policy
from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.errors import AmbiguousIdError, InvalidInputError, NotFoundError
from vault.memories import fold
from vault.memories.rows import EVERYTHING, Clause, Row, derived_id
from vault.policy.access import Reach
from vault.store.transaction import Transaction


def project(tx: Transaction, context: Context) -> str:
    return fold.renamed(tx, context.project)


def projects(tx: Transaction, context: Context) -> list[str]:
    """Those that a read sees: this one, and then the global scope."""
    return list(dict.fromkeys([project(tx, context), ""]))


def reach(tx: Transaction, context: Context, *, all_projects: bool = False, ceiling: str | None = None) -> Reach:
    return context.caller.reach(policy.current(tx), project(tx, context), all_projects=all_projects, ceiling=ceiling)


def visible(
    tx: Transaction, context: Context, *, all_projects: bool = False, ceiling: str | None = None, indexed: bool = False
) -> Clause:
    """`indexed` lets SQLite walk the project's index, which pays only where no narrower condition is to follow."""
    allowed = reach(tx, context, all_projects=all_projects, ceiling=ceiling)
    levels = ", ".join(str(SENSITIVITIES.index(name)) for name in allowed.sensitivities)
    clause = Clause(f"sensitivity IN ({levels})")
    if allowed.project is None:
        return clause
    return clause.also(f"{'' if indexed else '+'}project IN (?, '')", allowed.project)


def readable(tx: Transaction, context: Context, rows: list[Row]) -> list[Row]:
    """Those that the caller may read, in the same order."""
    if not rows:
        return []
    seen = {row.n for row in visible(tx, context, all_projects=True).among(tx, [row.n for row in rows])}
    return [row for row in rows if row.n in seen]


def may_change(tx: Transaction, context: Context, row: Row) -> bool:
    return bool(readable(tx, context, [row])) and context.caller.may_change(row.project)


def predicate(
    tx: Transaction, context: Context, *, all_projects: bool = False, ceiling: str | None = None
) -> Callable[[str, str], bool]:
    """`visible`, for things outside the `memories` table. It is given their project and their sensitivity."""
    clause = visible(tx, context, all_projects=all_projects, ceiling=ceiling)

    @cache
    def allows(project: str, sensitivity: str) -> bool:
        query = f"SELECT 1 FROM (SELECT ? AS project, ? AS sensitivity) WHERE {clause.sql}"
        return bool(tx.value(query, fold.renamed(tx, project), SENSITIVITIES.index(sensitivity), *clause.parameters))

    return allows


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
    if not found and (gone := _erased_id(tx, prefix)):
        found = seen.also("id = ?", derived_id(gone)).rows(tx)
    if not found:
        cause = "was erased" if erased_id(tx, prefix) else "is not found"
        raise NotFoundError(f"Memory {prefix} {cause}.", "take an id from a recall or a list")
    if to_change:
        context.caller.require_may_change(found[0].project)
    return found[0]


def erased_id(tx: Transaction, prefix: str) -> str | None:
    """Not that of a handoff which an erase of an earlier one has only given a new id."""
    gone = _erased_id(tx, prefix)
    return None if gone and EVERYTHING.also("id = ?", derived_id(gone)).total(tx) else gone


def _erased_id(tx: Transaction, prefix: str) -> str | None:
    """Only for a prefix as long as those that are displayed, and only if no memory has it."""
    within = "id BETWEEN ?1 AND ?1 || '~'"
    query = f"SELECT id FROM erased WHERE {within} AND NOT EXISTS (SELECT 1 FROM memories WHERE {within})"
    return tx.value(query, prefix) if len(prefix) >= 8 else None
