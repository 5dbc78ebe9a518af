"""A backup is one file of segments, each behind its length. It opens with the recovery code alone."""

import secrets
from collections.abc import Iterator
from pathlib import Path

from vault.base import files
from vault.base.settings import Settings
from vault.context import Context
from vault.custody.master_key import MasterKey
from vault.errors import InvalidInputError, KeyAbsentError
from vault.ledger import segments
from vault.ledger.records import Record
from vault.ledger.segments import Segment
from vault.operations import keys
from vault.store import database
from vault.types import Report


def backup(context: Context, file: str | Path) -> Report:
    """Write every record to one encrypted file, whole or not at all, while others go on writing."""
    store, path = context.store, files.user_path(file).resolve()
    key = keys.current_key(store)[1]  # the one whose code is shown, also in the middle of a rotation
    if path.is_relative_to(store.home):
        raise InvalidInputError("A backup inside the vault's folder would be lost with it.", "choose another place")
    if path.exists() and path.stat().st_size:
        sealed_under = key_id_of(path)
        if sealed_under not in store.manifest().key_ids:
            what = "seems to be another vault's backup" if sealed_under else "exists and is not a backup"
            raise InvalidInputError(f"{path} {what}, so it is not replaced.", "choose another name, or delete it")
    name, count = secrets.token_hex(16), 0
    with store.reading() as tx, files.replacing(path) as output:

        def write(position: int, run: list[Record]) -> None:
            sealed = segments.seal(Segment(tx.seals.vault, name, position, not run, run), key)
            output.write(len(sealed).to_bytes(4) + sealed)

        position = 0
        for run in segments.fill(
            record for _, record in context.settings.track("Writing", tx.records(), tx.last_row())
        ):
            write(position, run)
            position, count = position + 1, count + len(run)
        write(position, [])
    return {"file": str(path), "records": count, "warnings": keys.reminders(store.manifest())}


def key_id_of(path: Path) -> str | None:
    """None for a file that is no backup."""
    with path.open("rb") as file:
        return segments.key_id_of(file.read(64)[4:])


def _segments(path: Path, key: MasterKey) -> Iterator[Segment]:
    with path.open("rb") as file:
        name, position, last = None, 0, False
        while not last:
            size = int.from_bytes(file.read(4))
            sealed = file.read(min(size, segments.MAX_BYTES))
            if len(sealed) < size or not size:
                raise segments.broken("is cut off, damaged or not a backup")
            segment = segments.unseal(sealed, key)
            if (segment.name, segment.position) != (name or segment.name, position):
                raise segments.broken("was altered: its parts are out of order")
            yield segment
            name, position, last = segment.name, position + 1, segment.last
        if file.read(1):
            raise segments.broken("was altered: it goes on past its end")


def check(path: Path, key: MasterKey, settings: Settings) -> tuple[str, int]:
    """Read it all before anything changes. Returns its vault's id and its number of records."""
    vault, count = "", 0
    for segment in _segments(path, key):
        vault, count = segment.vault, count + len(segment.records)
        settings.progress("Checking the backup", count, None)
    return vault, count


def records(path: Path, key: MasterKey) -> Iterator[Record]:
    for segment in _segments(path, key):
        yield from segment.records


def restore(context: Context, file: str | Path, code: str, custody: str | None = None) -> Report:
    """Make a vault from a backup, or merge it into the one that is there. Nothing is dropped and nothing revived."""
    store, path, key = context.store, files.user_path(file), MasterKey.from_recovery_code(code)
    with database.translating():
        vault, count = check(path, key, context.settings)
        created = store.create(custody, key, vault)
        _mend_with(context, key, code, custody)
        tracked = context.settings.track("Restoring", records(path, key), count)
        added = sum(new for _, new in store.ingest(tracked))
    store.scrub()
    differs = store.manifest().key.key_id != key.id
    warnings = ["This vault keeps its own recovery code, which is not the backup's."] if differs else []
    return {"created": created, "records": count, "added": added, "warnings": warnings}


def _mend_with(context: Context, key: MasterKey, code: str, custody: str | None) -> None:
    """A folder that has lost its key or its database needs no more than the backup and its code either."""
    store = context.store
    if store.manifest().key.key_id == key.id:
        try:
            keys.current_key(store)
        except KeyAbsentError:
            keys.recover_key(context, code, custody)
        with store.locked():
            if not (store.home / database.NAME).exists():
                with store.replacement(store.manifest(), key):
                    pass
