"""Which turns a caller may read. They are held to project and policy as memories are."""

from collections import Counter
from typing import NamedTuple

from vault import policy
from vault.base import times
from vault.context import Context
from vault.conversations.turns import EVERY_TURN, Where
from vault.memories import fold, visibility
from vault.policy.access import Reach
from vault.store.transaction import Transaction


class SearchedTurns(NamedTuple):
    seen: Where  # what a search may return
    corpus: Where  # what its statistics are taken from: all that is seen, and nothing that the caller may not read
    project: str | None  # the one that it is about, or None for all


def visible(tx: Transaction, context: Context, *, all_projects: bool = False, parents: bool = True) -> Where:
    return _within(tx, visibility.reach(tx, context, all_projects=all_projects, parents=parents))


def readable_by_id(tx: Transaction, context: Context) -> Where:
    """All that any search of the caller's could find."""
    reach = visibility.reach(tx, context, all_projects=True)
    may_search_elsewhere = context.caller.may_search_elsewhere(policy.current(tx))
    return _within(tx, reach._replace(projects=None) if may_search_elsewhere else reach)


def changeable(tx: Transaction, context: Context) -> Where:
    seen = visible(tx, context, all_projects=True, parents=False)
    return seen if context.caller.may_change("") else seen.also("project != ''")


def by_project(tx: Transaction) -> Counter[str]:
    """How many turns each has, for the owner."""
    counts: Counter[str] = Counter()
    for project, count in tx.db.execute("SELECT project, count(*) FROM turns GROUP BY 1").fetchall():
        counts[fold.renamed(tx, project)] += count
    return counts


def searched(tx: Transaction, context: Context, asked: str | None, *, all_projects: bool = False) -> SearchedTurns:
    seen, corpus, project = visibility.reaches_of_a_search(tx, context, asked, all_projects=all_projects)
    return SearchedTurns(_within(tx, seen), _within(tx, corpus), project)


def in_projects(tx: Transaction, where: Where, projects: list[str]) -> Where:
    return where.among("project", [name for each in projects for name in names_of(tx, each)])


def names_of(tx: Transaction, project: str) -> list[str]:
    """A turn keeps the name that its project had, so former names count too."""
    return [project, *fold.former_names(tx, project)]


def oldest_kept(tx: Transaction) -> int | None:
    """Earlier turns have expired."""
    days = policy.current(tx).conversation_days
    return None if days is None else start_of_last(tx, days)


def start_of_last(tx: Transaction, days: int) -> int:
    """It moves once a day, since each erase rewrites the file."""
    return (tx.settings.now() // times.DAY - days) * times.DAY


def _within(tx: Transaction, reach: Reach) -> Where:
    where = EVERY_TURN.also(visibility.of_sensitivities(reach.sensitivities).sql)
    if (oldest := oldest_kept(tx)) is not None:
        where = where.also("created >= ?", oldest)
    return where if reach.projects is None else in_projects(tx, where, list(reach.projects))
