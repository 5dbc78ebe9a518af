"""Turning observations, or memories, into candidates. A batch leaves the backlog only when its candidates are saved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from vault import policy
from vault.base import files, inputs
from vault.context import Context
from vault.curation import candidates, language_model, observations
from vault.curation.language_model import Distiller, Proposal
from vault.curation.observations import Observation, Source
from vault.errors import BusyError, InvalidInputError, RemoteError
from vault.memories import catching_up, visibility
from vault.memories.rows import EVERYTHING
from vault.types import Distilled

_READ_AT_ONCE = 200
_SENT_AT_ONCE = 10
_BACKLOG = 20  # with more pending, a server distils unasked


def distill(context: Context, *, memories: bool = False) -> Distilled:
    counts: Counter[str] = Counter()
    with context.store.reading() as tx:
        distiller = language_model.chosen(tx)
        own = visibility.visible(tx, context, parents=False)
        total = own.active().total(tx) if memories else observations.count_pending(tx, context)
    reason, must_be_brief = None, not context.caller.may_distil_at_length
    if not total:
        reason = "There are no memories here." if memories else "No observations are pending. Observe something first."
    elif distiller and must_be_brief and memories:
        reason = "A model does not run during a call. The owner can run `memseal distill --memories`."
    elif distiller and must_be_brief:
        context.distil_asked.set()
        context.observed.set()
        reason = "A model distils in the background, not during a call. Review the candidates in a while."
    else:
        try:
            with files.locked(context.store.home / "distill.lock", 0, "distilling"):
                for batch in _memories(context) if memories else _backlog(context):
                    _distil(context, batch, distiller, counts)
                    context.settings.progress("Distilling", counts["read"], total)
                    if must_be_brief and not memories:  # a call takes one batch, and says what is left
                        break
        except (BusyError, RemoteError) as error:
            reason = error.message
    with context.store.reading() as tx:
        pending = observations.count_pending(tx, context)
    distilled: Distilled = {
        "ran": counts["read"] > 0,
        "by": distiller.name if distiller else "rules",
        "read": counts["read"],
        "candidates": counts["waiting"],
        "promoted": counts["promoted"],
        "dropped": counts["dropped"] + counts["known"] + counts["rejected"],
        "pending_observations": pending,
        "warnings": catching_up.after_writing(context) if counts["promoted"] else [],
    }
    return {**distilled, "reason": reason} if reason else distilled


def is_due(context: Context) -> bool:
    """Whether a server should have the owner's model distil now."""
    with context.store.reading() as tx:
        return language_model.chosen(tx) is not None and (
            context.distil_asked.is_set() or observations.count_pending(tx, context) > _BACKLOG
        )


def _backlog(context: Context) -> Iterator[Sequence[Source]]:
    while True:
        with context.store.reading() as tx:
            batch = list(islice(observations.pending(tx, context), _READ_AT_ONCE))
        if not batch:
            return
        yield batch


def _memories(context: Context) -> Iterator[Sequence[Source]]:
    with context.store.reading() as tx:
        own = visibility.visible(tx, context, parents=False)
        rows = [row.n for row in own.active(tx.settings.now()).rows(tx, "ORDER BY n DESC")]
    for batch in inputs.batches(rows, _READ_AT_ONCE):
        with context.store.reading() as tx:
            sources = [candidates.memory_as_source(tx, row) for row in EVERYTHING.among(tx, batch)]
        yield sources


def _distil(context: Context, sources: Sequence[Source], distiller: Distiller | None, counts: Counter[str]) -> None:
    def audience(source: Source) -> tuple[str, str, str, bool]:
        # A model that sees two kinds of text together could credit one's words to the other.
        alone = f"{source.failures:09} {source.id}" if isinstance(source, Observation) and source.failures else ""
        return alone, source.project, source.sensitivity, source.is_trusted

    with context.store.reading() as tx:
        sendable = policy.current(tx).agents_read
    for (_, _, sensitivity, _), group in groupby(sorted(sources, key=audience), audience):
        sender = distiller if sensitivity in sendable else None
        for batch in inputs.batches(group, _SENT_AT_ONCE if sender else _READ_AT_ONCE):
            try:
                proposals = sender.propose(batch) if sender else _by_rules(batch)
            except RemoteError:
                _send_to_the_back(context, batch)
                raise
            _save(context, batch, proposals, sender.name if sender else "rules", counts)


def _send_to_the_back(context: Context, batch: list[Source]) -> None:
    """Each is tried alone from now on, after the others, so that one which always fails holds up nothing else."""
    with context.store.writing() as tx:
        for source in batch:
            if isinstance(source, Observation) and tx.local.delete(observations.PENDING, source.id):
                replace(source, failures=source.failures + 1).save(tx, observations.PENDING)


def _by_rules(sources: list[Source]) -> list[Proposal]:
    from vault.curation import statements  # slow to compile

    return [
        Proposal(statement.text, statement.kind, [source])
        for source in sources
        for statement in statements.statements(source.text)
        # An assistant's likings are not the user's.
        if statement.kind == "fact" or not (isinstance(source, Observation) and source.reply)
    ]


def _save(context: Context, batch: list[Source], proposals: list[Proposal], by: str, counts: Counter[str]) -> None:
    with context.store.writing() as tx:
        # While a model was thinking, a source may have been erased.
        present = {each.id for each in batch if each.source == candidates.MEMORY and not tx.is_erased(each.id)}
        for source in batch:
            if isinstance(source, Observation) and tx.local.delete(observations.PENDING, source.id):
                source.save(tx, observations.DISTILLED)
                present.add(source.id)
        for text, kind, sources in proposals:
            try:
                real = sources and all(source.id in present for source in sources)
                counts[candidates.add(tx, context, text, kind, sources, by)["state"] if real else "dropped"] += 1
            except InvalidInputError:
                counts["dropped"] += 1
    counts["read"] += len(batch)
