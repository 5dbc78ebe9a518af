"""What `policy.access` lets a caller read, as a condition on rows. Every read of an agent goes through `visible`."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from vault import policy
from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.errors import AmbiguousIdError, InvalidInputError, NotFoundError, RefusedError
from vault.masking.names import project_name
from vault.memories import fold
from vault.memories.rows import EVERYTHING, Clause, Row, derived_id
from vault.policy.access import Reach
from vault.store.transaction import Transaction

ALL = "all"  # in place of a project's name


class Searched(NamedTuple):
    """Where one recall looks."""

    seen: Clause  # what it may return
    corpus: Clause  # what its statistics are taken from: all that is seen, and nothing that the caller may not read
    project: str | None  # the one that it is about, or None for all


def project(tx: Transaction, context: Context) -> str:
    return fold.renamed(tx, context.project)


def projects(tx: Transaction, context: Context) -> list[str]:
    """Those that a read sees: this one, any of which it is a submodule, and then the global scope."""
    return list(reach(tx, context).projects or ())


def reach(
    tx: Transaction, context: Context, *, all_projects: bool = False, ceiling: str | None = None, parents: bool = True
) -> Reach:
    above = [fold.renamed(tx, name) for name in context.checkout.parents] if parents else []
    own = project(tx, context)
    allowed = context.caller.reach(policy.current(tx), own, above, all_projects=all_projects, ceiling=ceiling)
    if context.only_project is None:
        return allowed
    only = fold.renamed(tx, context.only_project)
    return allowed._replace(projects=(only,) if allowed.projects is None or only in allowed.projects else ())


def visible(
    tx: Transaction,
    context: Context,
    *,
    all_projects: bool = False,
    ceiling: str | None = None,
    indexed: bool = False,
    parents: bool = True,
) -> Clause:
    """`indexed` lets SQLite walk the project's index, which pays only where no narrower condition is to follow.

    A submodule only reads its parents' memories, so whatever leads to a change passes `parents=False`.
    """
    return _clause(reach(tx, context, all_projects=all_projects, ceiling=ceiling, parents=parents), indexed=indexed)


def of_sensitivities(names: Sequence[str]) -> Clause:
    return Clause(f"sensitivity IN ({', '.join(str(SENSITIVITIES.index(name)) for name in names)})")


def _clause(allowed: Reach, *, indexed: bool = False) -> Clause:
    clause = of_sensitivities(allowed.sensitivities)
    if allowed.projects is None:
        return clause
    places = ", ".join("?" * len(allowed.projects))
    return clause.also(f"{'' if indexed else '+'}project IN ({places})", *allowed.projects)


def in_any_project(tx: Transaction, context: Context) -> Clause:
    """The sensitivities that the caller reads, wherever they are. Ask the `Caller` before using it."""
    return _clause(reach(tx, context)._replace(projects=None))


def searched(
    tx: Transaction, context: Context, asked: str | None, *, all_projects: bool = False, ceiling: str | None = None
) -> Searched:
    seen, corpus, about = reaches_of_a_search(tx, context, asked, all_projects=all_projects, ceiling=ceiling)
    return Searched(_clause(seen), _clause(corpus), about)


def reaches_of_a_search(
    tx: Transaction, context: Context, asked: str | None, *, all_projects: bool = False, ceiling: str | None = None
) -> tuple[Reach, Reach, str | None]:
    """As in `Searched`. `asked` is the name of a project, which is searched along with the global scope, or `ALL`."""
    own, corpus = project(tx, context), reach(tx, context, all_projects=True)
    name = own if not asked else ALL if asked == ALL else fold.renamed(tx, project_name(asked))
    usual = reach(tx, context, all_projects=all_projects and not asked, ceiling=ceiling)
    if name == own:
        return usual, corpus, None if usual.projects is None else own
    if name == ALL or name not in projects(tx, context):
        context.caller.require_may_search_elsewhere(policy.current(tx))
        corpus = corpus._replace(projects=None)
    if name == ALL:
        return usual._replace(projects=None), corpus, None
    return usual._replace(projects=(name, "")), corpus, name


def readable(tx: Transaction, context: Context, rows: list[Row], *, parents: bool = True) -> list[Row]:
    """Those that the caller may read, in the same order."""
    if not rows:
        return []
    clause = visible(tx, context, all_projects=True, parents=parents)
    seen = {row.n for row in clause.among(tx, [row.n for row in rows])}
    return [row for row in rows if row.n in seen]


def may_change(tx: Transaction, context: Context, row: Row) -> bool:
    return bool(readable(tx, context, [row], parents=False)) and context.caller.may_change(row.project)


def require_not_only_a_parents(tx: Transaction, context: Context, row: Row) -> None:
    """`row` is one that the caller reads. It is refused if that is only because the caller is in a submodule."""
    if context.checkout.parents and not readable(tx, context, [row], parents=False):
        raise RefusedError(
            f"Memory {row.id[:8]} belongs to a parent of this submodule, and can only be read from here.",
            "store what holds here as a new memory, or work from the parent's folder",
        )


def predicate(
    tx: Transaction, context: Context, *, all_projects: bool = False, ceiling: str | None = None
) -> Callable[[str, str], bool]:
    """`visible`, for things outside the `memories` table. It is given their project and their sensitivity.

    Those are workflows, observations and candidates, which a parent does not share with its submodules.
    """
    clause = visible(tx, context, all_projects=all_projects, ceiling=ceiling, parents=False)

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
        require_not_only_a_parents(tx, context, found[0])
        context.caller.require_may_change(found[0].project)
    return found[0]


def erased_id(tx: Transaction, prefix: str) -> str | None:
    """The erased id that begins so. A handoff that only got a new id, when an earlier one was erased, has none."""
    gone = _erased_id(tx, prefix)
    return None if gone and EVERYTHING.also("id = ?", derived_id(gone)).total(tx) else gone


def _erased_id(tx: Transaction, prefix: str) -> str | None:
    """Only for a prefix as long as those that are displayed, and only if no memory has it."""
    within = "id BETWEEN ?1 AND ?1 || '~'"
    query = f"SELECT id FROM erased WHERE {within} AND NOT EXISTS (SELECT 1 FROM memories WHERE {within})"
    return tx.value(query, prefix) if len(prefix) >= 8 else None
