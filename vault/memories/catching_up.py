"""Making the vectors that memories lack, and then examining them. Until then they are found by keywords.

Each function returns warnings.
"""

from vault.context import Context
from vault.errors import ModelError, RemoteError
from vault.memories import examining
from vault.search import tables
from vault.search.embedding import choice


def fill_in(context: Context, seconds: float = float("inf"), *, download: bool = True) -> list[str]:
    """Make missing vectors, if the model can be had."""
    warnings = _fill_vectors(context, seconds, download=download)
    examining.examine_recent(context)
    return warnings


def _fill_vectors(context: Context, seconds: float, *, download: bool) -> list[str]:
    from vault.search import vectors

    cause = "`memseal reembed` or a running server makes them."
    with context.store.reading() as tx:
        model = choice.current(tx)
        if not tables.pending_vectors(tx, model.number):
            return []
    try:
        embedder = context.models.embedder(model, wait=None if download else 0)
        vectors.fill(context.store, model, embedder, seconds=seconds)
    except (ModelError, RemoteError) as error:
        cause = error.message
    with context.store.reading() as tx:
        waiting = tables.pending_vectors(tx, choice.current(tx).number)
    return [f"{waiting:,} memories are found by keywords until their vectors are made. {cause}"] if waiting else []


def after_writing(context: Context) -> list[str]:
    """After a write that made no vectors of its own."""
    context.models.behind.set()
    seconds = context.patience.vector_seconds_after_writing
    return fill_in(context, seconds, download=False) if seconds else []


def after_receiving(context: Context) -> list[str]:
    """After records have come from a replica, a backup or a damaged database."""
    seconds = context.patience.vector_seconds_after_receiving
    return fill_in(context, seconds) if seconds else []
