"""Which memories a briefing has room for. Each sort gets a share, and what one leaves over goes to the others."""

from collections import deque
from typing import NamedTuple

from vault.base import times
from vault.base.vocabulary import HALF_LIFE_DAYS
from vault.memories import flags, suspects
from vault.memories.rows import Clause, Row
from vault.search import tables
from vault.store.transaction import Transaction

LINE_TOKENS = 17  # the bullet, the kind, the id, the date and the line break


class Sort(NamedTuple):
    share: float
    kinds: tuple[str, ...]
    words: tuple[str, ...] = ()  # of which its text or tags have one; no kind stands for a decision or a pitfall


_KNOWN = ("fact", "procedure", "event")
# In the order in which they are shown. A memory belongs to the first that it fits.
_SORTS = (
    Sort(4, ("rule",)),
    Sort(2, ("preference",)),
    Sort(2, _KNOWN, ("decision", "decided", "chose", "chosen", "opted", "adr")),
    Sort(2.5, _KNOWN, ("gotcha", "pitfall", "beware", "caveat", "workaround", "footgun", "quirk")),
    Sort(1.5, ("task",)),
    Sort(2, ("procedure",)),
    Sort(2.5, ("fact",)),
    Sort(0.5, ("event",)),
)
# A memory's weight is at most 1.025, which suits a recall's near ties. Here it must compete with freshness, which
# can double a score, so it is raised to a power that makes the most reinforced memory count about 1.5 times.
_WEIGHT_EXPONENT = 16
_OWN_PROJECT = 1.25  # against the global scope, which was also filled in other projects


def choose(tx: Transaction, seen: Clause, projects: list[str], room: int, but: list[Row]) -> list[Row]:
    """Whole memories that fit in `room` tokens, without any that is outdated or seems replaced, and each text once."""
    waiting = _contenders(tx, seen, projects, room, but)
    chosen: dict[Sort, list[Row]] = {sort: [] for sort in _SORTS}
    spent = dict.fromkeys(_SORTS, 0)
    texts = {row.fingerprint for row in but}  # a project and the global scope may hold the same
    for longest in (room // 4, room):  # a long memory gets only the room that the shorter ones leave
        queues = {sort: deque(row for row in waiting[sort] if row.tokens <= longest) for sort in _SORTS}
        waiting = {sort: [row for row in waiting[sort] if row.tokens > longest] for sort in _SORTS}
        while sorts := [sort for sort in _SORTS if queues[sort]]:
            sort = min(sorts, key=lambda sort: spent[sort] / sort.share)
            row = queues[sort].popleft()
            cost = row.tokens + LINE_TOKENS
            if cost <= room and row.fingerprint not in texts and _is_current(tx, row, seen):
                texts.add(row.fingerprint)
                chosen[sort].append(row)
                spent[sort] += cost
                room -= cost
    return [row for rows in chosen.values() for row in rows]


def _is_current(tx: Transaction, row: Row, seen: Clause) -> bool:
    return not flags.has(tx, row, flags.OUTDATED) and not suspects.successor(tx, row, seen)


def _contenders(tx: Transaction, seen: Clause, projects: list[str], room: int, but: list[Row]) -> dict[Sort, list[Row]]:
    """Best first. Within a kind only age and reinforcement differ, so the top of each index holds the winners."""
    now, most = tx.settings.now(), 2 * room // LINE_TOKENS  # enough for one sort alone, even if half seem replaced
    fitting = seen.active(now).also("tokens <= ?", room - LINE_TOKENS)
    in_each = [fitting.also("project = ?", project) for project in projects]
    raised = [row for here in in_each for row in here.also("weight > 1").rows(tx, "ORDER BY weight DESC LIMIT ?", most)]

    def salience(row: Row) -> tuple[float, int, int]:
        freshness = 0.5 ** (max(now - row.touched, 0) / times.DAY / HALF_LIFE_DAYS[row.kind])
        nearness = _OWN_PROJECT if row.project else 1
        return nearness * (1 + freshness) * row.weight**_WEIGHT_EXPONENT, row.touched, row.n

    taken, found = set(but), {}
    for sort in _SORTS:
        if sort.words:
            with_words = fitting.also(f"n IN ({tables.ROWS_WITH_A_WORD})", " OR ".join(sort.words))
            rows = with_words.rows(tx, "ORDER BY n DESC LIMIT ?", most, by_row=True)
        else:
            of_kind = [here.also("kind = ?", *sort.kinds) for here in in_each]
            rows = raised + [row for each in of_kind for row in each.rows(tx, "ORDER BY touched DESC LIMIT ?", most)]
        found[sort] = sorted({row for row in rows if row.kind in sort.kinds} - taken, key=salience, reverse=True)
        taken.update(found[sort])
    return found
