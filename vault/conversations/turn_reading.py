"""Listing conversations, and reading one within a budget."""

import re
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from vault.base import inputs, times, token_estimate
from vault.base.vocabulary import HOSTS_OF_TURNS, MOST_TOKENS, SENSITIVITIES
from vault.context import Context
from vault.conversations import titles, turn_visibility
from vault.conversations.turns import OLDEST_FIRST, TurnRow, Where
from vault.errors import AmbiguousIdError, InvalidInputError, NotFoundError
from vault.ledger.records import Fields
from vault.memories import fold, visibility
from vault.memories.filters import AskedFilters, Filters
from vault.store.transaction import Transaction
from vault.types import Conversation, Conversations, ReadTurns, Turn

_MOST_LISTED = 1000
_TOKENS_AROUND_A_TURN = 120  # its ids, title, host and time
_CURSOR = re.compile(r"([0-9a-f-]{36})_(-?\d{1,16})")  # an id, and a place in its turn or its conversation's time


class Named(NamedTuple):
    """What an id stands for: a turn, or else a whole conversation."""

    conversation: str
    turn: TurnRow | None


class TurnPage(NamedTuple):
    """Some whole turns of one conversation."""

    conversation: Conversation
    turns: list[Turn]
    private: set[str]  # the ids of those that are pii
    skipped: int  # the turns before them
    earlier: str | None  # the id of a turn on the page before
    later: str | None


def show(row: TurnRow, fields: Fields, title: str) -> Turn:
    return Turn(row.id, row.conversation, title, row.host, times.iso(row.created), fields["user"], fields["assistant"])


def find(tx: Transaction, seen: Where, id: object) -> Named:
    prefix = visibility.id_prefix(id)
    bounds = prefix, f"{prefix}~"
    found = [Named(row.conversation, row) for row in seen.also("id BETWEEN ? AND ?", *bounds).rows(tx, "LIMIT 2")]
    of_conversations = seen.also("conversation BETWEEN ? AND ?", *bounds).rows(tx, "GROUP BY conversation LIMIT 2")
    found += [Named(row.conversation, None) for row in of_conversations]
    if len(found) > 1:
        raise AmbiguousIdError(f"More than one id begins with {prefix}.", "give more of the id")
    if not found:
        raise NotFoundError(
            f"No turn or conversation has the id {prefix}.", "take an id from a search or a list of conversations"
        )
    return found[0]


def list_conversations(
    context: Context,
    since: str | datetime | None,
    until: str | datetime | None,
    host: str | None,
    limit: int,
    cursor: str | None,
    *,
    all_projects: bool,
    skipped: int = 0,
) -> Conversations:
    inputs.number("limit", limit, 1, _MOST_LISTED)
    with context.store.reading() as tx:
        seen = turn_visibility.visible(tx, context, all_projects=all_projects)
        matching = narrowed(seen, Filters.read(tx, AskedFilters(since=since, until=until)), host_name(host))
        query = f"SELECT max(created), conversation FROM turns WHERE {matching.sql} GROUP BY 2 ORDER BY 1 DESC, 2 DESC"
        every = tx.db.execute(query, matching.parameters).fetchall()
        after = cursor and _read_cursor(cursor)[::-1]
        rest = [each for each in every if not after or each < after][skipped:]
        listed = summaries(tx, seen.among("conversation", [id for _, id in rest[:limit]]), seen)
    last_time, last_id = rest[limit - 1] if len(rest) > limit else (0, "")
    return Conversations(listed, len(every), f"{last_id}_{last_time}" if last_id else None)


def host_name(host: object) -> str | None:
    return inputs.choice("host", host, HOSTS_OF_TURNS) if host else None


def narrowed(seen: Where, filters: Filters, host: str | None) -> Where:
    for condition, value in (("host = ?", host), ("created >= ?", filters.since), ("created <= ?", filters.until)):
        if value is not None:
            seen = seen.also(condition, value)
    return seen


def summaries(tx: Transaction, chosen: Where, seen: Where) -> list[Conversation]:
    """Of the chosen turns, by conversation, the latest first."""
    query = "SELECT conversation, host, project, min(created), max(created), count(*) FROM turns "
    query += f"WHERE {chosen.sql} GROUP BY 1 ORDER BY 5 DESC, 1 DESC"
    return [
        Conversation(
            id,
            titles.shown(tx, seen, id),
            host,
            fold.renamed(tx, project) or None,
            times.iso(first),
            times.iso(last),
            count,
        )
        for id, host, project, first, last, count in tx.db.execute(query, chosen.parameters).fetchall()
    ]


def summary_of(tx: Transaction, seen: Where, conversation: str) -> Conversation:
    return summaries(tx, seen.also("conversation = ?", conversation), seen)[0]


def page_with(context: Context, id: str, size: int) -> TurnPage:
    """The page of `size` turns that has this turn or, given a conversation's id, its first page."""
    with context.store.reading() as tx:
        seen = turn_visibility.readable_by_id(tx, context)
        conversation, wanted = find(tx, seen, id)
        summary = summary_of(tx, seen, conversation)
        rows = seen.also("conversation = ?", conversation).rows(tx, OLDEST_FIRST)
        start = rows.index(wanted) // size * size if wanted else 0
        shown = rows[start : start + size]
        return TurnPage(
            conversation=summary,
            turns=[show(row, tx.entry(row.n).fields, summary.title) for row in shown],
            private={row.id for row in shown if SENSITIVITIES[row.sensitivity] == "pii"},
            skipped=start,
            earlier=rows[start - 1].id if start else None,
            later=rows[start + size].id if start + size < len(rows) else None,
        )


def read(context: Context, id: str, max_tokens: int, cursor: str | None) -> ReadTurns:
    """Whole turns while they fit. Only a turn that is too long for the whole budget comes in parts."""
    room = inputs.number("max_tokens", max_tokens, 1, MOST_TOKENS)
    shown: list[Turn] = []
    with context.store.reading() as tx:
        seen = turn_visibility.readable_by_id(tx, context)
        conversation, start = find(tx, seen, id)
        rows, offset = seen.also("conversation = ?", conversation).rows(tx, OLDEST_FIRST), 0
        if cursor:
            turn_id, offset = _read_cursor(cursor)
            if not (start := next((row for row in rows if row.id == turn_id), None)) or offset < 0:
                raise _bad_cursor()
        title = titles.shown(tx, seen, conversation)
        for row in rows[rows.index(start) if start else 0 :]:
            turn = _part(show(row, tx.entry(row.n).fields, title), offset)
            text = turn.user + turn.assistant
            length = token_estimate.length_within(text, room)
            if shown and (room < 0 or length < len(text)):
                return ReadTurns(shown, f"{row.id}_0")
            if (length := max(length, 1)) < len(text):
                return ReadTurns([_part(turn, 0, length)], f"{row.id}_{offset + length}")
            shown.append(turn)
            room, offset = room - token_estimate.estimate(text) - _TOKENS_AROUND_A_TURN, 0
    return ReadTurns(shown, None)


def _part(turn: Turn, start: int, end: int | None = None) -> Turn:
    """The positions count through the user's message and on through the reply."""
    if not start and end is None:
        return turn
    before = len(turn.user)
    reply = turn.assistant[max(start - before, 0) : None if end is None else max(end - before, 0)]
    return replace(turn, user=turn.user[start:end], assistant=reply, is_partial=True)


def _read_cursor(cursor: object) -> tuple[str, int]:
    if not (isinstance(cursor, str) and (parts := _CURSOR.fullmatch(cursor.strip()))):
        raise _bad_cursor()
    return parts[1], int(parts[2])


def _bad_cursor() -> InvalidInputError:
    return InvalidInputError("That cursor leads nowhere.", "give the one from the last reply, or none to start again")
