"""Listing, renaming and joining projects. An old name keeps leading to the new one."""

from vault.context import Context, project_name
from vault.errors import ConflictError, NotFoundError
from vault.memories import fold, visibility, writing
from vault.store.transaction import Transaction
from vault.types import Report


def projects(context: Context) -> Report:
    """Every project with its count of active memories, and which one is current."""
    with context.store.reading() as tx:
        active = visibility.EVERYTHING.active(context.settings.now())
        query = f"SELECT project, sum({active.sql}) FROM memories GROUP BY 1 ORDER BY 1"
        counts = dict(tx.db.execute(query, active.parameters).fetchall())
        return {
            "current": visibility.project(tx, context) or None,
            "global": counts.pop("", 0),
            "projects": [{"name": name, "memories": count} for name, count in counts.items()],
        }


def rename_project(context: Context, old: str, new: str) -> Report:
    """Give a project a name that is not in use."""
    return _move(context, old, new, join=False)


def join_projects(context: Context, source: str, target: str) -> Report:
    """Make `source` part of `target`."""
    return _move(context, source, target, join=True)


def _move(context: Context, old: str, new: str, *, join: bool) -> Report:
    with context.store.writing(create=False) as tx:
        source, target = fold.renamed(tx, project_name(old)), project_name(new)
        if not _size(tx, source):
            raise NotFoundError(f"There is no project named {source}.", "`memseal projects` lists them")
        other = fold.renamed(tx, target)
        if target == source:
            raise ConflictError(f"That project is already named {source}.", "give another name")
        if not join and other != source and _size(tx, other):
            raise ConflictError(f"There is already a project {other}.", "`memseal projects join` makes two into one")
        moved = _size(tx, source)
        writing.append(tx, context, fold.MOVE, {"from": source, "to": target})
        return {"from": source, "to": fold.renamed(tx, target), "moved": moved}


def _size(tx: Transaction, project: str) -> int:
    return visibility.EVERYTHING.also("project = ?", project).total(tx)
