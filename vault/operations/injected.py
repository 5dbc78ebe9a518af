"""Which memories the hooks have already given to a conversation. It is a sealed row of ids, kept on this device."""

from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256

from vault.context import Context
from vault.errors import BusyError, StorageError
from vault.store.write_lock import BRIEFLY

_SPACE = "injected"
# The oldest are dropped by count. An expiry would have the whole file rewritten, for rows that hold no text.
_MOST_CONVERSATIONS = 100


def ids(context: Context, conversation: str) -> list[str] | None:
    """None for one that has been given nothing since it began or was compacted."""
    with context.store.reading() as tx:
        row = tx.local.get(_SPACE, _key(conversation)) if conversation else None
    return row["ids"] if row else None


def note(context: Context, conversation: str, given: Collection[str] | None) -> None:
    """`given` is all that it has by now. Behind a busy writer this is left undone, which costs only a repetition."""
    if not conversation or not context.store.is_open:
        return
    with suppress(BusyError, StorageError), context.store.writing(create=False, seconds=5 * BRIEFLY) as tx:
        tx.local.delete(_SPACE, _key(conversation))  # so that it counts as the newest
        if given is not None:
            tx.local.put(_SPACE, _key(conversation), {"ids": list(given)})
        if tx.local.count(_SPACE) > _MOST_CONVERSATIONS:
            [(oldest, _)] = tx.local.items(_SPACE, limit=1)
            tx.local.delete(_SPACE, oldest)


def _key(conversation: str) -> str:
    """The host chooses the name, so it may be of any length."""
    return sha256(conversation.encode(errors="replace")).hexdigest()
