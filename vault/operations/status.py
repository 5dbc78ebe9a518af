"""What a vault holds, what waits, and what to do next. It loads no model."""

from typing import Literal

from vault import policy
from vault.base.endpoint import Endpoint
from vault.context import Context
from vault.curation import candidates, language_model, observations
from vault.memories import visibility
from vault.operations import keys
from vault.search import tables
from vault.search.embedding import choice
from vault.sync import state
from vault.types import Status

_Purpose = Literal["endpoint", "next_endpoint", "distiller"]


def status(context: Context) -> Status:
    store, now = context.store, context.settings.now()
    with store.reading() as tx:
        manifest = store.manifest() if store.exists() else None
        current, upcoming, distiller = choice.current(tx), choice.upcoming(tx), language_model.chosen(tx)
        memories = visibility.visible(tx, context, all_projects=True).active(now).total(tx)
        pending, waiting = observations.count_pending(tx, context), len(candidates.waiting(tx, context))
        report: Status = {
            "home": str(store.home),
            "exists": manifest is not None,
            "project": visibility.project(tx, context) or None,
            "memories": memories,
            "custody": manifest.key.custody if manifest else None,
            "model": current.name if manifest else context.settings.model or current.name,
            "pending_vectors": tables.pending_vectors(tx, current.number),
            "capture": policy.current(tx).capture,
            "pending_observations": pending,
            "candidates": waiting,
            "sync": state.summary(tx),
            "health": "ok",
            "next_step": _next_step(memories, pending, waiting),
            "warnings": keys.reminders(manifest) if manifest else [],
        }
    if not context.caller.may_see_locations:
        _leave_out_locations(report)
    _add_endpoint(report, "endpoint", current.endpoint)
    _add_endpoint(report, "next_endpoint", upcoming.endpoint if upcoming else None)
    _add_endpoint(report, "distiller", distiller.endpoint if distiller else None)
    if upcoming:
        report["warnings"].append(f"A move to {upcoming.name} is under way. If it stopped, `memseal reembed` ends it.")
    if report["sync"] and report["sync"]["last_error"]:
        report["warnings"].append(f"The last sync failed. {report['sync']['last_error']}")
    if report["warnings"]:
        report["health"] = "needs attention"
    return report


def _leave_out_locations(report: Status) -> None:
    del report["home"]
    if sync := report["sync"]:
        del sync["url"]
        if sync["last_error"]:  # it names the replica
            sync["last_error"] = "`memseal status` tells the owner why."


def _add_endpoint(report: Status, purpose: _Purpose, endpoint: Endpoint | None) -> None:
    if endpoint:
        report[purpose] = {"url": endpoint.url, "remote": endpoint.remote}
        if endpoint.remote:
            report["warnings"].append(f"With your consent, masked text is sent to {endpoint.url}.")


def _next_step(memories: int, pending_observations: int, waiting_candidates: int) -> str:
    if waiting_candidates:
        return "review the candidates, then promote or reject each"
    if pending_observations:
        return "distill the pending observations"
    return "nothing waits" if memories else "store or observe something"
