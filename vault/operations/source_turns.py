"""The turns from which a memory came, for the page: those that its evidence cites, or one that was under way."""

import re
from datetime import datetime
from typing import NamedTuple

from vault.base import times
from vault.context import Context
from vault.conversations import turn_reading, turn_visibility
from vault.conversations.turns import NEWEST_FIRST, TurnRow, Where
from vault.curation.spoken import TURN
from vault.memories import visibility
from vault.store.transaction import Transaction
from vault.types import Conversation, Explanation

_CITED_TURN = re.compile(rf"(?m)^{TURN} ([0-9a-f-]{{36}})(?:: )?")
_LONGEST_TURN = times.HOUR  # a memory that is written later than this is not taken to come from it


class SourceTurn(NamedTuple):
    id: str
    conversation: Conversation
    is_cited: bool  # false for a guess: it was only under way when the memory was written


def evidence_for(turn: str) -> str:
    """Evidence that cites a turn as a promotion does, but with no quotation, which would outlast the turn."""
    return f"{TURN} {visibility.id_prefix(turn)}"


def without_turn_ids(evidence: str) -> str:
    return _CITED_TURN.sub("", evidence)


def of_memory(context: Context, explained: Explanation) -> list[SourceTurn]:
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
