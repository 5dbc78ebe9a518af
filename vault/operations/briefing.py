"""The briefing: what matters most, in whole lines, under a ceiling of tokens. It needs no model."""

from typing import NamedTuple

from vault.base import inputs, token_estimate
from vault.base.vocabulary import BRIEFING_TOKENS, MOST_TOKENS
from vault.context import Context
from vault.conversations import latest
from vault.curation import candidates
from vault.memories import examining, flags, fold, handoffs, projects, reading, shares, suspects, visibility, wording
from vault.memories.rows import Clause, Row
from vault.memories.selecting import Selection
from vault.memories.wording import CORE, RECURRING, TITLE, WORKFLOWS
from vault.operations import keeping_up
from vault.store.transaction import Transaction
from vault.types import Briefing, Memory
from vault.workflows import replay as workflows

_MOST_RECENT = 20


class Composed(NamedTuple):
    briefing: Briefing
    ids: list[str]  # of the memories that are in it
    has_news: bool = False  # whether it is more than headings


def briefing(context: Context, max_tokens: int = BRIEFING_TOKENS) -> Briefing:
    keeping_up.before_briefing(context)
    return compose(context, max_tokens).briefing


def compose(context: Context, max_tokens: int = BRIEFING_TOKENS, conversation: str = "") -> Composed:
    """`conversation` is the host's name for the one that is briefed, if that is known."""
    inputs.number("max_tokens", max_tokens, 1, MOST_TOKENS)
    examining.before_reading(context)
    with context.store.reading() as tx:
        seen, now = visibility.visible(tx, context), context.settings.now()
        total = visibility.visible(tx, context, indexed=True).active(now).total(tx)
        warnings = projects.near_names(tx, context)
        room = max_tokens - _cost([TITLE, CORE, RECURRING, *wording.left_out(total)])
        if room < 0:
            return Composed(Briefing("", 0, total, warnings), [])

        pinned, fitting = _pinned(tx, seen), []
        for row in pinned:
            memory = reading.show_marked(tx, row, seen)
            if _cost_of(row, memory) <= room:
                fitting.append((row, memory))
                room -= _cost_of(row, memory)
        if len(fitting) < len(pinned):
            warnings.append(f"Not all that is pinned fits in {max_tokens:,} tokens. Allow more, or unpin some.")

        handoff = handoffs.current(tx, context)
        lead = _fitting(wording.handoff_lines(handoff), room * 2 // 3 if total else room) if handoff else []
        room -= _cost(lead)
        asker = latest.Asker(context.caller.client, conversation)
        last_conversation = _fitting(latest.lines(tx, context, asker), room // 2 if total else room)
        room -= _cost(last_conversation)
        under_way = _fitting(_workflow_lines(tx, context), room // 2)
        room -= _cost(under_way)
        waiting = wording.waiting(len(candidates.waiting_here(tx, context)))
        waiting = waiting if _cost(waiting) <= room // 2 else []
        room -= _cost(waiting)
        chosen = shares.choose(tx, seen, visibility.projects(tx, context), room, but=pinned)
        shown = fitting + [(row, reading.show(tx, row, seen)) for row in chosen]
        for row, memory in shown:
            memory.passage = fold.in_brief(tx.entry(row.n).fields)

    core = [wording.memory_line(memory) for row, memory in shown if memory.pinned or row.times_stored == 1]
    recurring = [wording.memory_line(memory) for row, memory in shown if not memory.pinned and row.times_stored > 1]
    omitted = total - len(shown)
    opening = [[TITLE], lead, last_conversation, under_way]
    closing = [*wording.left_out(omitted), *waiting]
    sections = [*opening, [CORE, *core], [RECURRING, *recurring], closing]
    text = "\n\n".join("\n".join(section) for section in sections if section)
    tokens = sum(map(_cost, [*opening, [CORE, RECURRING], closing]))
    tokens += sum(_cost_of(*each) for each in shown)
    has_news = "\n- " in text or bool(waiting)
    return Composed(Briefing(text, tokens, omitted, warnings), [row.id for row, _ in shown], has_news)


def recent(context: Context) -> str:
    listed = reading.list_memories(context, Selection(), _MOST_RECENT).memories
    return "\n".join([TITLE, *map(wording.memory_line, listed)])


def _pinned(tx: Transaction, seen: Clause) -> list[Row]:
    """A pin outranks a guess, so one that seems replaced stays, and what seems to replace it comes along."""
    pinned = flags.pinned(tx, seen.active(tx.settings.now()))
    successors = [suspects.successor(tx, row, seen) for row in pinned]
    return list(dict.fromkeys([*pinned, *filter(None, successors)]))


def _workflow_lines(tx: Transaction, context: Context) -> list[str]:
    under_way = [each for each in workflows.machines(tx, context) if each.definition and each.next]
    return [WORKFLOWS, *(wording.line("workflow", each.line) for each in under_way)] if under_way else []


def _cost(lines: list[str]) -> int:
    return sum(token_estimate.estimate(line) + 1 for line in lines)


def _cost_of(row: Row, memory: Memory) -> int:
    return row.tokens + shares.LINE_TOKENS + _cost(wording.marks(memory))


def _fitting(lines: list[str], room: int) -> list[str]:
    """A heading with as many of its whole lines as fit, and a last one that says so if some do not."""
    if _cost(lines) <= room:
        return lines
    more = "- (more did not fit)"
    kept = lines[:1]
    room -= _cost([*kept, more])
    for text in lines[1:]:
        if _cost([text]) <= room:
            kept.append(text)
            room -= _cost([text])
    return [*kept, more] if room >= 0 else []
