"""Erasing turns: those that the owner chooses, and those that have outlived the policy's `conversation_days`."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from vault.base import inputs, times
from vault.context import Context
from vault.conversations import titles, turn_reading, turn_visibility
from vault.conversations.turns import EVERY_TURN, OLDEST_FIRST, Where
from vault.errors import BusyError, InvalidInputError, NotFoundError, StorageError
from vault.masking.names import project_name
from vault.memories import fold, visibility
from vault.memories.erasure import erase_everywhere
from vault.store.transaction import Transaction
from vault.store.write_lock import BRIEFLY, PATIENTLY
from vault.types import ConversationsErased

_MOST_IDS = 1_000_000
_EXPIRED_AT_ONCE = 100


def erase(
    context: Context, ids: Sequence[str], project: str | None, until: str | datetime | None, *, dry_run: bool
) -> ConversationsErased:
    prefixes = list(map(visibility.id_prefix, inputs.texts("id", ids, _MOST_IDS, inputs.MAX_NAME)))
    if not prefixes and project is None and until is None:
        raise InvalidInputError("No conversations are chosen.", "give ids, a project or a time up to which to erase")
    with context.store.changing_many(dry_run=dry_run) as tx:
        chosen = _filtered(tx, project, until)
        named = [
            turn_reading.find(tx, EVERY_TURN, prefix) for prefix in prefixes if not visibility.erased_id(tx, prefix)
        ]
        whole = [each.conversation for each in named if each.turn is None]
        if prefixes:
            single = [each.turn.id for each in named if each.turn]
            chosen = chosen.among("id", [*single, *(row.id for row in chosen.among("conversation", whole).rows(tx))])
        rows, conversations = chosen.rows(tx, OLDEST_FIRST), turn_reading.summaries(tx, chosen, EVERY_TURN)
        # A conversation's own id also takes the turns that it gains later, or that another device has not yet sent.
        doomed = [*(whole if project is None and until is None else []), *(row.id for row in rows)]
        if not dry_run:
            erase_everywhere(tx, [*doomed, *titles.ids_of(row.conversation for row in rows)])
    if not dry_run:
        context.store.finish_erasing("What was chosen")
    warnings = ["The hosts' own transcripts still hold this in plain text."] if rows else []
    return ConversationsErased(len(rows), conversations, doomed, dry_run, warnings)


def _filtered(tx: Transaction, project: str | None, until: str | datetime | None) -> Where:
    chosen = EVERY_TURN
    if project is not None:
        name = fold.renamed(tx, project_name(project))
        chosen = turn_visibility.in_projects(tx, chosen, [name])
        if not chosen.first(tx):
            raise NotFoundError(f"No project named {name} has conversations.", "`memseal projects` lists the names")
    if until is not None:
        chosen = chosen.also("created <= ?", times.span("until", until, tx.settings.now())[1])
    return chosen


def count_older_than(context: Context, days: int) -> int:
    with context.store.reading() as tx:
        return EVERY_TURN.also("created < ?", turn_visibility.start_of_last(tx, days)).total(tx)


def erase_expired(context: Context) -> bool:
    """Returns whether there were any. No read shows them meanwhile, and others can write."""
    erased = 0
    while count := _erase_some_expired(context, PATIENTLY):
        context.settings.progress("Erasing expired turns", erased := erased + count, None)
        context.store.let_others_write()
    return bool(erased)


def erase_expired_if_free(context: Context) -> None:
    """For a caller whose own job must not depend on it. Where many have expired, this takes only the oldest."""
    with suppress(BusyError, StorageError):
        if _erase_some_expired(context, BRIEFLY):
            context.store.clear_traces_if_free()


def _erase_some_expired(context: Context, seconds_for_lock: float) -> int:
    with context.store.reading() as tx:
        if not expired(tx).first(tx):
            return 0
    with context.store.writing(create=False, seconds=seconds_for_lock) as tx:
        rows = expired(tx).rows(tx, "ORDER BY created LIMIT ?", _EXPIRED_AT_ONCE)
        erase_everywhere(tx, [*(row.id for row in rows), *titles.ids_of(row.conversation for row in rows)])
    return len(rows)


def expired(tx: Transaction) -> Where:
    oldest = turn_visibility.oldest_kept(tx)
    return Where("0") if oldest is None else EVERY_TURN.also("created < ?", oldest)
