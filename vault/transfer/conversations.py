"""Turns in an export, and `import` given a file of conversations."""

from collections.abc import Iterator
from pathlib import Path

from vault.base import inputs, times
from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.conversations import ids, titles, turn_import, turn_reading, turn_visibility, turns
from vault.conversations.turns import OLDEST_FIRST, Where
from vault.errors import InvalidInputError
from vault.ledger.records import Entry
from vault.store.transaction import Transaction
from vault.types import Imported

TYPES = (ids.TYPE, titles.TYPE, turns.TYPE)


def hand_on(context: Context, path: Path, scope: str | None, *, replace: bool, dry_run: bool) -> Imported:
    if replace:
        raise InvalidInputError("`--replace` is for memories, and this file holds conversations.", "leave it out")
    taken = turn_import.import_conversations(context, [path], scope, dry_run=dry_run)
    if "claude.ai" in taken["hosts"]:
        taken["warnings"].append("For Claude's own memories, import the export's memories.json too.")
    imported: Imported = {
        "format": "conversations",
        "batch": None,
        "imported": taken["turns"],
        "retired": 0,
        "retired_memories": [],
        "conversations": taken["conversations"],
        "turns": taken["turns"],
        "duplicates": taken["duplicates"],
        "masked": taken["masked"],
        "skipped": taken["skipped"],
        "skips": taken["skips"],
        "warnings": taken["warnings"],
    }
    return {**imported, "dry_run": True, "preview": []} if dry_run else imported


def to_export(tx: Transaction, context: Context, project: str | None) -> Where:
    seen = turn_visibility.visible(tx, context, all_projects=True)
    return seen if project is None else turn_visibility.in_projects(tx, seen, [project])


def entries(tx: Transaction, chosen: Where) -> Iterator[Entry]:
    """One record for each turn and title, and the keys by which another vault knows their transcripts again."""
    rows = chosen.rows(tx, "ORDER BY n")
    yield from ids.records(tx) if rows else []
    for row in tx.settings.track("Exporting conversations", rows, len(rows)):
        entry = tx.entry(row.n)
        entry.fields["sensitivity"] = SENSITIVITIES[row.sensitivity]
        yield entry
    for conversation in dict.fromkeys(row.conversation for row in rows):
        yield from titles.records(tx, conversation)[-1:]


def markdown(tx: Transaction, chosen: Where) -> Iterator[str]:
    """What was said is indented as code, so that none of it is taken for markup."""
    for each in reversed(turn_reading.summaries(tx, chosen, chosen)):
        yield f"\n## Conversation {each.id[:8]}\n"
        yield f"    {each.title} ({inputs.one_line(each.host)}, {inputs.one_line(each.project or 'global')})"
        for row in chosen.also("conversation = ?", each.id).rows(tx, OLDEST_FIRST):
            fields = tx.entry(row.n).fields
            for speaker, heading in (("user", f"User, {times.iso(row.created)}"), ("assistant", "Assistant")):
                yield f"\n### {heading}\n"
                yield from (f"    {line}" for line in inputs.printable(fields[speaker]).splitlines())
