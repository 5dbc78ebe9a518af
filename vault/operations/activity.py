"""How many memories and turns each day has brought, and from whom, for the page's charts."""

from collections import Counter
from typing import NamedTuple

from vault.base import inputs, times
from vault.context import Context
from vault.conversations import turn_visibility
from vault.memories import visibility

_QUARTER_HOUR = times.HOUR // 4  # every zone's midnight falls on one
_UNSEALED_AT_ONCE = 2000
# Whoever has only moved a memory, or changed its labels, did not write it.
_COPIES = """
    SELECT copy.n, old.n FROM memories copy CROSS JOIN memories old ON old.id = copy.parent
    WHERE copy.parent IS NOT NULL AND +old.fingerprint = copy.fingerprint AND old.stamp < copy.stamp"""


class Activity(NamedTuple):
    """Counts by day, in the owner's zone, and by who wrote them."""

    memories: Counter[tuple[str, str]]
    turns: Counter[tuple[str, str]]


class _Writers(dict[int, str]):
    """Who wrote each memory, by its row. No view holds that, so each is unsealed for it once."""


def by_day_and_writer(context: Context) -> Activity:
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
