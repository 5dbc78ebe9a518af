"""Which memories the hooks have already given to a conversation. It is a sealed row of ids, kept on this device."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from vault.context import Context
from vault.errors import BusyError, StorageError
from vault.store.transaction import Transaction
from vault.store.write_lock import BRIEFLY

SPACE = "injected"
# The oldest are dropped by count. An expiry would have the whole file rewritten, for rows that hold no text.
_MOST_CONVERSATIONS = 100


class Given(NamedTuple):
    """What a conversation has had since it began or was compacted."""

    ids: Sequence[str] = ()
    has_briefing: bool = False
    was_compacted: bool = False  # and has had no briefing since


def so_far(context: Context, conversation: str) -> Given:
    with context.store.reading() as tx:
        return _read(tx, conversation)


def claim_briefing(context: Context, conversation: str, ids: Sequence[str], *, is_emptied: bool) -> bool:
    """Whether the caller is to give the briefing. Of two hooks that a host runs side by side, only one is."""

    def with_briefing(given: Given) -> Given | None:
        if is_emptied:
            return Given(ids, has_briefing=True)
        return None if given.has_briefing else Given([*given.ids, *ids], has_briefing=True)

    return _change(context, conversation, with_briefing)


def claim_memories(context: Context, conversation: str, ids: Sequence[str]) -> bool:
    """Whether the caller is to give these memories, which it is unless another hook has given one of them."""

    def with_memories(given: Given) -> Given | None:
        return None if set(ids) & set(given.ids) else given._replace(ids=[*given.ids, *ids])

    return _change(context, conversation, with_memories)


def start_anew(context: Context, conversation: str) -> None:
    _change(context, conversation, lambda _: Given(was_compacted=True))


def _change(context: Context, conversation: str, changed: Callable[[Given], Given | None]) -> bool:
    """False if `changed` declines. Behind a busy writer nothing is noted, which costs only a repetition."""
    if not conversation or not context.store.is_open:
        return True
    with suppress(BusyError, StorageError), context.store.writing(create=False, seconds=5 * BRIEFLY) as tx:
        if (given := changed(_read(tx, conversation))) is None:
            return False
        tx.local.delete(SPACE, _key(conversation))  # so that it counts as the newest
        tx.local.put(SPACE, _key(conversation), given._asdict())
        if tx.local.count(SPACE) > _MOST_CONVERSATIONS:
            [(oldest, _)] = tx.local.items(SPACE, limit=1)
            tx.local.delete(SPACE, oldest)
    return True


def _read(tx: Transaction, conversation: str) -> Given:
    row = tx.local.get(SPACE, _key(conversation)) if conversation else None
    if not row:
        return Given()
    return Given(row["ids"], row.get("has_briefing", True), row.get("was_compacted", False))  # older ones have only ids


def _key(conversation: str) -> str:
    """The host chooses the name, so it may be of any length."""
    return sha256(conversation.encode(errors="replace")).hexdigest()
