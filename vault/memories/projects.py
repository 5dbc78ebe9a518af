"""Noticing two names for one project, and warning of one that is new."""

import shlex

from vault.base import inputs
from vault.context import Context
from vault.memories import visibility
from vault.memories.rows import EVERYTHING
from vault.store.transaction import Transaction

_MOST_NEAR_NAMES = 3
# One step through the index for each project, where DISTINCT would read an entry for each memory.
_NAMES_IN_USE = """
    WITH RECURSIVE names (name) AS (
        SELECT '' UNION ALL
        SELECT (SELECT min(project) FROM memories WHERE state = 'active' AND project > name) FROM names
        WHERE name NOT NULL)
    SELECT name FROM names WHERE name != ''"""


def near_names(tx: Transaction, context: Context, project: str | None = None) -> list[str]:
    """Warnings, if the caller's project, or else `project`, holds nothing while one of nearly its name does.

    `project` is one that a recall asks for, of which it is also worth saying just that it holds nothing.
    A write asks before it adds anything. Only what has a sensitivity that the caller reads counts, on either side.
    """
    own = visibility.project(tx, context)
    name = own if project is None else project
    if not name or not context.caller.may_hear_of_other_projects:
        return []
    held = visibility.in_any_project(tx, context).also("state = 'active'")

    def holds_something(project: str) -> bool:
        return bool(held.also("project = ?", project).rows(tx, "LIMIT 1"))

    if holds_something(name):
        return []
    near = [other for other in tx.column(_NAMES_IN_USE) if are_near(name, other) and holds_something(other)]
    if not near and name != own:
        return [f"No project named {inputs.one_line(name)} has memories, so only global ones were searched."]
    return [_about_near_name(name, other) for other in near[:_MOST_NEAR_NAMES]]


def about_a_new_one(tx: Transaction, name: str) -> list[str]:
    """For the owner, who may have meant another."""
    near = [_about_near_name(name, other) for other in tx.column(_NAMES_IN_USE) if are_near(name, other)]
    return near[:_MOST_NEAR_NAMES] or [
        inputs.one_line(f"The project {name} is new. `memseal projects` lists the others.")
    ]


def are_near(one: str, other: str) -> bool:
    """Whether, letter case aside, they are the same or one is the other's last part."""
    shorter, longer = sorted((f"/{name.casefold().strip('/')}" for name in (one, other)), key=len)
    return longer.endswith(shorter)


def _about_near_name(name: str, other: str) -> str:
    shorter_first = shlex.join(sorted((name, other), key=len))  # the fuller name is the one to keep
    return inputs.one_line(
        f"The project {name} is new, and is not the same as {other}, which has memories. "
        f"If that one is meant, give its exact name, or make them one: `memseal projects join {shorter_first}`."
    )


def size(tx: Transaction, project: str) -> int:
    return EVERYTHING.also("project = ?", project).total(tx)
