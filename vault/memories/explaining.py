"""A memory's history as `explain` gives it: its versions, and what has happened to them."""

import posixpath
from typing import cast

from vault.base import times
from vault.context import Context
from vault.ledger.records import Entry, Fields
from vault.memories import flags, fold, origins, visibility
from vault.memories.lineages import visible_lineage
from vault.memories.reading import show_marked, state_of
from vault.types import Explanation, MemoryEvent, Version


def explain(context: Context, id: str) -> Explanation:
    with context.store.reading() as tx:
        row, seen = visibility.find(tx, context, id), visibility.visible(tx, context, all_projects=True)
        rows, entries = visible_lineage(tx, seen, row.id)
        fields = {entry.id: entry.fields for entry in entries}
        parents = {version.id: version.parent for version in rows}
        chain = [
            Version(
                id=version.id,
                text=fields[version.id]["text"],
                state=state_of(tx, version),
                created=times.iso(version.created),
                evidence=fields[version.id].get("evidence"),
                source=fields[version.id]["source"],
            )
            for version in rows
            # A duplicate is a version of its own only where it replaced something that its twin did not.
            if not version.twin_of or version.parent not in (None, parents[version.twin_of])
        ]
        events = [_event(context, entry, set(fields)) for entry in entries if _is_event(entry)]
        return Explanation(show_marked(tx, row, seen), chain, events)


def _is_event(entry: Entry) -> bool:
    only_marks_as_superseded = entry.type == fold.FORGET and entry.refs.keys() == {"supersedes"}
    return entry.type in (*fold.VIEW.types, flags.PIN, flags.UNPIN, origins.ORIGIN) and not only_marks_as_superseded


def _event(context: Context, entry: Entry, known: set[str]) -> MemoryEvent:
    fields, successor = entry.fields, entry.refs.get(fold.SUCCESSOR)
    subject = entry.id if entry.type == fold.STORE else min(successor or entry.refs.get("restores") or entry.referred)
    details = ("reason", "signal", "evidence", "promoted_by", "distilled_by", "open_questions", "next_steps")
    event = {
        "type": _name_of_event(entry),
        "id": subject,
        "at": times.iso(fields["at"]),
        "source": fields["source"],
        **{name: fields.get(name) for name in details},
        "supersedes": next((id for id in fold.predecessors(entry) if id in known), None),
        **_where_from(context, fields),
    }
    return cast(MemoryEvent, {name: value for name, value in event.items() if value})


def _name_of_event(entry: Entry) -> str:
    if entry.type == origins.ORIGIN:
        return "drop" if entry.fields[origins.IMPORTED]["role"] == origins.DROPS else "import"
    if "promoted_by" in entry.fields:
        return "promote"
    return "supersede" if fold.SUCCESSOR in entry.refs else entry.type


def _where_from(context: Context, fields: Fields) -> Fields:
    if not (origin := fields.get(origins.IMPORTED)):
        return {}
    if context.caller.may_see_locations:
        return {name: origin[name] for name in ("file", "line", "batch")}
    is_its_source = origin["role"] == origins.ADDS  # a private file may happen to repeat a harmless memory
    return {"file": posixpath.basename(origin["file"]), "line": origin["line"]} if is_its_source else {}
