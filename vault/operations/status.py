"""What a vault holds, what waits, and what to do next. It loads no model."""

from vault import policy
from vault.context import Context
from vault.curation import candidates, language_model, observations
from vault.memories import visibility
from vault.operations import keys
from vault.search import tables
from vault.search.embedding import choice
from vault.sync import state
from vault.types import Report


def status(context: Context) -> Report:
    """Counts, settings and reminders. An agent's counts leave out what it may not read."""
    store, now = context.store, context.settings.now()
    with store.reading() as tx:
        manifest = store.manifest() if store.exists() else None
        current, upcoming, distiller = choice.current(tx), choice.upcoming(tx), language_model.chosen(tx)
        report: Report = {
            **({} if context.agent else {"home": str(store.home)}),
            "exists": manifest is not None,
            "project": visibility.project(tx, context) or None,
            "memories": visibility.visible(tx, context, all_projects=True).active(now).total(tx),
            "custody": manifest.key.custody if manifest else None,
            "model": current.name if manifest else context.settings.model or current.name,
            "pending_vectors": tables.pending_vectors(tx, current.number),
            "capture": policy.current(tx).capture,
            "pending_observations": observations.count_pending(tx, context),
            "candidates": len(candidates.visible(tx, context)),
            "sync": state.summary(tx),
        }
    warnings = keys.reminders(manifest) if manifest else []
    if context.agent and report["sync"]:
        del report["sync"]["url"]
    endpoints = {"endpoint": current.endpoint, "next_endpoint": upcoming and upcoming.endpoint}
    for name, endpoint in {**endpoints, "distiller": distiller and distiller.endpoint}.items():
        if endpoint:
            report[name] = {"url": endpoint.url, "remote": endpoint.remote}
            warnings += [f"With your consent, masked text is sent to {endpoint.url}."] if endpoint.remote else []
    if upcoming:
        warnings.append(f"A move to {upcoming.name} is under way. If it stopped, `memseal reembed` ends it.")
    if report["sync"] and report["sync"]["last_error"]:
        warnings.append(f"The last sync failed. {report['sync']['last_error']}")
    return {
        **report,
        "health": "needs attention" if warnings else "ok",
        "next_step": _next_step(report),
        "warnings": warnings,
    }


def _next_step(report: Report) -> str:
    if report["candidates"]:
        return "review the candidates, then promote or reject each"
    if report["pending_observations"]:
        return "distill the pending observations"
    return "nothing waits" if report["memories"] else "store or observe something"
