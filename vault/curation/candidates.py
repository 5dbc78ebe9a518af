"""Statements that wait to become memory, each with the sources that it cites."""

import hmac
import secrets
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from vault import policy
from vault.base import inputs, times
from vault.context import Context
from vault.curation import erasure, observations
from vault.curation.erasure import JUDGED, WAITING
from vault.errors import AmbiguousIdError, NotFoundError, RefusedError
from vault.ledger.records import Fields
from vault.memories import visibility, writing
from vault.memories.writing import Draft
from vault.operations import reembed, storing
from vault.search import terms
from vault.search.embedding import choice
from vault.store.transaction import Transaction
from vault.types import KINDS, SENSITIVITIES, Report

_MOST_SOURCES = 8
_LONGEST_EXCERPT = 500
_REJECTED: Fields = {}


class Source(NamedTuple):
    """An observation, or a memory in an observation's shape."""

    id: str
    fields: Fields

    @classmethod
    def of_memory(cls, tx: Transaction, row: visibility.Row) -> "Source":
        text, sensitivity = tx.entry(row.n).fields["text"], SENSITIVITIES[row.sensitivity]
        return cls(row.id, {"text": text, "source": "memory", "project": row.project, "sensitivity": sensitivity})

    @property
    def trusted(self) -> bool:
        """Whoever writes a page, a file or a tool's output is not the owner. A reply may repeat any of those."""
        return self.fields["source"] in ("chat", "system") and not (
            self.fields.get("reply") or self.fields.get("pasted")
        )


def add(tx: Transaction, context: Context, text: str, kind: str, sources: list[Source], by: str) -> tuple[str, str]:
    """The one path for rules, agents and models. Returns the candidate's id and what became of it."""
    text = policy.masker(tx).text("candidate", text, inputs.MAX_NOTE).strip()
    project = next((source.fields["project"] for source in sources if source.fields["project"]), "")
    draft = Draft(text, inputs.choice("kind", kind, KINDS), project=project)
    destination = writing.destination(tx, context, draft)
    id, now = _id_of(tx, destination, text), context.settings.now()
    verdict = tx.local.get(JUDGED, id)
    if verdict == _REJECTED:
        return id, "rejected"
    same = writing.same_text(tx, text, destination)
    stored = visibility.visible(tx, context, all_projects=True).also(same.sql, *same.parameters)
    is_promoted = verdict and {source.id for source in sources} <= set(verdict["promoted_from"])
    if is_promoted or stored.active(now).total(tx) or tx.local.get(WAITING, id, now):
        return id, "known"
    was_taken_back = verdict or stored.also("state != 'active'").total(tx)
    candidate = {
        "text": text,
        "kind": draft.kind,
        "project": destination if context.confined else project,
        "sensitivity": max((source.fields["sensitivity"] for source in sources), key=SENSITIVITIES.index),
        "trusted": all(source.trusted for source in sources) and not was_taken_back,
        "by": by,
        "evidence": [
            {"id": source.id, "source": source.fields["source"], "text": _excerpt(source.fields["text"], text)}
            for source in sources[:_MOST_SOURCES]
        ],
    }
    # It quotes its observations, so it may not outlive them.
    longest = now + policy.MAX_OBSERVATION_DAYS * times.DAY
    tx.local.put(WAITING, id, candidate, min(source.fields.get("expires", longest) for source in sources))
    if candidate["trusted"] and policy.current(tx).auto_promote:
        return _promote(
            tx, context, id, candidate, draft, {"promoted_by": "policy", "reason": "auto_promote"}
        ), "promoted"
    return id, "waiting"


def _excerpt(source: str, statement: str) -> str:
    """One sentence, since the rest of its source may be private in its own right."""
    words = set(terms.of_text(statement))
    return max(terms.sentences(source), key=lambda sentence: len(words & set(terms.of_text(sentence))))[
        :_LONGEST_EXCERPT
    ]


def propose(context: Context, text: str, sources: Sequence[str], *, kind: str = "fact") -> Report:
    """Offer a statement drawn from observations or memories, whose ids are `sources`."""
    ids = inputs.texts("source", sources, _MOST_SOURCES, inputs.MAX_NAME)
    if not ids:
        raise NotFoundError("A candidate must cite a source.", "observe the text first, then cite the id that you get")
    with context.store.writing(create=False) as tx:
        id, state = add(tx, context, text, kind, [_source(tx, context, id) for id in ids], context.client)
    return {"id": id, "state": state}


def review(context: Context, limit: int = 50) -> Report:
    """Waiting candidates, oldest first, with their evidence and the memories that resemble them."""
    inputs.number("limit", limit, 1, 1000)
    with context.store.reading() as tx:
        waiting, model = visible(tx, context), choice.current(tx)
    shown = []
    if not waiting:
        return {"candidates": [], "omitted": 0}
    vectors, _ = storing.embed(context, model, [each["text"] for _, each in waiting[:limit]])
    for position, (id, candidate) in enumerate(waiting[:limit]):
        similar = (
            storing.similar(context, model, vectors[position], project=candidate["project"])
            if vectors is not None
            else []
        )
        fields = {name: candidate[name] for name in ("text", "kind", "by", "evidence")}
        shown.append(
            {
                "id": id,
                **fields,
                "project": candidate["project"] or None,
                "needs_owner": not candidate["trusted"],
                "similar": similar,
            }
        )
    return {"candidates": shown, "omitted": len(waiting) - len(shown)}


def visible(tx: Transaction, context: Context) -> list[tuple[str, Fields]]:
    return _readable(tx, context, tx.local.items(WAITING, context.settings.now()))


def _readable(tx: Transaction, context: Context, rows: Iterable[tuple[str, Fields]]) -> list[tuple[str, Fields]]:
    may_see = visibility.predicate(tx, context, all_projects=True)
    current = ((id, {**fields, "sensitivity": _sensitivity_now(tx, fields)}) for id, fields in rows)
    return [(id, fields) for id, fields in current if may_see(fields)]


def _sensitivity_now(tx: Transaction, fields: Fields) -> str:
    """A memory may have been made more private since a candidate quoted it."""
    level = SENSITIVITIES.index(fields["sensitivity"])
    for cited in fields.get("evidence", ()):
        twins = visibility.Clause("fingerprint = (SELECT fingerprint FROM memories WHERE id = ?)", (cited["id"],))
        level = max([level, *(row.sensitivity for row in twins.rows(tx))])
    return SENSITIVITIES[level]


def promote(
    context: Context,
    id: str,
    *,
    text: str | None = None,
    kind: str | None = None,
    reason: str | None = None,
    supersedes: str | None = None,
) -> Report:
    """Make a candidate a memory, as it is or edited. `undo` reverses it."""
    with context.store.writing(create=False) as tx:
        id, candidate = _find(tx, context, id, WAITING)
        if context.confined and not candidate["project"]:
            raise visibility.confined()
        if context.agent and not candidate["trusted"]:
            raise RefusedError(
                "This candidate is not in the user's own words, or was taken back, so only the owner can promote it.",
                "ask the user to run `memseal review`",
            )
        mask = policy.masker(tx)
        draft = Draft.read(mask, candidate["text"] if text is None else text, kind or candidate["kind"])
        draft.project = candidate["project"]
        why = {"promoted_by": context.client if context.agent else "owner", "reason": mask.optional("reason", reason)}
        memory = _promote(tx, context, id, candidate, draft, why, supersedes)
    return {"id": memory, "text": draft.text, "warnings": reembed.catch_up(context)}


def reject(context: Context, id: str) -> Report:
    """Drop a candidate, which then does not come back. Given an observation's id, the owner destroys that."""
    spaces = (WAITING,) if context.agent else (WAITING, observations.PENDING, observations.DISTILLED)
    with context.store.writing(create=False) as tx:
        id, found = _find(tx, context, id, *spaces)
        if context.confined and not found["project"]:
            raise visibility.confined()
        if is_candidate := "evidence" in found:
            _judge(tx, id, _REJECTED)
        else:
            erasure.destroy(tx, {id}, [])
            tx.set_meta("scrub", 1)
    if not is_candidate:
        context.store.finish_erasing(id)
    return {"id": id, "state": "rejected" if is_candidate else "erased"}


def _promote(
    tx: Transaction,
    context: Context,
    id: str,
    candidate: Fields,
    draft: Draft,
    why: Fields,
    supersedes: str | None = None,
) -> str:
    cited = candidate["evidence"]
    draft.evidence = "\n".join(f"{each['source']}: {each['text'].strip()}" for each in cited)
    draft.sensitivity = None if candidate["sensitivity"] == "internal" else candidate["sensitivity"]
    draft.sources = [each["id"] for each in cited if each["source"] == "memory"]
    local_ids = [id, *(each["id"] for each in cited if each["source"] != "memory")]
    draft.more = {**why, "distilled_by": candidate["by"], "drawn_from": local_ids}
    if not supersedes and writing.same_text(tx, draft.text, writing.destination(tx, context, draft)).active().total(tx):
        draft.evidence = None  # this only reinforces, and a quotation there would outlive its source's erasure
    _judge(tx, id, {"promoted_from": [each["id"] for each in cited]})
    return writing.add(tx, context, draft, supersedes)[0]


def _judge(tx: Transaction, id: str, verdict: Fields) -> None:
    tx.local.delete(WAITING, id)
    tx.local.put(JUDGED, id, verdict)


def _id_of(tx: Transaction, project: str, text: str) -> str:
    """The same for the same statement, so that a verdict can be kept without the text. Its key outlasts a rotation."""
    salt = tx.local.get("curation", "salt") or {"salt": secrets.token_hex(32)}
    tx.local.put("curation", "salt", salt)
    statement = f"{project}\n{inputs.folded(text).rstrip('.!')}"
    return str(uuid.UUID(bytes=hmac.digest(salt["salt"].encode(), statement.encode(), "sha256")[:16], version=4))


def _find(tx: Transaction, context: Context, id: str, *spaces: str) -> tuple[str, Fields]:
    prefix, now = visibility.id_prefix(id), tx.settings.now()
    found = _readable(tx, context, (pair for space in spaces for pair in tx.local.starting(space, prefix, now)))
    if len(found) > 1:
        raise AmbiguousIdError(f"More than one id begins with {prefix}.", "give more of the id")
    if not found:
        raise NotFoundError(
            f"Nothing that waits for review has the id {prefix}.",
            "observe and distill come first; then review lists the ids",
        )
    return found[0]


def _source(tx: Transaction, context: Context, id: str) -> Source:
    with suppress(NotFoundError):
        return Source(*_find(tx, context, id, observations.PENDING, observations.DISTILLED))
    with suppress(NotFoundError):
        return Source.of_memory(tx, visibility.find(tx, context, id))
    raise NotFoundError(
        f"No observation or memory has the id {visibility.id_prefix(id)}.", "observe the text first, then cite its id"
    )
