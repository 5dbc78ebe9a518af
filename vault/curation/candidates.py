"""Statements that wait to become memory, each with the sources that it cites."""

import hmac
import secrets
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace

from vault import policy
from vault.base import inputs, times
from vault.base.vocabulary import KINDS, SENSITIVITIES
from vault.context import Context
from vault.conversations.turns import EVERY_TURN
from vault.curation.local_rows import as_row, expiry, from_row
from vault.curation.observations import Observation, Source
from vault.curation.spoken import TURN, Spoken
from vault.ledger.records import Fields
from vault.memories import fold, visibility, writing
from vault.memories.rows import EVERYTHING, Row
from vault.memories.writing import Draft
from vault.search import terms
from vault.store.transaction import Transaction
from vault.types import Citation, Proposed

WAITING, JUDGED = "candidate", "judged"
MOST_SOURCES = 8
MEMORY = "memory"  # the `source` of a memory that is cited
_LONGEST_EXCERPT = 500
# A verdict is this, or names the "memory" that the statement became, and the sources that it was "promoted_from".
_REJECTED: Fields = {}


@dataclass(frozen=True)
class Candidate:
    id: str
    text: str
    kind: str
    project: str
    sensitivity: str
    trusted: bool  # it is in the user's own words, and was never taken back
    by: str
    evidence: list[Citation]
    said: int | None = None  # when, if it is drawn from a turn

    def save(self, tx: Transaction, expires: int) -> None:
        tx.local.put(WAITING, self.id, as_row(self), expires)


def memory_as_source(tx: Transaction, row: Row) -> Source:
    return Source(
        row.id, tx.entry(row.n).fields["text"], MEMORY, row.project, SENSITIVITIES[row.sensitivity], times.NEVER
    )


def add(tx: Transaction, context: Context, text: str, kind: str, sources: list[Source], by: str) -> Proposed:
    """The one path for rules, agents and models."""
    text, kind = policy.masker(tx).text("candidate", text, inputs.MAX_NOTE).strip(), inputs.choice("kind", kind, KINDS)
    project = next((source.project for source in sources if source.project), "")
    draft = Draft(text, kind, project=project)
    destination = writing.destination(tx, context, draft)
    project = project if context.caller.may_change(project) else destination
    sensitivity = max((source.sensitivity for source in sources), key=SENSITIVITIES.index)
    id, now = _id_of(tx, text, project, sensitivity), context.settings.now()
    verdict = _verdict(tx, context, id, text, destination)
    if verdict == _REJECTED:
        return {"id": id, "state": "rejected"}
    stored = writing.readable_copies(tx, context, text, destination)
    is_promoted = verdict and {source.id for source in sources} <= set(verdict["promoted_from"])
    if is_promoted or stored.active(now).total(tx):
        return {"id": id, "state": "known"}
    if already_waiting := starting(tx, context, id):
        _cite_first_turn(tx, already_waiting[0], sources)
        return {"id": id, "state": "known"}
    was_taken_back = verdict or stored.also("state != 'active'").total(tx)
    candidate = Candidate(
        id=id,
        text=text,
        kind=kind,
        project=project,
        sensitivity=sensitivity,
        trusted=all(source.is_trusted for source in sources) and not was_taken_back,
        by=by,
        evidence=[_citation(source, text) for source in sources[:MOST_SOURCES]],
        said=max((source.created for source in sources if isinstance(source, Spoken)), default=None),
    )
    # It quotes its observations, so it may not outlive them.
    candidate.save(tx, min(now + policy.MAX_OBSERVATION_DAYS * times.DAY, *(source.expires for source in sources)))
    if candidate.trusted and policy.current(tx).auto_promote:
        return {"id": promote(tx, context, candidate, draft, by="policy", reason="auto_promote"), "state": "promoted"}
    return {"id": id, "state": "waiting"}


def _cite_first_turn(tx: Transaction, candidate: Candidate, sources: list[Source]) -> None:
    """What a hook has captured arrives again as a turn, which lasts longer and is the better thing to cite."""
    if isinstance(sources[0], Spoken) and not any(each["source"] == TURN for each in candidate.evidence):
        cited = [*candidate.evidence, _citation(sources[0], candidate.text)]
        replace(candidate, evidence=cited).save(tx, expiry(tx, WAITING, candidate.id))


def waiting(tx: Transaction, context: Context) -> list[Candidate]:
    """Those that the caller may read, oldest first."""
    return _readable(tx, context, tx.local.items(WAITING, context.settings.now()))


def waiting_here(tx: Transaction, context: Context) -> list[Candidate]:
    """Those of this project and the global scope, also for the owner."""
    here = visibility.projects(tx, context)
    return [each for each in waiting(tx, context) if fold.renamed(tx, each.project) in here]


def starting(tx: Transaction, context: Context, prefix: str) -> list[Candidate]:
    return _readable(tx, context, tx.local.starting(WAITING, prefix, context.settings.now()))


def promote(
    tx: Transaction,
    context: Context,
    candidate: Candidate,
    draft: Draft,
    *,
    by: str,
    reason: str | None,
    supersedes: str | None = None,
) -> str:
    """Returns the id of the memory."""
    cited = candidate.evidence
    draft.evidence = "\n".join(f"{_label(each)}: {each['text'].strip()}" for each in cited)
    draft.created = candidate.said  # so that words from long ago do not seem to replace what has been learnt since
    draft.sensitivity = None if candidate.sensitivity == "internal" else candidate.sensitivity
    draft.sources = [each["id"] for each in cited if each["source"] == MEMORY]
    local_ids = [candidate.id, *(each["id"] for each in cited if each["source"] != MEMORY)]
    draft.more = {"promoted_by": by, "reason": reason, "distilled_by": candidate.by, "drawn_from": local_ids}
    copies = writing.readable_copies(tx, context, draft.text, writing.destination(tx, context, draft))
    if not supersedes and copies.active().total(tx):
        draft.evidence = None  # this only reinforces, and a quotation there would outlive its source's erasure
    if host := cited[0].get("host"):  # it comes from where it was said, whoever promotes it
        context = replace(context, caller=replace(context.caller, client=host))
    memory = writing.add(tx, context, draft, supersedes)[0]
    _judge(tx, candidate, {"promoted_from": [each["id"] for each in cited], "memory": memory})
    return memory


def _label(cited: Citation) -> str:
    return f"{TURN} {cited['id']}" if cited["source"] == TURN else cited["source"]


def reject(tx: Transaction, context: Context, candidate: Candidate) -> None:
    _judge(tx, candidate, _REJECTED)
    # A preference is global, and so is the owner's verdict on one that is no secret.
    if candidate.kind == "preference" and candidate.sensitivity != "pii" and context.caller.may_act_everywhere:
        tx.local.put(JUDGED, _id_of(tx, candidate.text, ""), _REJECTED)


def withdraw_verdict(tx: Transaction, candidate: Candidate) -> None:
    """It may be offered again, but as one that was taken back, which only the owner can promote."""
    if tx.local.get(JUDGED, everywhere := _id_of(tx, candidate.text, "")) == _REJECTED:
        tx.local.delete(JUDGED, everywhere)
    tx.local.put(JUDGED, candidate.id, {"promoted_from": []})


def _verdict(tx: Transaction, context: Context, id: str, text: str, destination: str) -> Fields | None:
    """That on this candidate or, failing one, on its text where it would be stored. None of a withheld memory."""
    verdict = tx.local.get(JUDGED, id)
    if verdict is None:
        verdict = tx.local.get(JUDGED, _id_of(tx, text, destination))
    if verdict:
        became = EVERYTHING.also("id = ?", verdict.get("memory")).rows(tx)
        became = became or writing.same_text(tx, text, destination).rows(tx)
        if became and not visibility.readable(tx, context, became):
            return None
    return verdict


def _judge(tx: Transaction, candidate: Candidate, verdict: Fields) -> None:
    tx.local.delete(WAITING, candidate.id)
    tx.local.put(JUDGED, candidate.id, verdict)


def _citation(source: Source, statement: str) -> Citation:
    """One sentence, since the rest of its source may be private in its own right."""
    words = set(terms.of_text(statement))
    closest = max(terms.sentences(source.text), key=lambda sentence: len(words & set(terms.of_text(sentence))))
    cited: Citation = {"id": source.id, "source": source.source, "text": closest[:_LONGEST_EXCERPT]}
    if isinstance(source, Observation | Spoken) and source.host:
        cited["host"] = source.host
    return cited


def _readable(tx: Transaction, context: Context, rows: Iterable[tuple[str, Fields]]) -> list[Candidate]:
    may_see = visibility.predicate(tx, context, all_projects=True)
    current = (_as_private_as_its_sources(tx, from_row(Candidate, id, row)) for id, row in rows)
    return [each for each in current if may_see(each.project, each.sensitivity)]


def _as_private_as_its_sources(tx: Transaction, candidate: Candidate) -> Candidate:
    """A memory or a turn may have been made more private since a candidate quoted it."""
    level = SENSITIVITIES.index(candidate.sensitivity)
    for cited in candidate.evidence:
        among = EVERY_TURN if cited["source"] == TURN else EVERYTHING
        level = max([level, *(row.sensitivity for row in among.also("id = ?", cited["id"]).rows(tx))])
    return replace(candidate, sensitivity=SENSITIVITIES[level])


def _id_of(tx: Transaction, text: str, project: str, sensitivity: str = "internal") -> str:
    """The same for the same statement, so that a verdict can be kept without the text. Its key outlasts a rotation.

    It differs with who may read the candidate, or proposing a guess would tell of one that is withheld.
    """
    salt = tx.local.get("curation", "salt") or {"salt": secrets.token_hex(32)}
    tx.local.put("curation", "salt", salt)
    statement = f"{project}\n{inputs.folded(text).rstrip('.!')}"
    if sensitivity != "internal":
        statement += f"\n{sensitivity}"
    return str(uuid.UUID(bytes=hmac.digest(salt["salt"].encode(), statement.encode(), "sha256")[:16], version=4))
