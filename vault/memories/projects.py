"""Listing, renaming and joining projects. An old name keeps leading to the new one."""

from vault.context import Context
from vault.errors import ConflictError, NotFoundError
from vault.masking.names import project_name
from vault.memories import fold, visibility
from vault.memories.rows import EVERYTHING
from vault.store.transaction import Transaction
from vault.types import ProjectMoved, Projects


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
        if not _size(tx, source):
            raise NotFoundError(f"There is no project named {source}.", "`memseal projects` lists them")
        other = fold.renamed(tx, target)
        if target == source:
            raise ConflictError(f"That project is already named {source}.", "give another name")
        if not join and other != source and _size(tx, other):
            raise ConflictError(f"There is already a project {other}.", "`memseal projects join` makes two into one")
        moved = _size(tx, source)
        context.append(tx, fold.MOVE, {"from": source, "to": target})
        return {"from": source, "to": fold.renamed(tx, target), "moved": moved}


def _size(tx: Transaction, project: str) -> int:
    return EVERYTHING.also("project = ?", project).total(tx)
