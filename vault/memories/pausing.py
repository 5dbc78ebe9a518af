"""Projects in which the owner wants nothing to happen unasked. Tools still work there."""

from vault import policy
from vault.context import Context
from vault.memories import fold, visibility
from vault.store.transaction import Transaction


def is_paused(tx: Transaction, context: Context) -> bool:
    """A submodule is paused with its parent."""
    return any(names_that_pause(tx, project) for project in visibility.projects(tx, context))


def names_that_pause(tx: Transaction, project: str) -> list[str]:
    """Those in the policy that mean this project: in any letter case, or from before it was renamed."""
    if not (paused := policy.current(tx).paused_projects):
        return []
    its_names = {name.casefold() for name in (project, *fold.former_names(tx, project))}
    return [name for name in paused if name.casefold() in its_names]
