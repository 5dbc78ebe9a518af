"""Taking in what a reader found. A second run adds nothing, reinforces nothing and revives nothing."""

import itertools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from vault import policy
from vault.base import files, inputs, times
from vault.base.vocabulary import SCOPES, SENSITIVITIES
from vault.context import Context
from vault.conversations import sources, turns
from vault.errors import InvalidInputError, RefusedError
from vault.graph import edges, relating
from vault.ledger.records import Fields
from vault.masking.masker import Masker
from vault.memories import catching_up, fold, origins, projects, raising, reading, writing
from vault.memories.rows import EVERYTHING
from vault.memories.writing import Draft
from vault.store.transaction import Transaction
from vault.transfer import batches, conversations
from vault.transfer.items import Entity, Found, History, Item, Position, Relation, Skip
from vault.transfer.successions import Successions
from vault.types import Imported, PreviewedMemory, SkippedItem

_PER_TRANSACTION = 500
_LONGEST_WITHOUT_SUMMARY = 500  # characters
_PREVIEWED = 20
_MOST_SKIPS_LISTED = 10_000


def import_file(
    context: Context,
    file: str | Path,
    format: str | None,
    encoding: str | None,
    date_order: str | None,
    scope: str | None,
    *,
    replace: bool,
    dry_run: bool,
) -> Imported:
    from vault.transfer import readers

    path = files.user_path(file)
    if not format and sources.holds_conversations(path):
        return conversations.hand_on(context, path, scope, replace=replace, dry_run=dry_run)
    source = readers.read(path, format=format, encoding=encoding, date_order=date_order)
    batch = batches.Batch(context, path)
    if replace and (source.format == "memseal" or not batch.is_of_files):
        raise InvalidInputError(
            "`--replace` is for a file or folder that was edited, and not for a pipe or memseal's own export.",
            "leave `--replace` out, or name the file",
        )
    run = _Run(context, batch, inputs.choice("scope", scope, SCOPES) if scope else None, dry_run, source.format)
    with context.store.reading() as tx:
        warnings = projects.near_names(tx, context)
    for some in inputs.batches(context.settings.track("Importing", source.found, source.total), _PER_TRANSACTION):
        with run.transaction(some) as tx:
            for found in some:
                with run.skipping(tx, found.place):
                    run.take(tx, found)
    if not dry_run:
        run.successions.record(context)
    retires = replace and not dry_run
    with context.store.changing_many(dry_run=not retires) as tx:
        unsaid = batches.Unsaid() if source.format == "memseal" else batch.compare(tx)
        warnings += _about_what_is_unsaid(tx, unsaid, replace=replace)
        retired = reading.affected(tx, unsaid.stale if replace else [])
        if retires:
            batch.retire(tx, unsaid)
        is_recorded = batch.is_recorded(tx)
    warnings += [] if dry_run else catching_up.fill_in(context)
    if source.unused_columns:
        with context.store.reading() as tx:
            names = ", ".join(inputs.one_line(policy.masker(tx)(name))[:64] for name in source.unused_columns[:20])
        warnings.append(f"These columns were left out: {names}. To keep one, join it to the text.")
    imported: Imported = {
        "format": source.format,
        "batch": batch.id if is_recorded else None,
        "imported": run.counts["imported"],
        "retired": len(retired),
        "retired_memories": retired,
        "duplicates": run.counts["duplicates"],
        "masked": run.counts["masked"],
        "skipped": run.counts["skipped"],
        "skips": run.skips,
        "warnings": warnings,
    }
    if run.counts["turns"]:
        imported["turns"] = run.counts["turns"]
    return {**imported, "dry_run": True, "preview": run.preview} if dry_run else imported


def _about_what_is_unsaid(tx: Transaction, unsaid: batches.Unsaid, *, replace: bool) -> Iterator[str]:
    for rows, outcome in (
        ([] if replace else unsaid.stale, "`--replace` would retire it"),
        (unsaid.staying, "It was reworded or also stored in another way, so it stays until you `memseal forget` it"),
        (unsaid.in_doubt, "It may be in a line that was skipped, so `--replace` leaves it until that is mended"),
    ):
        if rows:
            yield f"An earlier import said what this one does not. {outcome}: {batches.quoted(tx, rows)}"


class _Run:
    def __init__(self, context: Context, batch: batches.Batch, scope: str | None, dry_run: bool, format: str) -> None:
        self._context, self._batch, self._scope, self._dry_run = context, batch, scope, dry_run
        self._is_prose = format in ("markdown", "claude-memory")
        self._rule_times = itertools.count(context.settings.now(), -1)
        self.successions = Successions()
        self._would_add: set[tuple[str, str]] = set()
        self.counts = {"imported": 0, "duplicates": 0, "masked": 0, "skipped": 0, "turns": 0}
        self.skips: list[SkippedItem] = []
        self.preview: list[PreviewedMemory] = []

    def transaction(self, some: list[Found]) -> AbstractContextManager[Transaction]:
        only_reads = self._dry_run or all(isinstance(found, Skip) for found in some)
        return self._context.store.reading() if only_reads else self._context.store.writing()

    @contextmanager
    def skipping(self, tx: Transaction, place: Position) -> Iterator[None]:
        try:
            yield
        except (InvalidInputError, RefusedError) as error:
            self._skip(tx, Skip(place, error.message))

    def _skip(self, tx: Transaction, skip: Skip) -> None:
        self._batch.note_skipped(tx, skip)
        self.counts["skipped"] += 1
        if len(self.skips) < _MOST_SKIPS_LISTED:
            skipped: SkippedItem = {"line": skip.place.line, "reason": skip.reason}
            self.skips.append({"file": policy.masker(tx)(file), **skipped} if (file := skip.place.file) else skipped)

    def take(self, tx: Transaction, found: Found) -> None:
        match found:
            case Skip():
                self._skip(tx, found)
            case Item():
                if id := self._item(tx, found):
                    self.successions.note(found, id)
            case History():
                self._history(tx, found)
            case Entity():
                self._graph(tx, edges.ENTITY, {"name": found.name, "type": found.type}, found.place, found.observations)
            case Relation():
                triple = {"subject": found.subject, "relation": found.relation, "object": found.object}
                self._graph(tx, edges.RELATION, triple, found.place, [])

    def _graph(self, tx: Transaction, type: str, given: Fields, place: Position, items: list[Item]) -> None:
        """Like any part of the graph it rests on memories: its observations, or else a sentence that states it."""
        memories = []
        for item in items:
            with self.skipping(tx, item.place):
                memories.append(self._item(tx, item))
        fields = relating.checked(policy.masker(tx), given)
        for memory in memories if items else [self._item(tx, Item(place, relating.sentence(fields)))]:
            if memory and not self._dry_run:
                relating.tie(tx, self._context, type, fields, memory)

    def _item(self, tx: Transaction, item: Item) -> str | None:
        """The id of the memory that has this text now, whether it is new or not."""
        mask = policy.masker(tx)
        draft = self._draft(tx, mask, item)
        project = writing.destination(tx, self._context, draft)
        self._batch.note_said(tx, item.place, draft.text)
        copies = writing.same_text(tx, draft.text, project).rows(tx, "ORDER BY state != 'active', sensitivity DESC")
        known = [copy for copy in copies if origins.bars_an_import(tx, copy)]
        level = SENSITIVITIES.index(draft.sensitivity or "public")
        if known and known[0].state == "active" and level > known[0].sensitivity:
            known = []  # stored again, it becomes as private as the file says
        if not self._count(mask, bool(known), (project, draft.text)):
            if not self._dry_run:
                due = raising.due(tx, self._context, draft.text, draft.sensitivity)
                raising.raise_all(tx, self._context, due, draft.sensitivity)
                self._batch.note_repeat(tx, item.place, known[0])
                self._rate(tx, item, known[0].id)
            return known[0].id if known else None
        if self._dry_run:
            created = None if item.created is None else times.iso(item.created)
            self._show({"text": draft.text, "kind": draft.kind or "fact", "tags": draft.tags, "created": created})
            return None
        id = writing.add(tx, self._context, draft)[0]
        self._rate(tx, item, id)
        return id

    def _rate(self, tx: Transaction, item: Item, id: str) -> None:
        """Once only, so that whoever has rated it helpful since keeps the last word."""
        if item.outdated and not any(entry.fields.get("signal") == "outdated" for entry in tx.mentioning(id)):
            self._context.append(tx, fold.RATE, {"signal": "outdated"}, {"rates": [id]})

    def _draft(self, tx: Transaction, mask: Masker, item: Item) -> Draft:
        options = {name: item.options.get(name) for name in ("scope", "evidence", "sensitivity", "ttl_days")}
        options["scope"] = self._scope or options["scope"]
        draft = Draft.read(mask, item.text, item.kind, item.tags, **options)
        if item.created is not None:
            draft.created = inputs.number("The date", item.created, times.EARLIEST, times.NEVER)
        elif item.kind == "rule" and self._is_prose:
            # Files begin with what matters most, and a briefing takes the freshest: each is a millisecond older.
            draft.created = next(self._rule_times)
        if item.expires is not None:  # 0 would read as none
            draft.expires = inputs.number("The expiry", item.expires, times.EARLIEST, times.NEVER) or 1
        draft.more = self._batch.origin(tx, item.place).as_fields
        if self._is_prose:
            draft.more[origins.IMPORTED][origins.PIECE] = True
        # One that is found in the masked text holds nothing that masking took.
        summary = (item.summary or "").strip()
        if summary and summary in draft.text and len(draft.text) > max(_LONGEST_WITHOUT_SUMMARY, 2 * len(summary)):
            draft.more["summary"] = summary
        return draft

    def _history(self, tx: Transaction, found: History) -> None:
        from vault.transfer import history  # pydantic is slow to import

        mask = policy.masker(tx)
        entry = history.imported(found.record, mask)
        known = tx.knows(entry.id) or any(map(tx.is_erased, entry.referred))
        if not known and not self._dry_run:
            tx.append(entry.type, entry.fields, entry.refs, id=entry.id, time=entry.time)
        self.counts["turns"] += entry.type == turns.TYPE and not known
        if entry.type != fold.STORE:
            return
        forgotten = EVERYTHING.also("id = ? AND +state = 'forgotten'", entry.id).rows(tx) if known else []
        returns = any(origins.retired_by(tx, row) for row in forgotten)
        if not self._count(mask, known and not returns, ("", entry.id)):
            return
        if self._dry_run:
            self._show({"text": entry.fields["text"], "kind": entry.fields["kind"], "tags": entry.fields["tags"]})
            return
        if returns:  # its import was undone, and it cannot come again under another id
            self._context.append(tx, fold.UNDO, {}, {"restores": [entry.id]})
        origins.note(tx, self._context, entry.id, self._batch.origin(tx, found.place))

    def _count(self, mask: Masker, known: bool, key: tuple[str, str]) -> bool:
        """Whether it is new."""
        if self._dry_run:
            key = key[0], inputs.folded(key[1])
            known = known or key in self._would_add
            self._would_add.add(key)
        self.counts["duplicates" if known else "imported"] += 1
        self.counts["masked"] += bool(mask.rules) and not known
        return not known

    def _show(self, memory: PreviewedMemory) -> None:
        if len(self.preview) < _PREVIEWED:
            self.preview.append(memory)
