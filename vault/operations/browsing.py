"""What the page's lists read beyond the public methods: selected memories, tags in use and paused projects."""

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.memories import ordering, pausing, selecting, visibility
from vault.memories.filters import Filters
from vault.memories.selecting import Selection
from vault.operations import searching

_MOST_CLOSE = 8
_MOST_TAGS = 300


def last_change(context: Context) -> int:
    """A number that any new record changes."""
    with context.store.reading() as tx:
        return tx.last_row()


def selected_ids(context: Context, selection: Selection) -> list[str]:
    """All of them, in any state unless one is selected, and in the order of a list."""
    with context.store.reading() as tx:
        seen = visibility.visible(tx, context, all_projects=True)
        chosen = selecting.candidates(tx, context, selection, seen, retired=True)
        matching = Filters.read(tx, selection.filters).narrow(chosen)
        query = f"SELECT id FROM memories WHERE {matching.sql} ORDER BY created DESC, n DESC"
        return tx.column(query, *matching.parameters)


def commonest_tags(context: Context) -> list[str]:
    with context.store.reading() as tx:
        return tx.column("SELECT tag FROM tags GROUP BY 1 ORDER BY count(*) DESC LIMIT ?", _MOST_TAGS)


def closest(context: Context, selection: Selection) -> searching.Matches:
    """The few of those selected that clearly bear on the selection's words, whether or not they have them."""
    with context.store.reading() as tx:
        query = policy.masker(tx).text("query", selection.words, inputs.MAX_QUERY)
        filters = Filters.read(tx, selection.filters)
    found, warnings = searching.search(context, query, _MOST_CLOSE, filters, all_projects=True)
    clear = [each for each in ordering.current_first(found, query) if ordering.bearing(each) >= ordering.WEAK]
    in_that_state = (
        selected_ids(context, Selection([each.id for each in clear], state=selection.state)) if clear else []
    )
    return searching.Matches([memory for memory in clear if memory.id in in_that_state], warnings)


def pauses(context: Context, projects: list[str]) -> dict[str, bool]:
    """Whether each of these is paused, and then any others that are."""
    with context.store.reading() as tx:
        meant = {name: pausing.names_that_pause(tx, name) for name in projects}
        others = [
            name for name in policy.current(tx).paused_projects if not any(name in each for each in meant.values())
        ]
    return {name: bool(names) for name, names in meant.items()} | dict.fromkeys(others, True)
