"""Taking observations in, and finding them again."""

import heapq
import re
import uuid
from contextlib import suppress
from dataclasses import replace

from vault import policy
from vault.base import inputs, prompts, times
from vault.base.vocabulary import SOURCES
from vault.context import Context
from vault.curation import observations
from vault.curation.observations import Observation
from vault.errors import InvalidInputError, ModelError, RemoteError
from vault.memories import fold, pausing, visibility, wording, writing
from vault.search import passages, terms
from vault.search.embedding import choice
from vault.store.transaction import Transaction
from vault.types import Observed, RecalledObservation

_COMPARED = 32
_ECHO_MILLISECONDS = 10_000


def observe(context: Context, text: str, *, source: str, days: int | None, sensitivity: str) -> Observed:
    source, sensitivity = inputs.choice("source", source, SOURCES), writing.storable(sensitivity)
    if days is not None:
        inputs.number("days", days, 1, policy.MAX_OBSERVATION_DAYS)
    text = prompts.without_private(inputs.text("text", text, inputs.MAX_CONTENT))
    if not text.strip():
        raise InvalidInputError("All of that text is marked <private>.", "observe only what may be kept")
    text = wording.without_own_text(text)
    if not text.strip():
        raise InvalidInputError("That text came from memseal itself.", "observe only what is new")
    context.caller.require_may_change(context.project)
    with context.store.writing() as tx:
        mask = policy.masker(tx)
        kept = _new(tx, context, mask(text), source, sensitivity, days)
        kept.save(tx, observations.PENDING)
    context.observed.set()
    expires = times.iso(kept.expires)
    return {"id": kept.id, "expires": expires, "redacted": len(mask.rules), "redactedRules": mask.distinct_rules}


def capture(context: Context, text: str, *, reply: bool) -> None:
    with context.store.reading() as tx:
        if not policy.current(tx).capture or pausing.is_paused(tx, context):
            return
        text = prompts.without_private(text) if reply else prompts.persons_words(text)
        lines = wording.without_own_text(inputs.salvaged(text)).splitlines()
        seen = visibility.visible(tx, context)
        marks = (fold.fingerprint(tx, re.sub(r"^\s*[-*>]\s+", "", line)) for line in lines)
        new = [
            line for line, mark in zip(lines, marks, strict=True) if not seen.also("fingerprint = ?", mark).total(tx)
        ]
    if not (text := "\n".join(new).strip()):
        return
    context.caller.require_may_change(context.project)
    with context.store.writing() as tx:
        heard = _new(tx, context, policy.masker(tx)(text), "chat", "internal")
        heard = replace(heard, reply=reply, pasted=inputs.seems_pasted(text), host=context.caller.client)
        if not _was_just_captured(tx, heard):
            heard.save(tx, observations.PENDING)
    context.observed.set()


def _new(
    tx: Transaction, context: Context, masked: str, source: str, sensitivity: str, days: int | None = None
) -> Observation:
    now = context.settings.now()
    # On the hour, so that the clearing of pages, which rewrites the file, is due at most that often.
    expires = (now + (days or policy.current(tx).observation_days) * times.DAY) // times.HOUR * times.HOUR
    return Observation(str(uuid.uuid4()), masked, source, visibility.project(tx, context), sensitivity, expires, now)


def _was_just_captured(tx: Transaction, heard: Observation) -> bool:
    """A host that runs another's hooks as well as its own gives us each prompt twice."""
    return any(
        (other.text, other.project, other.reply) == (heard.text, heard.project, heard.reply)
        for other in observations.since(tx, heard.created - _ECHO_MILLISECONDS)
    )


def matching(context: Context, query: str, count: int, ceiling: str | None = None) -> list[RecalledObservation]:
    """With no index to outlive them, those with most of the query's words, and then the latest, are compared."""
    with context.store.reading() as tx:
        model = choice.current(tx)
        may_see = visibility.predicate(tx, context, ceiling=ceiling)
        stems = {query[word.start : word.end].casefold()[:6] for word in terms.words(query) if word.terms}

        def overlap(text: str) -> float:
            lowered = text.casefold()
            return sum(stem in lowered for stem in stems) / (len(stems) or 1)

        visible = (each for each in observations.everything(tx) if may_see(each.project, each.sensitivity))
        best = heapq.nlargest(_COMPARED, visible, key=lambda each: (overlap(each.text), each.created))
    shown = [max(passages.split(each.text), key=overlap) for each in best]
    scores = [0.3 * overlap(text) for text in shown]
    with suppress(ModelError, RemoteError):
        if best:
            vectors = context.models.embedder(model).passages([query, *shown])
            scores = [
                score + 0.7 * float(cosine) for score, cosine in zip(scores, vectors[1:] @ vectors[0], strict=True)
            ]
    found: list[RecalledObservation] = [
        {
            "id": each.id,
            "text": text,
            "score": round(score, 4),
            "source": each.source,
            "created": times.iso(each.created),
        }
        for each, text, score in zip(best, shown, scores, strict=True)
        if score > 0
    ]
    return sorted(found, key=lambda each: -each["score"])[:count]
