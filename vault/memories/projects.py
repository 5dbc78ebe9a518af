"""Listing, renaming and joining projects, and noticing two names for one. An old name keeps leading to the new one."""

import shlex

from vault.base import inputs
from vault.context import Context
from vault.errors import ConflictError, NotFoundError
from vault.masking.names import project_name
from vault.memories import fold, visibility
from vault.memories.rows import EVERYTHING
from vault.store.transaction import Transaction
from vault.types import ProjectMoved, Projects

_MOST_NEAR_NAMES = 3
# One step through the index for each project, where DISTINCT would read an entry for each memory.
_NAMES_IN_USE = """
    WITH RECURSIVE names (name) AS (
        SELECT '' UNION ALL
        SELECT (SELECT min(project) FROM memories WHERE state = 'active' AND project > name) FROM names
        WHERE name NOT NULL)
    SELECT name FROM names WHERE name != ''"""


def projects(context: Context) -> Projects:
    with context.store.reading() as tx:
        active = EVERYTHING.active(context.settings.now())
        query = f"SELECT project, sum({active.sql}) FROM memories GROUP BY 1 ORDER BY 1"
        counts = dict(tx.db.execute(query, active.parameters).fetchall())
        return {
            "current": visibility.project(tx, context) or None,
            "global": counts.pop("", 0),
            "projects": [{"name": name, "memories": count} for name, count in counts.items()],
        }


def move(context: Context, old: str, new: str, *, join: bool) -> ProjectMoved:
    with context.store.writing(create=False) as tx:
        source, target = fold.renamed(tx, project_name(old)), project_name(new)
        other = fold.renamed(tx, target)
        # `near_names` advises such a join before anything is stored under the mistaken name.
        is_second_name = join and _are_near(source, other) and size(tx, other)
        if not is_second_name and not size(tx, source):
            raise NotFoundError(f"There is no project named {source}.", "`memseal projects` lists them")
        if target == source:
            raise ConflictError(f"That project is already named {source}.", "give another name")
        if not join and other != source and size(tx, other):
            raise ConflictError(f"There is already a project {other}.", "`memseal projects join` makes two into one")
        moved = size(tx, source)
        context.append(tx, fold.MOVE, {"from": source, "to": target})
        return {"from": source, "to": fold.renamed(tx, target), "moved": moved}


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
    near = [other for other in tx.column(_NAMES_IN_USE) if _are_near(name, other) and holds_something(other)]
    if not near and name != own:
        return [f"No project named {inputs.one_line(name)} has memories, so only global ones were searched."]
    return [_about_near_name(name, other) for other in near[:_MOST_NEAR_NAMES]]


def about_a_new_one(tx: Transaction, name: str) -> list[str]:
    """For the owner, who may have meant another."""
    near = [_about_near_name(name, other) for other in tx.column(_NAMES_IN_USE) if _are_near(name, other)]
    return near[:_MOST_NEAR_NAMES] or [
        inputs.one_line(f"The project {name} is new. `memseal projects` lists the others.")
    ]


def _are_near(one: str, other: str) -> bool:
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
