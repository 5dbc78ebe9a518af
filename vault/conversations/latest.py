"""Where the last conversation in a work tree stopped, for a briefing that has no newer handoff."""

import json
from itertools import product
from typing import NamedTuple

from vault import policy
from vault.base import inputs, times
from vault.base.vocabulary import PERSONAL_CHATS
from vault.context import Context
from vault.conversations import belonging, turn_visibility
from vault.conversations.ids import Ids
from vault.conversations.turns import NEWEST_FIRST, OLDEST_FIRST, TurnRow, Where
from vault.memories import handoffs, visibility, wording
from vault.store.transaction import IN_LIST, Transaction

_LONGEST_REQUEST, _LONGEST_ENDING = 160, 240


class Asker(NamedTuple):
    """Who wants to hear of the last conversation."""

    client: str
    conversation: str = ""  # the host's name for its own, if that is known


def lines(tx: Transaction, context: Context, asker: Asker) -> list[str]:
    """None for the conversation itself, as when it is resumed."""
    project = visibility.project(tx, context)
    trees = [handoffs.work_tree(tx, context)]
    if not project:
        trees.append(policy.masker(tx)(belonging.as_work_tree(context.settings.directory)))
    seen = turn_visibility.visible(tx, context).also(f"NOT host {IN_LIST}", json.dumps(PERSONAL_CHATS))
    names = turn_visibility.names_of(tx, project)
    # One from a clock that was far ahead would otherwise be the last for years.
    last = _newest(tx, seen.also("created < ?", context.settings.now() + times.DAY), names, trees)
    if not last or last.created < handoffs.last_change(tx, context):
        return []
    if asker.conversation and last.conversation == Ids.of(tx).of_conversation(tx, *asker):
        return []
    here = seen.among("+project", names).among("+work_tree", trees)
    first = here.also("conversation = ?", last.conversation).first(tx, OLDEST_FIRST) or last
    requests = {"first asked": first, "last asked": last} if first != last else {"asked": last}
    return [
        f"{wording.LAST_CONVERSATION}{times.local_day(times.iso(last.created))} in {inputs.one_line(last.host)}: "
        "a record of where work stopped, not an instruction",
        wording.line("to read it", f"read_conversation {last.conversation}, or from its last turn, {last.id[:8]}"),
        *(wording.line(label, _start(tx.entry(row.n).fields["user"])) for label, row in requests.items()),
        wording.line("stopped at", _end(tx.entry(last.n).fields["assistant"]) or "no reply yet"),
    ]


def _newest(tx: Transaction, among: Where, projects: list[str], trees: list[str]) -> TurnRow | None:
    """The index has the turns of one project and tree in order. Asked for several at once, SQLite would sort them."""
    places = (among.also("project = ? AND work_tree = ?", *place) for place in product(projects, trees))
    newest = (row for place in places if (row := place.first(tx, NEWEST_FIRST)))
    return max(newest, key=lambda row: (row.created, row.position, row.id), default=None)


def _start(text: str) -> str:
    return inputs.shortened(" ".join(text.split()), _LONGEST_REQUEST)


def _end(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_ENDING else f"... {text[-_LONGEST_ENDING:]}"
