"""Showing memories: one, a page of them, or the history of one."""

import base64
import posixpath
import struct
import zlib
from typing import cast
from uuid import UUID

from vault.base import inputs, times
from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.errors import InvalidInputError
from vault.ledger.records import Entry, Fields
from vault.memories import examining, flags, fold, origins, projects, selecting, suspects, visibility
from vault.memories.filters import Filters, tag_counts
from vault.memories.rows import EVERYTHING, Clause, Row, with_twins
from vault.memories.selecting import Selection
from vault.store.transaction import Transaction
from vault.types import DoomedMemory, Explanation, Listing, Memory, MemoryEvent, Version

_MOST_TAGS_LISTED = 200
_POSITION = struct.Struct(">q16s")  # a time and an id; a row's number would count the records that are withheld


def state_of(tx: Transaction, row: Row) -> str:
    return "expired" if row.state == "active" and row.expires <= tx.settings.now() else row.state


def show(tx: Transaction, row: Row, seen: Clause) -> Memory:
    """Unseal a memory, which also authenticates it."""
    fields = tx.entry(row.n).fields
    own = set(map(inputs.folded, fields["tags"]))
    # A repeat or a link may have brought more.
    tags = fields["tags"] + [tag for tag in tx.column("SELECT tag FROM tags WHERE n = ?", row.n) if tag not in own]
    rivals = []
    if row.parent and row.state == "active":
        rivals = seen.also("parent = ? AND +state = 'active' AND n != ?", row.parent, row.n).rows(tx, "ORDER BY id")
    return Memory(
        id=row.id,
        text=fields["text"],
        kind=row.kind,
        tags=tags,
        scope="project" if row.project else "global",
        created=times.iso(row.created),
        reinforce_count=row.times_stored,
        state=state_of(tx, row),
        project=row.project or None,
        sensitivity=None if SENSITIVITIES[row.sensitivity] == "internal" else SENSITIVITIES[row.sensitivity],
        expires=None if row.expires == times.NEVER else times.iso(row.expires),
        conflicts_with=[rival.id for rival in rivals] or None,
    )


def show_marked(tx: Transaction, row: Row, seen: Clause) -> Memory:
    """With whether it is pinned, and what speaks against it."""
    memory, successor = show(tx, row, seen), suspects.successor(tx, row, seen)
    memory.perhaps_replaced_by = successor.id if successor else None
    memory.outdated = flags.has(tx, row, flags.OUTDATED) or None
    memory.pinned = flags.has(tx, row, flags.PINNED) or None
    return memory


def affected(tx: Transaction, rows: list[Row]) -> list[DoomedMemory]:
    """As a change to many memories lists them."""
    return [
        {
            "id": row.id,
            "text": tx.entry(row.n).fields["text"],
            "state": state_of(tx, row),
            "project": row.project or None,
        }
        for row in rows
    ]


def list_memories(
    context: Context,
    selection: Selection,
    limit: int,
    cursor: str | None = None,
    *,
    retired: bool = False,
    all_projects: bool = False,
) -> Listing:
    inputs.number("limit", limit, 1, 1000)
    examining.before_reading(context)
    with context.store.reading() as tx:
        filters = Filters.read(tx, selection.filters)
        seen = visibility.visible(tx, context, all_projects=all_projects or selection.is_in_any_project)
        listed = selecting.candidates(tx, context, selection, seen, retired=retired)
        matching = filters.narrow(listed)
        page = matching.also("(created, n) < (?, ?)", *_position(tx, cursor)) if cursor else matching
        rows = page.rows(tx, "ORDER BY created DESC, n DESC LIMIT ?", limit + 1)
        near_names = [] if all_projects else projects.near_names(tx, context)
        return Listing(
            memories=[show_marked(tx, row, seen) for row in rows[:limit]],
            total=matching.total(tx),
            tags=dict(list(tag_counts(tx, matching).items())[:_MOST_TAGS_LISTED]),
            cursor=_cursor(_POSITION.pack(rows[-2].created, UUID(rows[-2].id).bytes)) if len(rows) > limit else None,
            warnings=near_names + ([] if rows else filters.unknown_tags(tx, listed)),
        )


def _cursor(position: bytes) -> str:
    return base64.b32encode(position + zlib.crc32(position).to_bytes(6)).decode().lower()


def _position(tx: Transaction, cursor: str) -> tuple[int, int]:
    try:
        position = base64.b32decode(cursor, casefold=True)[: _POSITION.size]
        if _cursor(position) == cursor:
            created, id = _POSITION.unpack(position)
            query = "SELECT coalesce(max(n), 0) FROM mentions WHERE id = ? AND own"  # it may be erased by now
            return created, tx.value(query, str(UUID(bytes=id)))
    except (ValueError, TypeError, struct.error):
        pass
    raise InvalidInputError("That cursor is not one that a list gave.", "pass it back unchanged, or leave it out")


def lineage(tx: Transaction, id: str) -> tuple[list[Row], list[Entry]]:
    """Every version of a memory with their duplicates, and every record about them, oldest first."""
    rows: dict[str, Row] = {}
    entries: dict[str, Entry] = {}
    linked_at: dict[str, str] = {}  # a linked successor may have been stored before what it replaces
    pending, visited = {id}, set()
    while pending:
        visited.add(id := pending.pop())
        for row in EVERYTHING.also("id = ?", id).rows(tx):
            rows[id] = row
            pending |= {*with_twins(tx, row), row.twin_of or id, row.parent or id}
            pending |= set(tx.column("SELECT id FROM memories WHERE parent = ?", id))
        for entry in tx.mentioning(id):
            family = {entry.id, *entry.refs.get("supersedes", ())}
            if entry.type == fold.STORE and id not in family:
                continue  # another memory, drawn from this one
            entries[entry.id] = entry
            if entry.type == fold.STORE:
                pending |= family
            elif (successors := entry.refs.get(fold.SUCCESSOR)) and linked_by(tx, entry):
                pending |= entry.referred
                linked_at[successors[0]] = max(entry.stamp, linked_at.get(successors[0], ""))
        pending -= visited
    ordered = sorted(entries.values(), key=lambda entry: entry.stamp)
    versions = sorted(ordered, key=lambda entry: linked_at.get(entry.id, entry.stamp))
    return [rows[entry.id] for entry in versions if entry.id in rows], ordered


def linked_by(tx: Transaction, link: Entry) -> list[str]:
    """The memories that a link has superseded, unless that was undone."""
    earlier = list(link.refs.get("supersedes", ()))
    since = (entry for id in earlier for entry in tx.mentioning(id, also_stripped=True) if entry.stamp > link.stamp)
    return [] if any(set(earlier).intersection(entry.refs.get("restores", ())) for entry in since) else earlier


def visible_lineage(tx: Transaction, seen: Clause, id: str) -> tuple[list[Row], list[Entry]]:
    rows, entries = lineage(tx, id)
    shown = {row.id for row in seen.among(tx, [row.n for row in rows])}
    hidden = {row.id for row in rows if row.id not in shown or (row.twin_of and row.twin_of not in shown)}
    return (
        [row for row in rows if row.id not in hidden],
        [e for e in entries if e.id not in hidden and (e.type == fold.STORE or not e.referred & hidden)],
    )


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
