"""Writing a vault out as plain text: JSON with all history, or Markdown to read."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, groupby
from pathlib import Path
from typing import Any, TextIO

from vault.base import files, inputs
from vault.base.replies import as_reply
from vault.context import Context
from vault.conversations.turns import Where
from vault.errors import InvalidInputError, NotFoundError
from vault.ledger import backup_file
from vault.ledger.records import Entry
from vault.masking.names import project_name
from vault.memories import erasure, fold, reading
from vault.memories.rows import EVERYTHING, Clause
from vault.store.transaction import Transaction
from vault.transfer import conversations, history
from vault.transfer.items import EXPORT_VERSION, MARKDOWN_TITLE
from vault.types import Exported, Memory

FORMATS = ("json", "markdown")
_RUN_CHARACTERS = 1 << 18


def export(context: Context, target: str | Path | TextIO, *, format: str, project: str | None) -> Exported:
    format = inputs.choice("format", "markdown" if format == "md" else format, FORMATS)
    with context.store.reading() as tx:
        project = None if project is None else fold.renamed(tx, project_name(project))
        chosen = EVERYTHING if project is None else EVERYTHING.also("project = ?", project)
        turns = conversations.to_export(tx, context, project)
        if project is not None and not (chosen.total(tx) or turns.total(tx)):
            raise NotFoundError(f"There is no project named {project}.", "`memseal projects` lists them")
        pieces = _json(tx, chosen, turns, project) if format == "json" else _markdown_lines(tx, chosen, turns)
        exported: Exported = {"memories": chosen.active(context.settings.now()).total(tx), "format": format}
        if count := turns.total(tx):
            exported["turns"] = count
        if isinstance(target, str | Path) and (Path(target).is_file() or not Path(target).exists()):
            with _opened(Path(target), context) as file:
                file.writelines(pieces)
            return exported
        # A pipe's reader may take for ever, and an open read keeps the log from being emptied.
        packed = [zlib.compress("".join(batch).encode(errors="surrogatepass"), 1) for batch in _runs(pieces)]
    with _opened(Path(target), context) if isinstance(target, str | Path) else nullcontext(target) as output:
        for run in packed:
            output.write(zlib.decompress(run).decode(errors="surrogatepass"))
    return exported


def _runs(pieces: Iterable[str]) -> Iterator[list[str]]:
    run, size = [], 0
    for piece in pieces:
        run.append(piece)
        if (size := size + len(piece)) >= _RUN_CHARACTERS:
            yield run
            run, size = [], 0
    yield run


def _opened(path: Path, context: Context) -> TextIO:
    """Written in place, since plain text must not pass through a temporary file."""
    settings = context.settings
    key_file = context.store.manifest().key.path if context.store.exists() else None
    key_files = [settings.key_file, key_file, *(anchor.path for anchor in context.store.keeper.anchors.here())]
    own = filter(None, (settings.home, settings.config, settings.passphrase_file, *key_files))
    if any(path.resolve().is_relative_to(str(each)) for each in own) or (
        path.is_file() and backup_file.key_id_of(path)
    ):
        raise InvalidInputError(
            "An export must not replace or lie among keys, vaults or backups.", "choose another place"
        )
    if path.is_file():
        path.chmod(0o600)
    return open(path, "w", encoding="utf-8", opener=files.private_opener)


def _json(tx: Transaction, chosen: Clause, turns: Where, project: str | None) -> Iterator[str]:
    yield f'{{"format": "memseal", "version": {EXPORT_VERSION}'
    yield from _json_list("memories", map(as_reply, _memories(tx, chosen)))
    entries = chain(_entries(tx, project), conversations.entries(tx, turns))
    yield from _json_list("records", map(history.exported, entries))
    yield "}\n"


def _json_list(name: str, items: Iterable[Any]) -> Iterator[str]:
    yield f',\n"{name}": ['
    for position, item in enumerate(items):
        yield f"{',' if position else ''}\n{inputs.json_text(item)}"
    yield "\n]"


def _memories(tx: Transaction, chosen: Clause) -> Iterator[Memory]:
    rows = chosen.also("state != 'duplicate'").rows(tx, "ORDER BY project, state != 'active', created, stamp")
    return (reading.show(tx, row, EVERYTHING) for row in tx.settings.track("Exporting", rows, len(rows)))


def _entries(tx: Transaction, project: str | None) -> Iterator[Entry]:
    restated = erasure.restatements(tx, (record.entry() for _, record in tx.records("content IS NULL")))

    def all_entries() -> Iterator[Entry]:
        entries = chain((record.entry() for _, record in tx.records("content NOT NULL")), restated)
        return (entry for entry in entries if entry.type in history.CONTENT_OF.keys() - conversations.TYPES)

    if project is None:
        return all_entries()

    def home(entry: Entry) -> str | None:
        name = entry.fields.get("to" if entry.type == fold.MOVE else "project")
        return None if name is None else fold.renamed(tx, name)

    own = {entry.id for entry in all_entries() if home(entry) == project}
    # Without a successor that went to another scope, its predecessor would be current again after an import.
    while successors := {
        e.id for e in all_entries() if e.id not in own and own.intersection(e.refs.get("supersedes", ()))
    }:
        own |= successors
    return (entry for entry in all_entries() if entry.id in own or (home(entry) is None and entry.referred & own))


def _markdown_lines(tx: Transaction, chosen: Clause, turns: Where) -> Iterator[str]:
    return (f"{line}\n" for line in chain(_markdown(_memories(tx, chosen)), conversations.markdown(tx, turns)))


def _markdown(memories: Iterable[Memory]) -> Iterator[str]:
    yield MARKDOWN_TITLE
    for (project, active), group in groupby(memories, lambda memory: (memory.project, memory.state == "active")):
        yield f"\n## {inputs.one_line(project or 'Global')}{'' if active else ': retired'}\n"
        for memory in group:
            facts = [memory.kind, memory.created[:10], *([] if active else [memory.state or ""]), memory.id[:8]]
            tags = f"; tags: {inputs.one_line(', '.join(memory.tags))}" if memory.tags else ""
            yield f"- ({', '.join(facts)}{tags}) {inputs.one_line(memory.text)}".replace("<", "\\<").replace(
                "![", "!\\["
            )
