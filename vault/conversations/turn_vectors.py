"""Making the vectors that turns lack. Until then they are found by keywords."""

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import TYPE_CHECKING

from vault.base import inputs
from vault.context import Context
from vault.conversations import turn_indexing
from vault.conversations.turn_indexing import FIRST_OF_REPLY, PREFIX
from vault.conversations.turns import EVERY_TURN, Where
from vault.errors import ModelError, RemoteError
from vault.search import tables
from vault.search.embedding import choice, cores
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.store.store import Store
from vault.store.transaction import Transaction

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Embedder

_BATCH = 128  # passages: about half a second of the default model, by which a slice of time may run over


def any_are_missing(tx: Transaction) -> bool:
    lacking = turn_indexing.lacking_vectors(choice.current(tx).number)
    return bool(tx.value(f"SELECT 1 FROM turn_messages WHERE {lacking} LIMIT 1"))


def fill_in(context: Context, seconds: float = inf, *, download: bool = True) -> list[str]:
    """Make missing vectors, if the model can be had. Returns a warning if any are still missing."""
    cause = "`memseal reembed` or a running server makes them."
    with context.store.reading() as tx:
        if not any_are_missing(tx):
            return []
        model = choice.current(tx)
    try:
        if seconds > 0:
            fill(context.store, model, context.models.embedder(model, wait=None if download else 0), seconds=seconds)
    except (ModelError, RemoteError) as error:
        cause = error.message
    with context.store.reading() as tx:
        waiting = turn_indexing.pending_vectors(tx, EVERY_TURN, choice.current(tx).number)
    turns = "1 turn is" if waiting == 1 else f"{waiting:,} turns are"
    return [f"{turns} found by keywords until the vectors are made. {cause}"] if waiting else []


def after_receiving(context: Context) -> list[str]:
    """After records have come from a replica, a backup or a damaged database."""
    context.models.behind.set()
    seconds = context.patience.vector_seconds_after_receiving
    return fill_in(context, seconds) if seconds else []


def fill(
    store: Store,
    model: Model,
    embedder: "Embedder",
    *,
    seconds: float = inf,
    most: int | None = None,
    among: Where = EVERY_TURN,
) -> None:
    """Embed at most so many passages, as `vectors.fill_from` does."""
    from vault.search import vectors

    def waiting(tx: Transaction) -> vectors.Waiting:
        messages = _waiting_messages(tx, model, among)
        passages = islice(_waiting_passages(store, model, tx.meta("file"), messages), most)
        return vectors.Waiting(sum(count for _, count in messages), inputs.batches(passages, _BATCH))

    def note(tx: Transaction, ids: list[int]) -> None:
        turn_indexing.note_vectors(tx, {id >> NUMBER_BITS for id in ids}, model.number)

    step = "Embedding conversations" if most is None else None
    with cores.leaving_one_free():
        vectors.fill_from(waiting, store, model, embedder, seconds, step=step, prefix=PREFIX, after_saving=note)


def _waiting_messages(tx: Transaction, model: Model, among: Where) -> list[tuple[int, int]]:
    """The id of each, and how many passages it has. The user's words come first, and the newest."""
    query = (
        f"SELECT turn_messages.id, passages FROM turn_messages CROSS JOIN turns ON n = turn_messages.id >> ? "
        f"WHERE {turn_indexing.lacking_vectors(model.number)} AND {among.sql} "
        f"ORDER BY turn_messages.id & {FIRST_OF_REPLY}, created DESC, n DESC"
    )
    return tx.db.execute(query, (NUMBER_BITS, *among.parameters)).fetchall()


def _waiting_passages(
    store: Store, model: Model, file: object, messages: list[tuple[int, int]]
) -> Iterator[tuple[int, str]]:
    """The id and text of each. No transaction is open while the caller has one."""
    from vault.search import vectors

    base = tables.model_range(model.number)[0]
    query = (
        "SELECT id FROM turn_passages WHERE id BETWEEN ? AND ? "
        "AND NOT EXISTS (SELECT 1 FROM turn_sketches WHERE turn_sketches.id = turn_passages.id + ?)"
    )
    for first, count in messages:
        with store.reading() as tx:
            if not vectors.still_holds(tx, model, file):
                return
            ids = tx.column(query, first, first + count - 1, base)
            pieces = turn_indexing.passages_of(tx.entry(first >> NUMBER_BITS).fields) if ids else {}
        yield from ((id, pieces[id & tables.LAST_PASSAGE].text) for id in ids)
