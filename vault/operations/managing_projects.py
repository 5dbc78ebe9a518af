"""Listing, renaming and joining projects, which hold memories and turns. An old name keeps leading to the new one."""

from vault.context import Context
from vault.conversations import turn_visibility
from vault.errors import ConflictError, NotFoundError
from vault.masking.names import project_name
from vault.memories import fold, visibility
from vault.memories.projects import are_near, size
from vault.memories.rows import EVERYTHING
from vault.store.transaction import Transaction
from vault.types import ProjectMoved, Projects, ProjectSize


def projects(context: Context) -> Projects:
    with context.store.reading() as tx:
        active = EVERYTHING.active(context.settings.now())
        query = f"SELECT project, sum({active.sql}) FROM memories GROUP BY 1"
        memories, turns = dict(tx.db.execute(query, active.parameters).fetchall()), turn_visibility.by_project(tx)
        listed: list[ProjectSize] = []
        for name in sorted({*memories, *turns} - {""}):
            listed.append({"name": name, "memories": memories.get(name, 0)})
            if name in turns:
                listed[-1]["turns"] = turns[name]
        return {"current": visibility.project(tx, context) or None, "global": memories.get("", 0), "projects": listed}


def exists(tx: Transaction, project: str) -> bool:
    return bool(size(tx, project)) or project in turn_visibility.by_project(tx)


def move(context: Context, old: str, new: str, *, join: bool) -> ProjectMoved:
    with context.store.writing(create=False) as tx:
        source, target = fold.renamed(tx, project_name(old)), project_name(new)
        other = fold.renamed(tx, target)
        # `near_names` advises such a join before anything is stored under the mistaken name.
        is_second_name = join and are_near(source, other) and exists(tx, other)
        if not is_second_name and not exists(tx, source):
            raise NotFoundError(f"There is no project named {source}.", "`memseal projects` lists them")
        if target == source:
            raise ConflictError(f"That project is already named {source}.", "give another name")
        if not join and other != source and exists(tx, other):
            raise ConflictError(f"There is already a project {other}.", "`memseal projects join` makes two into one")
        moved = size(tx, source)
        context.append(tx, fold.MOVE, {"from": source, "to": target})
        return {"from": source, "to": fold.renamed(tx, target), "moved": moved}
