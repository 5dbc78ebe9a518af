"""Moving a vault to another model. The old one serves until every passage has a vector from the new."""

from dataclasses import replace
from typing import TYPE_CHECKING

from vault.base import files
from vault.context import Context
from vault.conversations import turn_indexing, turn_vectors
from vault.conversations.turns import EVERY_TURN
from vault.errors import ModelError, RemoteError
from vault.memories import examining
from vault.search import tables
from vault.search.embedding import choice
from vault.search.embedding.choice import Model
from vault.store.store import Store
from vault.store.transaction import Transaction
from vault.types import Reembedded

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Embedder


def reembed(context: Context, model: str | None, *, allow_remote: bool) -> Reembedded:
    store = context.store
    with store.reading() as tx:
        target = choice.upcoming(tx) or choice.current(tx)
    if model:
        target = Model.named(model, 0, context.settings, consent=allow_remote)
    elif allow_remote and target.endpoint:
        target = replace(target, may_pass_on=target.endpoint.chosen(consent=True).may_pass_on)
    if not store.exists() and not model:
        context.models.prepare(target, None)
        return {"model": target.name, "pending_vectors": 0}
    embedder, target = context.models.prepare(_known_as(context, target), None)
    try:
        embedder.passages(["a probe"], patient=True)
    except ModelError:  # the name now stands for a model of another size
        embedder, target = context.models.prepare(replace(target, number=-1, centre=None), None)
    store.create()
    with files.locked(store.home / "reembed.lock", 0, "moving the vault to another model"):
        with store.writing() as tx:
            current, upcoming = choice.current(tx), choice.upcoming(tx)
            if target.number < 0:
                target = replace(target, number=max(current.number, upcoming.number if upcoming else 0) + 1)
            if target.number == current.number:  # the same model, perhaps with a new key or consent
                choice.set_current(tx, target)
            choice.set_upcoming(tx, None if target.number == current.number else target)
            _keep_vectors_of(tx, current.number, target.number)
        _fill(store, target, embedder)
        with store.writing() as tx:
            choice.set_current(tx, target)
            choice.set_upcoming(tx, None)
            _keep_vectors_of(tx, target.number)
        _fill(store, target, embedder)  # what was stored just before the switch
    examining.examine_recent(context)
    with store.reading() as tx:
        of_turns = turn_indexing.pending_vectors(tx, EVERY_TURN, target.number)
        return {"model": target.name, "pending_vectors": tables.pending_vectors(tx, target.number) + of_turns}


def _fill(store: Store, model: Model, embedder: "Embedder") -> None:
    from vault.search import vectors

    vectors.fill(store, model, embedder)
    turn_vectors.fill(store, model, embedder)


def _keep_vectors_of(tx: Transaction, *numbers: int) -> None:
    tables.keep_vectors_of(tx, *numbers)
    turn_indexing.keep_vectors_of(tx, *numbers)


def _known_as(context: Context, target: Model) -> Model:
    """The vault's own entry for this model, so that its vectors are kept. A model that is new to it has number -1."""
    with context.store.reading() as tx:
        for known in (choice.upcoming(tx), choice.current(tx)):
            if known and (known.name, known.url) == (target.name, target.url):
                return replace(known, key=target.key or known.key, may_pass_on=target.may_pass_on)
    return replace(target, number=-1)


def fetch_model(context: Context) -> list[str]:
    with context.store.reading() as tx:
        model = choice.current(tx)
    try:
        context.models.embedder(model, wait=None)
    except (ModelError, RemoteError) as error:
        return [f"Recall will use keywords only. {error.message} To mend it, {error.help}."]
    return []
