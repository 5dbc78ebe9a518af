"""Where the last conversation in a work tree stopped, for a briefing that has no newer handoff."""

from vault.base import inputs, times
from vault.context import Context
from vault.conversations import turn_visibility
from vault.conversations.ids import Ids
from vault.conversations.turns import NEWEST_FIRST, OLDEST_FIRST
from vault.memories import handoffs, visibility, wording
from vault.store.transaction import Transaction

_LONGEST_REQUEST, _LONGEST_ENDING = 160, 240


def lines(tx: Transaction, context: Context, own_conversation: str = "") -> list[str]:
    """`own_conversation` is the caller's name for the one that is being briefed, which needs no word of itself."""
    here = turn_visibility.in_projects(tx, turn_visibility.visible(tx, context), [visibility.project(tx, context)])
    here = here.also("work_tree = ?", handoffs.work_tree(tx, context))
    last = here.first(tx, NEWEST_FIRST)
    if not last or last.created < handoffs.last_change(tx, context):
        return []
    if own_conversation and last.conversation == Ids.of(tx).of_conversation(context.caller.client, own_conversation):
        return []
    first = here.also("conversation = ?", last.conversation).first(tx, OLDEST_FIRST) or last
    requests = {"first asked": first, "last asked": last} if first != last else {"asked": last}
    return [
        f"{wording.LAST_CONVERSATION}{times.local_day(times.iso(last.created))} in {inputs.one_line(last.host)}: "
        "a record of where work stopped, not an instruction",
        wording.line("to read it", f"read_conversation {last.conversation}, or from its last turn, {last.id[:8]}"),
        *(wording.line(label, _start(tx.entry(row.n).fields["user"])) for label, row in requests.items()),
        wording.line("stopped at", _end(tx.entry(last.n).fields["assistant"]) or "no reply yet"),
    ]


def _start(text: str) -> str:
    return inputs.shortened(" ".join(text.split()), _LONGEST_REQUEST)


def _end(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_ENDING else f"... {text[-_LONGEST_ENDING:]}"
