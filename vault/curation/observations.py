"""Raw text that may be worth learning from. It stays on this device, apart from memory, and expires."""

import heapq
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.errors import InvalidInputError, ModelError, RemoteError
from vault.ledger.records import Fields
from vault.memories import fold, visibility, writing
from vault.operations import briefing
from vault.search import passages, terms
from vault.search.embedding import choice
from vault.store.transaction import Transaction
from vault.types import SOURCES, Report

PENDING, DISTILLED = "observation", "distilled"
BACKLOG = 20
_COMPARED = 32


def observe(
    context: Context, text: str, *, source: str = "chat", days: int | None = None, sensitivity: str = "internal"
) -> Report:
    """Keep masked text for a while, to be distilled. It is not memory, and recall leaves it out unless asked."""
    details = {"source": inputs.choice("source", source, SOURCES), "sensitivity": writing.storable(sensitivity)}
    if days is not None:
        inputs.number("days", days, 1, policy.MAX_OBSERVATION_DAYS)
    text = briefing.without_own_text(inputs.text("text", text, inputs.MAX_CONTENT))
    if not text.strip():
        raise InvalidInputError("That text came from memseal itself.", "observe only what is new")
    return _keep(context, text, details, days)


def capture(context: Context, text: str, *, reply: bool) -> None:
    """Observe a prompt or a reply if the owner has turned that on, without what it repeats from memory."""
    with context.store.reading() as tx:
        if not policy.current(tx).capture:
            return
        lines = briefing.without_own_text(inputs.salvaged(text)).splitlines()
        seen = visibility.visible(tx, context)
        marks = (fold.fingerprint(tx, re.sub(r"^\s*[-*>]\s+", "", line)) for line in lines)
        new = [
            line for line, mark in zip(lines, marks, strict=True) if not seen.also("fingerprint = ?", mark).total(tx)
        ]
    if text := "\n".join(new).strip():
        pasted = "\n" in text or len(text) > inputs.LONGEST_TYPED  # the user did not write a pasted page or log
        _keep(context, text, {"source": "chat", "sensitivity": "internal", "reply": reply, "pasted": pasted}, None)


def _keep(context: Context, text: str, details: Fields, days: int | None) -> Report:
    id, now = str(uuid.uuid4()), context.settings.now()
    with context.store.writing() as tx:
        mask = policy.masker(tx)
        # On the hour, so that the clearing of pages, which rewrites the file, is due at most that often.
        expires = (now + (days or policy.current(tx).observation_days) * times.DAY) // times.HOUR * times.HOUR
        kept = {"text": mask(text), "project": visibility.project(tx, context), "created": now, "expires": expires}
        tx.local.put(PENDING, id, {**kept, **details}, expires)
    context.observed.set()
    return {"id": id, "expires": times.iso(expires), "redacted": len(mask.rules), "redactedRules": mask.distinct_rules}


def pending(tx: Transaction, context: Context) -> Iterator[tuple[str, Fields]]:
    may_see = visibility.predicate(tx, context, all_projects=True)
    return (
        (id, seen)
        for id, seen in tx.local.items(PENDING, tx.settings.now())
        if may_see(seen) and (seen["project"] or not context.confined)  # distilling uses an observation up
    )


def count_pending(tx: Transaction, context: Context) -> int:
    """The owner sees them all, so none needs to be unsealed."""
    return sum(1 for _ in pending(tx, context)) if context.agent else tx.local.count(PENDING, tx.settings.now())


def everything(tx: Transaction) -> Iterator[tuple[str, Fields]]:
    for space in (PENDING, DISTILLED):
        yield from tx.local.items(space, tx.settings.now(), newest=True)


def matching(context: Context, query: str, count: int, ceiling: str | None = None) -> list[Report]:
    """With no index to outlive them, those with most of the query's words, and then the latest, are compared."""
    with context.store.reading() as tx:
        model = choice.current(tx)
        may_see = visibility.predicate(tx, context, ceiling=ceiling)
        stems = {query[word.start : word.end].casefold()[:6] for word in terms.words(query) if word.terms}

        def overlap(text: str) -> float:
            lowered = text.casefold()
            return sum(stem in lowered for stem in stems) / (len(stems) or 1)

        visible = ((id, seen) for id, seen in everything(tx) if may_see(seen))
        best = heapq.nlargest(_COMPARED, visible, key=lambda pair: (overlap(pair[1]["text"]), pair[1]["created"]))
    shown = [max(passages.split(seen["text"]), key=overlap) for _, seen in best]
    scores = [0.3 * overlap(text) for text in shown]
    with suppress(ModelError, RemoteError):
        if best:
            vectors = context.models.embedder(model).passages([query, *shown])
            scores = [
                score + 0.7 * float(cosine) for score, cosine in zip(scores, vectors[1:] @ vectors[0], strict=True)
            ]
    found = [
        {
            "id": id,
            "text": text,
            "score": round(score, 4),
            "source": seen["source"],
            "created": times.iso(seen["created"]),
        }
        for (id, seen), text, score in zip(best, shown, scores, strict=True)
        if score > 0
    ]
    return sorted(found, key=lambda each: -each["score"])[:count]
