"""Projects in which the owner wants nothing to happen unasked. Tools still work there."""

import os
from pathlib import Path

from vault import policy
from vault.base import repository
from vault.context import Context
from vault.masking.names import project_name
from vault.memories import fold, visibility
from vault.store.transaction import Transaction


def is_paused(tx: Transaction, context: Context) -> bool:
    """A submodule is paused with its parent."""
    return any_is_paused(tx, visibility.projects(tx, context))


def any_is_paused(tx: Transaction, projects: list[str], paused: list[str] | None = None) -> bool:
    """`paused` stands for the policy's list, as it was at some other time."""
    return any(names_that_pause(tx, fold.renamed(tx, project), paused) for project in projects)


def names_that_pause(tx: Transaction, project: str, paused: list[str] | None = None) -> list[str]:
    """Those in the policy that mean this project: in any letter case, from before it was renamed, or by its folder."""
    if not (project and (paused := paused or policy.current(tx).paused_projects)):
        return []
    its_names = {name.casefold() for name in (project, *fold.former_names(tx, project))}
    return [name for name in paused if its_names & {name.casefold(), _project_at(name).casefold()}]


def _project_at(name: str) -> str:
    """A repository is named by its path until it gets a remote, and a pause must outlast that."""
    is_repository = Path(name).is_absolute() and os.path.exists(Path(name, ".git"))  # noqa: PTH110 - it never raises
    return project_name(found) if is_repository and (found := repository.project_of(Path(name))) else ""
