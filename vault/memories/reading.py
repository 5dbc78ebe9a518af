"""Showing memories: one, or a page of them."""

import base64
import struct
import zlib
from uuid import UUID

from vault.base import inputs, times
from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.errors import InvalidInputError
from vault.memories import examining, flags, projects, selecting, suspects, visibility
from vault.memories.filters import Filters, tag_counts
from vault.memories.rows import Clause, Row
from vault.memories.selecting import Selection
from vault.store.transaction import Transaction
from vault.types import DoomedMemory, Listing, Memory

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
    """`show`, with whether the memory is pinned, was rated outdated or seems replaced."""
    memory, successor = show(tx, row, seen), suspects.successor(tx, row, seen)
    memory.perhaps_replaced_by = successor.id if successor else None
    memory.outdated = flags.has(tx, row, flags.OUTDATED) or None
    memory.pinned = flags.has(tx, row, flags.PINNED) or None
    return memory


def affected(tx: Transaction, rows: list[Row]) -> list[DoomedMemory]:
    """These memories as the result of a change to many lists them."""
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
