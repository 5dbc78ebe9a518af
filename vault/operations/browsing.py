"""What the owner's page reads beyond the public methods."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.conversations import turn_reading, turn_visibility
from vault.conversations.turns import NEWEST_FIRST, TurnRow, Where
from vault.curation.spoken import TURN
from vault.memories import ordering, pausing, selecting, visibility
from vault.memories.filters import Filters
from vault.memories.selecting import Selection
from vault.operations import searching
from vault.store.transaction import Transaction
from vault.types import Conversation, Explanation

_MOST_CLOSE = 8
_MOST_TAGS = 300
_CITED_TURN = re.compile(rf"(?m)^{TURN} ([0-9a-f-]{{36}})(?:: )?")
_LONGEST_TURN = times.HOUR  # a memory that is written later than this is not taken to come from it
_QUARTER_HOUR = times.HOUR // 4  # every zone's midnight falls on one
_UNSEALED_AT_ONCE = 2000
# Whoever has only moved a memory, or changed its labels, did not write it.
_COPIES = """
    SELECT copy.n, old.n FROM memories copy CROSS JOIN memories old ON old.id = copy.parent
    WHERE copy.parent IS NOT NULL AND +old.fingerprint = copy.fingerprint AND old.stamp < copy.stamp"""


class SourceTurn(NamedTuple):
    id: str
    conversation: Conversation
    is_cited: bool  # and not only under way when the memory was written


class Activity(NamedTuple):
    """Counts by day, in the owner's zone, and by who wrote them."""

    memories: Counter[tuple[str, str]]
    turns: Counter[tuple[str, str]]


class _Writers(dict[int, str]):
    """Who wrote each memory, by its row. No view holds that, so each is unsealed for it once."""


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


def evidence_for(turn: str) -> str:
    """As a promotion cites one, but with no quotation, which would outlast the turn."""
    return f"{TURN} {visibility.id_prefix(turn)}"


def without_turn_ids(evidence: str) -> str:
    return _CITED_TURN.sub("", evidence)


def source_turns(context: Context, explained: Explanation) -> list[SourceTurn]:
    """The turns that its evidence cites or, failing those, the one that its writer was in when it was written."""
    cited = dict.fromkeys(id for event in explained.events for id in _CITED_TURN.findall(event.get("evidence", "")))
    with context.store.reading() as tx:
        seen = turn_visibility.readable_by_id(tx, context)
        rows = seen.among("id", list(cited)).rows(tx) if cited else _under_way(tx, seen, explained)
        return [SourceTurn(row.id, turn_reading.summary_of(tx, seen, row.conversation), bool(cited)) for row in rows]


def _under_way(tx: Transaction, seen: Where, explained: Explanation) -> list[TurnRow]:
    first = explained.events[0]
    written = times.milliseconds(datetime.fromisoformat(first["at"])) + 999  # it is given to the second
    recent = seen.also("created BETWEEN ? AND ?", written - _LONGEST_TURN, written)
    recent = recent.also("instr(?, host) = 1", first["source"])  # such as codex, in codex-mcp-client
    if explained.memory.project:
        recent = turn_visibility.in_projects(tx, recent, [explained.memory.project])
    return recent.rows(tx, f"{NEWEST_FIRST} LIMIT 1")


def pauses(context: Context, projects: list[str]) -> dict[str, bool]:
    """Whether each of these is paused, and then any others that are."""
    with context.store.reading() as tx:
        meant = {name: pausing.names_that_pause(tx, name) for name in projects}
        others = [
            name for name in policy.current(tx).paused_projects if not any(name in each for each in meant.values())
        ]
    return {name: bool(names) for name, names in meant.items()} | dict.fromkeys(others, True)


def activity(context: Context) -> Activity:
    """Of the active memories, and of all turns."""
    with context.store.reading() as tx:
        active = visibility.visible(tx, context, all_projects=True).active(context.settings.now())
        query = f"SELECT n, created / {_QUARTER_HOUR} FROM memories NOT INDEXED WHERE {active.sql}"
        copied_from = dict(tx.db.execute(_COPIES).fetchall())
        dated = [(_original(n, copied_from), quarter) for n, quarter in tx.db.execute(query, active.parameters)]
        seen = turn_visibility.visible(tx, context, all_projects=True)
        query = f"SELECT created / {_QUARTER_HOUR}, host FROM turns WHERE {seen.sql}"
        turns = Counter(tx.db.execute(query, seen.parameters))
    memories: Counter[tuple[int, str]] = Counter()
    for some in inputs.batches(dated, _UNSEALED_AT_ONCE):  # other calls get their turn in between
        with context.store.reading() as tx:
            writers = tx.per_connection(_Writers)
            unknown = tx.entries(n for n, _ in some if n not in writers)
            writers.update({entry.n: entry.fields["source"] for entry in unknown if not entry.stripped})
            memories.update((quarter, writers[n]) for n, quarter in some if n in writers)
    return Activity(_by_day(memories), _by_day(turns))


def _original(n: int, copied_from: dict[int, int]) -> int:
    while n in copied_from:
        n = copied_from[n]
    return n


def _by_day(by_quarter_hour: Counter[tuple[int, str]]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for (quarter, writer), count in by_quarter_hour.items():
        counts[times.local_day(times.iso(quarter * _QUARTER_HOUR)), writer] += count
    return counts
