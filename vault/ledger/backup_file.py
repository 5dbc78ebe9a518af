"""A backup is one file of segments, each behind its length. It opens with the recovery code alone."""

import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path

from vault.base import files
from vault.base.settings import Settings
from vault.custody.master_key import MasterKey
from vault.ledger import segments
from vault.ledger.records import Record
from vault.ledger.segments import Segment


def write(path: Path, records: Iterable[Record], vault: str, key: MasterKey) -> int:
    """Whole or not at all. Returns the number of records."""
    name, position, count = secrets.token_hex(16), 0, 0
    with files.replacing(path) as output:

        def write_segment(run: list[Record]) -> None:
            sealed = segments.seal(Segment(vault, name, position, not run, run), key)
            output.write(len(sealed).to_bytes(4) + sealed)

        for run in segments.fill(records):
            write_segment(run)
            position, count = position + 1, count + len(run)
        write_segment([])  # an empty one marks the end
    return count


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
