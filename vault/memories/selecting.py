"""Choosing many memories by their ids or by filters, in one way for a list and for a change."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from vault import policy
from vault.base import inputs
from vault.base.vocabulary import SCOPES
from vault.context import Context
from vault.errors import InvalidInputError
from vault.memories import flags, origins, visibility
from vault.memories.filters import AskedFilters, Filters
from vault.memories.rows import Clause, Row
from vault.search import tables, typed_words
from vault.store.transaction import IN_LIST, Transaction

NOTHING_MATCHES = "No memory matches, so nothing is changed."
STATES = ("active", "pinned", "private", "forgotten", "replaced", "expired")


class Selection(NamedTuple):
    """As a caller gave it. A memory must meet all of it."""

    ids: Sequence[str] = ()
    filters: AskedFilters = AskedFilters()
    scope: str | None = None
    batch: str | None = None
    all_in_project: bool = False
    state: str | None = None  # one of `STATES`
    words: str = ""  # as they are typed into a search box

    @classmethod
    def of(
        cls,
        ids: Sequence[str],
        *,
        tags: Sequence[str] = (),
        kind: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        scope: str | None = None,
        batch: str | None = None,
        all_in_project: bool = False,
    ) -> "Selection":
        """A misspelt keyword is an error here, where a dict would pass over it and so choose more."""
        return cls(ids, AskedFilters(tags, kind, since, until), scope, batch, all_in_project)

    @property
    def is_in_any_project(self) -> bool:
        return bool(self.ids or self.batch)


def named_ids(selection: Selection) -> list[str]:
    return [visibility.id_prefix(id) for id in _as_list(selection.ids)]


def candidates(tx: Transaction, context: Context, selection: Selection, seen: Clause, *, retired: bool) -> Clause:
    """Of those `seen`, by all but the filters on tags, kind and time. An id finds a memory in any state."""
    ids = [visibility.find(tx, context, id).id for id in named_ids(selection)]
    if ids:
        clause = seen.also(f"id {IN_LIST}", json.dumps(ids))
    else:
        clause = seen.also("state != 'duplicate'") if retired else seen.active(context.settings.now())
    if selection.batch:
        context.caller.require_owner("imports")
        clause = origins.added_by(clause, origins.find_batch(tx, selection.batch))
    if selection.scope:
        is_global = inputs.choice("scope", selection.scope, SCOPES) == "global"
        clause = clause.also("+project = ''" if is_global else "+project != ''")
    if selection.all_in_project:
        clause = clause.also("+project = ?", _own_project(tx, context))
    if selection.state:
        clause = _in_state(tx, clause, inputs.choice("state", selection.state, STATES))
    if selection.words:
        words = policy.masker(tx).text("query", selection.words, inputs.MAX_QUERY)
        for condition in typed_words.conditions(words) or ['""']:
            clause = clause.also(f"n IN ({tables.ROWS_WITH_A_WORD})", condition)
    return clause


def _in_state(tx: Transaction, clause: Clause, state: str) -> Clause:
    active = clause.active(now := tx.settings.now())
    if state == "pinned":
        return active.also(f"n {IN_LIST}", json.dumps([row.n for row in flags.pinned(tx, active)]))
    return {
        "active": active,
        "private": active.also(visibility.of_sensitivities(["pii"]).sql),
        "forgotten": clause.also("state = 'forgotten'"),
        "replaced": clause.also("state IN ('superseded', 'undone')"),
        "expired": clause.active().also("expires <= ?", now),
    }[state]


def to_change(
    tx: Transaction, context: Context, selection: Selection, *, retired: bool = False
) -> tuple[list[Row], list[str]]:
    """The memories, in the order of their storing, and warnings that say why there are none."""
    _require_a_choice(selection)
    filters = Filters.read(tx, selection.filters)
    # A submodule only reads its parents' memories.
    seen = visibility.visible(tx, context, all_projects=selection.is_in_any_project, parents=False)
    among = candidates(tx, context, selection, seen, retired=retired)
    rows = filters.narrow(among).rows(tx, "ORDER BY n")
    return rows, [] if rows else [NOTHING_MATCHES, *filters.unknown_tags(tx, among)]


def _require_a_choice(selection: Selection) -> None:
    """A script's unset variable must not widen a change to more than was meant."""
    tags, *others = selection.filters
    given = [*_as_list(selection.ids), *_as_list(tags), *others, selection.scope, selection.batch]
    if any(isinstance(value, str) and not value.replace(",", "").strip() for value in given):
        raise InvalidInputError("An id or a filter is empty.", "give it a value, or leave it out")
    if not any(given) and not selection.all_in_project:
        raise InvalidInputError("No memories are chosen.", "give ids, or a filter such as a tag, a kind or a batch")


def _as_list(values: object) -> list[object]:
    if isinstance(values, list | tuple | set | frozenset):
        return list(values)
    return [] if values is None else [values]


def _own_project(tx: Transaction, context: Context) -> str:
    if not (project := visibility.project(tx, context)):
        raise InvalidInputError(
            "There is no project here.", "start in a git repository, name one with --project, or use `--scope global`"
        )
    return project
