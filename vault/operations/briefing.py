"""The briefing: what matters most, in whole lines, under a ceiling of tokens. It needs no model."""

from vault.base import inputs, times, token_estimate
from vault.base.vocabulary import BRIEFING_TOKENS, HALF_LIFE_DAYS, KINDS
from vault.context import Context
from vault.memories import handoffs, projects, reading, visibility
from vault.memories.filters import AskedFilters
from vault.memories.rows import Row
from vault.memories.wording import CORE, RECURRING, TITLE, WORKFLOWS, dated_line, handoff_lines, line
from vault.store.transaction import Transaction
from vault.types import Briefing
from vault.workflows import replay as workflows

MAX_TOKENS = 1_000_000
_MOST_RECENT = 20
_LINE_TOKENS = 7  # the bullet, the kind and the line break
# What must be obeyed comes before what is merely known, and that before what has passed.
_IMPORTANCE = {"rule": 1.3, "preference": 1.2, "procedure": 1.05, "fact": 1.0, "task": 1.0, "event": 0.8}
# A memory's weight is at most 1.025, which suits a recall's near ties. Here it must compete with freshness, which
# can double a score, so it is raised to a power that makes the most reinforced memory count about 1.5 times.
_WEIGHT_EXPONENT = 16


def briefing(context: Context, max_tokens: int = BRIEFING_TOKENS) -> Briefing:
    inputs.number("max_tokens", max_tokens, 1, MAX_TOKENS)
    with context.store.reading() as tx:
        now = context.settings.now()
        total = visibility.visible(tx, context, indexed=True).active(now).total(tx)
        warnings = projects.near_names(tx, context)
        frame = [TITLE, CORE, RECURRING]
        room = max_tokens - sum(token_estimate.estimate(line) + 2 for line in frame)
        if room < 0:
            return Briefing("", 0, total, warnings)
        lead = []
        if handoff := handoffs.current(tx, context):
            lead = _fitting(handoff_lines(handoff), room * 2 // 3 if total else room)
        room -= sum(token_estimate.estimate(line) + 2 for line in lead)
        under_way = [
            line("workflow", each.line) for each in workflows.machines(tx, context) if each.definition and each.next
        ]
        under_way = _fitting([WORKFLOWS, *under_way], room // 2) if under_way else []
        room -= sum(token_estimate.estimate(line) + 2 for line in under_way)
        chosen = _pack(_contenders(tx, context, room), room)
        lines = {row: line(row.kind, tx.entry(row.n).fields["text"]) for row in chosen}
    core = [CORE, *(text for row, text in lines.items() if row.times_stored == 1)]
    recurring = [RECURRING, *(text for row, text in lines.items() if row.times_stored > 1)]
    text = "\n\n".join("\n".join(section) for section in ([TITLE], lead, under_way, core, recurring) if section)
    tokens = sum(token_estimate.estimate(line) + 1 for line in text.split("\n"))
    return Briefing(text, tokens, total - len(chosen), warnings)


def recent(context: Context) -> str:
    listed = reading.list_memories(context, AskedFilters(), _MOST_RECENT).memories
    return "\n".join([TITLE, *map(dated_line, listed)])


def _fitting(lines: list[str], room: int) -> list[str]:
    """A heading with as many of its whole lines as fit, and a last one that says so if some do not."""
    costs = [token_estimate.estimate(line) + 2 for line in lines]
    if sum(costs) <= room:
        return lines
    more = "- (more did not fit)"
    kept, room = lines[:1], room - costs[0] - token_estimate.estimate(more) - 2
    for text, cost in zip(lines[1:], costs[1:], strict=True):
        if cost <= room:
            kept.append(text)
            room -= cost
    return [*kept, more] if room >= 0 else []


def _contenders(tx: Transaction, context: Context, room: int) -> list[Row]:
    """Best first. Within a kind only age and reinforcement differ, so the top of each index holds the winners."""
    now, most = context.settings.now(), room // (_LINE_TOKENS + 5) + 8
    fitting = visibility.visible(tx, context).active(now).also("tokens <= ?", room - _LINE_TOKENS)
    rows: set[Row] = set()
    for project in visibility.projects(tx, context):
        here = fitting.also("project = ?", project)
        raised = here.also("weight > 1").rows(tx, "ORDER BY weight DESC LIMIT ?", most)
        rows.update(
            raised, *(here.also("kind = ?", kind).rows(tx, "ORDER BY touched DESC LIMIT ?", most) for kind in KINDS)
        )

    def salience(row: Row) -> tuple[float, int, str]:
        freshness = 0.5 ** (max(now - row.touched, 0) / times.DAY / HALF_LIFE_DAYS.get(row.kind, 365))
        return _IMPORTANCE.get(row.kind, 1) * (1 + freshness) * row.weight**_WEIGHT_EXPONENT, row.touched, row.id

    return sorted(rows, key=salience, reverse=True)


def _pack(rows: list[Row], room: int) -> list[Row]:
    """Whole memories, in their order. A long one gets only the room that the shorter ones leave."""
    long, chosen = room // 4, set()
    for row in sorted(rows, key=lambda row: row.tokens > long):
        if row.tokens + _LINE_TOKENS <= room:
            chosen.add(row.n)
            room -= row.tokens + _LINE_TOKENS
    return [row for row in rows if row.n in chosen]
