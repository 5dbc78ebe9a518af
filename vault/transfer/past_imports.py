"""Listing past imports, and taking one back."""

import posixpath

from vault.base import times
from vault.context import Context
from vault.memories import fold, origins, reading
from vault.memories.rows import EVERYTHING, Row
from vault.store.transaction import Transaction
from vault.transfer.batches import forget_for_batch
from vault.types import ImportBatch, Imports, ImportUndone


def listed(context: Context) -> Imports:
    with context.store.reading() as tx:
        query = "SELECT batch, min(at), min(file), max(file) FROM origins GROUP BY 1 ORDER BY min(stamp) DESC"
        return {"imports": [_described(tx, context, *found) for found in tx.db.execute(query).fetchall()]}


def _described(tx: Transaction, context: Context, batch: str, at: int, first_file: str, last_file: str) -> ImportBatch:
    active = origins.added_by(EVERYTHING.active(context.settings.now()), batch)
    shared = posixpath.commonprefix([f"{first_file}/", f"{last_file}/"])
    return {
        "batch": batch,
        "created": times.iso(at),
        "source": shared.rpartition("/")[0] or "/",
        "memories": active.total(tx),
        "undone": _is_undone(tx, batch),
    }


def _is_undone(tx: Transaction, batch: str) -> bool:
    return bool(tx.value("SELECT 1 FROM undone_batches WHERE batch = ?", batch))


def undo(context: Context, id: str, *, dry_run: bool) -> ImportUndone:
    with context.store.changing_many(dry_run=dry_run) as tx:
        batch = origins.find_batch(tx, id)
        was_undone = _is_undone(tx, batch)
        rows = [] if was_undone else origins.touched_by(EVERYTHING, batch).rows(tx, "ORDER BY n")
        going = [row for row in rows if row.state == "active" and not _has_another_source(tx, row, batch)]
        returning = [row for row in rows if _returns(tx, row, batch)] + _displaced(tx, going, batch)
        added = set() if was_undone else set(origins.added_by(EVERYTHING.active(), batch).rows(tx))
        if not dry_run and not was_undone:
            context.append(tx, origins.UNIMPORT, {"batch": batch})
            forget_for_batch(tx, context, going, batch, "Its import was undone.")
            for row in returning:
                context.append(tx, fold.UNDO, {}, {"restores": [row.id]})
        return {
            "batch": batch,
            "forgotten": len(going),
            "kept": len(added.difference(going)),
            "restored": len(returning),
            "memories": reading.affected(tx, going + returning),
            "dry_run": dry_run,
            "warnings": ["That import was undone before, so nothing is changed."] if was_undone else [],
        }


def _has_another_source(tx: Transaction, row: Row, batch: str) -> bool:
    return bool(origins.files_that_say(tx, row, without=batch)) or not origins.is_only_imported(tx, row)


def _returns(tx: Transaction, row: Row, batch: str) -> bool:
    """Whether this import retired it under `--replace`, while an earlier one that said it still stands."""
    is_retired = row.state == "forgotten" and origins.retired_by(tx, row) == batch
    if not is_retired or not origins.files_that_say(tx, row, without=batch):
        return False
    # The text may have come again since, and been forgotten or corrected by hand.
    copies = EVERYTHING.also("fingerprint = ? AND +project = ?", row.fingerprint, row.project).rows(tx)
    return not any(origins.bars_an_import(tx, copy) for copy in copies if copy.n > row.n and not copy.twin_of)


def _displaced(tx: Transaction, going: list[Row], batch: str) -> list[Row]:
    """Memories that were here before, and that an export's later versions superseded."""
    added = set(origins.added_by(EVERYTHING, batch).rows(tx)) if any(row.parent for row in going) else set()
    found, walked = [], set()
    for row in going:
        while row in added and (parents := EVERYTHING.also("id = ? AND +state = 'superseded'", row.parent).rows(tx)):
            if row in walked:  # an edited export may hold a circle
                break
            walked.add(row)
            if (row := parents[0]) not in added:
                found.append(row)
    return list(dict.fromkeys(found))
