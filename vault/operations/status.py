"""What a vault holds, what waits, and what to do next. It loads no model."""

from typing import Literal

from vault import policy
from vault.base.endpoint import Endpoint
from vault.base.vocabulary import NOTHING_WAITS
from vault.context import Context
from vault.conversations import turn_erasure, turn_indexing, turn_visibility
from vault.curation import candidates, language_model, observations
from vault.memories import indexing, pausing, visibility
from vault.memories.rows import Clause
from vault.operations import keys, residents
from vault.search.embedding import choice
from vault.store.transaction import Transaction
from vault.sync import state
from vault.types import Status, SyncStatus

_Purpose = Literal["endpoint", "next_endpoint", "distiller"]
_MOST_COPIES_NAMED = 5


def status(context: Context) -> Status:
    store, now = context.store, context.settings.now()
    with store.reading() as tx:
        manifest = store.manifest() if store.exists() else None
        current, upcoming, distiller = choice.current(tx), choice.upcoming(tx), language_model.chosen(tx)
        seen = visibility.visible(tx, context, all_projects=True)
        memories = seen.active(now).total(tx)
        seen_turns = turn_visibility.visible(tx, context, all_projects=True)
        turns, without_vectors = seen_turns.total(tx), turn_indexing.pending_vectors(tx, seen_turns, current.number)
        pending, waiting = observations.count_pending(tx, context), len(candidates.waiting(tx, context))
        report: Status = {
            "home": str(store.home),
            "exists": manifest is not None,
            "project": visibility.project(tx, context) or None,
            "memories": memories,
            "turns": turns,
            "custody": manifest.key.custody if manifest else None,
            "model": current.name if manifest else context.settings.model or current.name,
            "pending_vectors": indexing.pending_vectors(tx, seen, current.number) + without_vectors,
            "capture": policy.current(tx).capture,
            "keep_conversations": policy.current(tx).keep_conversations,
            "pending_observations": pending,
            "candidates": waiting,
            "sync": _sync(tx, context, seen),
            "health": "ok",
            "next_step": _next_step(memories + turns, pending, waiting),
            "warnings": keys.reminders(manifest) if manifest else [],
        }
        report["warnings"] += _about_readable_copies(tx, seen)
        if pausing.is_paused(tx, context):
            report["paused"] = True
    if context.caller.may_see_locations:
        report["resident"], warnings = residents.status(context)
        report["warnings"] += warnings + _about_traces(context)
    else:
        _leave_out_locations(report)
    _add_endpoint(report, "endpoint", current.endpoint)
    _add_endpoint(report, "next_endpoint", upcoming.endpoint if upcoming else None)
    _add_endpoint(report, "distiller", distiller.endpoint if distiller else None)
    if upcoming:
        report["warnings"].append(f"A move to {upcoming.name} is under way. If it stopped, `memseal reembed` ends it.")
    if report["sync"] and report["sync"]["last_error"]:
        report["warnings"].append(f"The last sync failed, or was incomplete. {report['sync']['last_error']}")
    if report["warnings"]:
        report["health"] = "needs attention"
        if report["next_step"] == NOTHING_WAITS:
            report["next_step"] = "see the warnings"
    return report


def _about_traces(context: Context) -> list[str]:
    with context.store.reading() as tx:
        if not (tx.traces.any_are_left() or turn_erasure.expired(tx).first(tx)):
            return []
    return [
        "What was erased or has expired can no longer be read, but its traces are not yet cleared. "
        "A running server sees to that, and so does `memseal verify`."
    ]


def _sync(tx: Transaction, context: Context, seen: Clause) -> SyncStatus | None:
    """A count of records would tell an agent of those that it may not read, so it gets one of its own memories."""
    if visibility.reach(tx, context, all_projects=True).is_everything:
        return state.summary(tx)
    return state.summary(tx, lambda rows: len(seen.among(tx, list(state.as_rows(rows)))))


def _about_readable_copies(tx: Transaction, seen: Clause) -> list[str]:
    """An agent that stores the text of a withheld memory gets a copy of its own. Only one who reads both is told."""
    withheld = "SELECT 1 FROM memories WHERE fingerprint = copy.fingerprint AND +project = copy.project "
    withheld += f"AND +sensitivity > copy.sensitivity AND +state = 'active' AND {seen.sql}"
    query = f"SELECT id FROM memories copy WHERE apart AND +state = 'active' AND EXISTS ({withheld})"
    return [
        f"Memory {id[:8]} repeats a more private one. To withhold it too, store its text with that sensitivity."
        for id in tx.column(f"{query} LIMIT {_MOST_COPIES_NAMED}", *seen.parameters)
    ]


def _leave_out_locations(report: Status) -> None:
    del report["home"]
    if sync := report["sync"]:
        del sync["url"]
        if sync["last_error"]:  # it names the replica
            sync["last_error"] = "`memseal status` tells the owner why."


def _add_endpoint(report: Status, purpose: _Purpose, endpoint: Endpoint | None) -> None:
    if endpoint:
        report[purpose] = {"url": endpoint.url, "remote": endpoint.remote}
        if endpoint.has_consent:
            onward = ", which passes it on to another machine" if endpoint.may_pass_on else ""
            report["warnings"].append(f"With your consent, masked text is sent to {endpoint.url}{onward}.")
        elif endpoint.remote:
            refusal = endpoint.lack_of_consent()
            report["warnings"].append(f"{refusal.message} To mend it, {refusal.help}.")


def _next_step(kept: int, pending_observations: int, waiting_candidates: int) -> str:
    if waiting_candidates:
        return "review the candidates, then promote or reject each"
    if pending_observations:
        return "distill the pending observations"
    return NOTHING_WAITS if kept else "store or observe something"
