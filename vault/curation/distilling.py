"""Turning observations, turns or memories into candidates. A batch leaves the backlog once its candidates are saved."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from vault import policy
from vault.base import files, inputs, times
from vault.base.vocabulary import FOLLOWED_HOSTS
from vault.context import Context
from vault.conversations import turn_visibility, turns
from vault.conversations.turns import EVERY_TURN, NEWEST_FIRST
from vault.curation import candidates, language_model, observations, spoken
from vault.curation.language_model import Distiller, Proposal
from vault.curation.observations import Observation, Source
from vault.curation.spoken import Spoken
from vault.errors import BusyError, InvalidInputError, RemoteError
from vault.memories import catching_up, visibility
from vault.memories.rows import EVERYTHING
from vault.store.transaction import Transaction
from vault.types import Distilled

_READ_AT_ONCE = 200
_SENT_AT_ONCE = 10
# A server has a model distil once more observations than this are pending, or one has waited for so long.
_BACKLOG, _LONGEST_WAIT = 20, times.HOUR
_TIME_TO_ASK = 3000  # milliseconds in which whoever observed a text may distil it, and learn the outcome
_TIME_FOR_A_TURN = 15 * 60_000


def distill(
    context: Context, *, memories: bool = False, conversations: bool = False, unasked: bool = False
) -> Distilled:
    """`unasked` is for the background, where the rules leave an observation that is not yet ripe."""
    if memories and conversations:
        raise InvalidInputError("Memories and conversations are distilled apart.", "choose one of them")
    subject = "memories" if memories else "conversations" if conversations else None
    counts: Counter[str] = Counter()
    with context.store.reading() as tx:
        distiller = language_model.chosen(tx)
        total, batches = _to_read(tx, context, subject, only_ripe=unasked and not distiller)
        why_not = "" if total else _why_there_is_nothing(tx, context, subject)
    reason, must_be_brief = None, not context.caller.may_distil_at_length
    if not total:
        reason = why_not
    elif must_be_brief and (conversations or (distiller and memories)):
        cause = "A model does not run" if memories else "Past conversations are not read"
        reason = f"{cause} during a call. The owner can run `memseal distill --{subject}`."
    elif distiller and must_be_brief:
        context.distil_asked.set()
        context.observed.set()
        reason = "A model distils in the background, not during a call. Review the candidates in a while."
    else:
        try:
            with files.locked(context.store.home / "distill.lock", 0, "distilling"):
                for batch in batches:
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


def learn_from_turns(context: Context, ids: list[str], seconds_for_lock: float) -> None:
    """By the rules, which send nothing anywhere."""
    counts: Counter[str] = Counter()
    for batch in _turns(context, ids):
        if proposals := _by_rules(batch):
            with context.store.writing(seconds=seconds_for_lock):
                _save(context, batch, proposals, "rules", counts)
    if counts["promoted"]:
        context.models.behind.set()


def is_due(context: Context) -> bool:
    """Whether it is time to distil unasked. The rules cost nothing, and a model gets many observations at once."""
    with context.store.reading() as tx:
        if not language_model.chosen(tx):
            return any(_ripe(tx, context))
        if not (oldest := next(observations.pending(tx, context), None)):
            return False
        is_many = observations.count_pending(tx, context) > _BACKLOG
        return context.distil_asked.is_set() or is_many or context.settings.now() - oldest.created >= _LONGEST_WAIT


def _ripe(tx: Transaction, context: Context) -> Iterator[Observation]:
    """Those that the rules may take unasked."""
    rules, now = policy.current(tx), context.settings.now()
    for each in observations.pending(tx, context):
        if not each.host:
            wait = _TIME_TO_ASK
        else:  # a memory should cite its turn, and one that is promoted at once could not
            is_promoted_at_once = rules.auto_promote and each.is_trusted
            wait = _TIME_FOR_A_TURN * (is_promoted_at_once and rules.keep_conversations and each.host in FOLLOWED_HOSTS)
        if now - each.created >= wait:
            yield each


def _to_read(
    tx: Transaction, context: Context, subject: str | None, *, only_ripe: bool
) -> tuple[int, Iterator[Sequence[Source]]]:
    """How many there are, and their batches, which are read only when they are asked for."""
    if subject == "memories":
        return visibility.visible(tx, context, parents=False).active().total(tx), _memories(context)
    if subject == "conversations":
        ids = [row.id for row in turn_visibility.visible(tx, context, parents=False).rows(tx, NEWEST_FIRST)]
        return len(ids), _turns(context, ids)
    return observations.count_pending(tx, context), _backlog(context, only_ripe=only_ripe)


def _why_there_is_nothing(tx: Transaction, context: Context, subject: str | None) -> str:
    if subject:
        return f"There are no {subject} here."
    if candidates.waiting(tx, context):
        return "No observations are pending. Candidates from earlier ones wait for review."
    if context.caller.may_distil_at_length and turn_visibility.visible(tx, context).first(tx):
        return "No observations are pending. `memseal distill --conversations` reads past conversations."
    return "No observations are pending. Observe something first."


def _turns(context: Context, ids: list[str]) -> Iterator[list[Source]]:
    for batch in inputs.batches(ids, _READ_AT_ONCE):
        with context.store.reading() as tx:
            rows = EVERY_TURN.among("id", batch).rows(tx, NEWEST_FIRST)
            sources: list[Source] = [spoken.in_turn(tx, row) for row in rows]
        yield sources


def _backlog(context: Context, *, only_ripe: bool) -> Iterator[Sequence[Source]]:
    while True:
        with context.store.reading() as tx:
            pending = _ripe(tx, context) if only_ripe else observations.pending(tx, context)
            batch = list(islice(pending, _READ_AT_ONCE))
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
        present = {each.id for each in batch if _is_still_there(tx, each)}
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


def _is_still_there(tx: Transaction, source: Source) -> bool:
    """Whether a memory or a turn is as it was when it was read. False for an observation."""
    if isinstance(source, Spoken):
        row = turns.with_id(tx, source.id)
        return row is not None and spoken.in_turn(tx, row).text == source.text
    return source.source == candidates.MEMORY and not tx.is_erased(source.id)
