"""What agents in one project are given, and what is kept from them, for the owner to check."""

from dataclasses import replace
from typing import NamedTuple

from vault.context import Context
from vault.conversations import turn_visibility
from vault.memories import pausing, reading, visibility
from vault.memories.rows import Clause
from vault.operations import briefing, injection
from vault.store.transaction import Transaction
from vault.types import Briefing, Memory

_MOST_LISTED = 10


class Briefed(NamedTuple):
    briefing: Briefing
    is_paused: bool  # hooks then give nothing, though an agent may still ask
    withheld: list[Memory]  # the newest
    withheld_memories: int
    withheld_turns: int


class Prompted(NamedTuple):
    injected: str
    withheld: list[Memory]  # those that bear on the prompt


def at_the_start(context: Context) -> Briefed:
    agent = _as_agent(context)
    given = briefing.briefing(agent)
    with context.store.reading() as tx:
        withheld = _withheld(tx, context)
        newest = withheld.rows(tx, "ORDER BY created DESC LIMIT ?", _MOST_LISTED)
        owners_turns, agents_turns = (turn_visibility.visible(tx, each).total(tx) for each in (context, agent))
        return Briefed(
            briefing=given,
            is_paused=pausing.is_paused(tx, context),
            withheld=[reading.show(tx, row, withheld) for row in newest],
            withheld_memories=withheld.total(tx),
            withheld_turns=owners_turns - agents_turns,
        )


def with_a_prompt(context: Context, prompt: str) -> Prompted:
    """As in a conversation that has been given nothing yet."""
    injected, bearing_on_it = injection.for_prompt(_as_agent(context), prompt, ""), injection.about(context, prompt)
    with context.store.reading() as tx:
        withheld = _withheld(tx, context)
        return Prompted(injected, [each for each in bearing_on_it if withheld.also("id = ?", each.id).total(tx)])


def _as_agent(context: Context) -> Context:
    return replace(context, caller=context.caller.agent("memseal", confined=False, in_another_project=False))


def _withheld(tx: Transaction, context: Context) -> Clause:
    readable = visibility.of_sensitivities(visibility.reach(tx, _as_agent(context)).sensitivities)
    return visibility.visible(tx, context, indexed=True).active(context.settings.now()).also(f"NOT {readable.sql}")
