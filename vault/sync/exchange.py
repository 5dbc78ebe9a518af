"""One sync. It trusts neither the replica's order nor its honesty, and deletes only what it has just uploaded anew."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from vault.base import inputs
from vault.context import Context
from vault.errors import BusyError, DamagedError, NewerFormatError, RelinkError, WrongKeyError
from vault.ledger import segments
from vault.ledger.records import Record
from vault.ledger.segments import Segment
from vault.store.transaction import IN_LIST, Transaction
from vault.sync import state
from vault.sync.replica import Listed
from vault.sync.state import Held, Setup

MARKER = "moved"
SUFFIX = ".seg"
MOST_SMALL_OBJECTS = 32


def relink(url: str, key_id: str) -> RelinkError:
    return RelinkError(
        "The vault's key was rotated on another device, so this key no longer syncs.",
        f"run `memseal link {url}` with the new recovery code; nothing stored here is lost. "
        f"If nobody rotated it, delete {key_id}/{MARKER} from the replica",
    )


class Exchange:
    def __init__(self, context: Context, setup: Setup) -> None:
        self._context, self._setup, self._replica = context, setup, setup.replica
        self.counts: Counter[str] = Counter()
        with context.store.reading() as tx:
            self._key, self._vault, self._era = tx.seals.key, tx.seals.vault, state.era(tx, setup)
            self._objects, stale = state.load_objects(tx, self._era)
        for name in stale:
            self._remember(name, None)
        self._unread: dict[str, Listed] = {}
        self._is_unfamiliar = False

    @property
    def problems(self) -> list[str]:
        return [f"{inputs.one_line(name)[:80]} {held.problem}." for name, held in self._objects.items() if held.problem]

    def survey(self) -> None:
        """The one request of a sync that has nothing to do."""
        listed = self._replica.names(self._key.id)
        if MARKER in listed:
            raise relink(self._replica.url, self._key.id)
        for old in [] if listed else self._setup.keys:
            if old != self._key.id and MARKER in self._replica.names(old):  # two rotations would split the vault
                raise relink(self._replica.url, old)
        listed = {name: each for name, each in listed.items() if not name.rpartition("/")[2].startswith(".")}
        self._is_unfamiliar |= self._objects.keys().isdisjoint(listed)
        for name in self._objects.keys() - listed.keys():
            self._remember(name, None)
        known = {name: (held.size, held.version) for name, held in self._objects.items()}
        self._unread = {name: each for name, each in listed.items() if known.get(name) != each}

    def pull(self) -> None:
        for _ in range(3):
            vanished = False
            for position, (name, listed) in enumerate(self._unread.items()):
                self._context.settings.progress("Pulling", position, len(self._unread))
                vanished |= not self._read(name, listed)
            self._unread = {}
            if not vanished:
                return
            self.survey()  # another device compacted meanwhile, and its new object was not in the listing

    def push(self) -> None:
        with self._transaction() as tx:
            last, missing = tx.last_row(), state.all_rows(tx) & ~state.covered(self._objects.values())
            stripped = state.as_bits(tx.column("SELECT n FROM records WHERE content IS NULL"))
        doomed = [name for name, held in self._objects.items() if held.replace or held.with_content & stripped]
        if self._unread:
            # What has left the replica may have been erased by a record that is not read yet, so only new rows go up.
            missing = missing >> self._setup.sent + 1 << self._setup.sent + 1
        else:
            doomed = list({*doomed, *self._worth_merging(last)})
        # New records go first, so that an erase is there before the records that it strips.
        self.counts["pushed"] += missing.bit_count()
        self._upload(missing)
        self._upload(state.covered(self._objects[name] for name in doomed))
        for name in doomed:
            self._replica.delete(f"{self._key.id}/{name}")
            self._remember(name, None)
        self._setup.sent = last
        for old in [] if self._unread else [id for id in self._setup.keys if id != self._key.id]:
            self._retire(old)
        # A wipe takes the markers too, and devices with an old key would then carry on apart, unaware.
        for old in self._context.store.manifest().former if self._is_unfamiliar and not self._unread else ():
            self._mark(old)

    def _read(self, name: str, listed: Listed) -> bool:
        try:
            if listed.size > segments.MAX_BYTES:
                raise segments.broken("is too large")
            sealed = self._replica.get(f"{self._key.id}/{name}")
            if sealed is None:
                return False
            segment = segments.unseal(sealed, self._key)
            if segment.vault != self._vault:
                raise segments.broken("is another vault's")
        except (DamagedError, WrongKeyError, NewerFormatError) as error:
            cause = "needs a newer memseal" if isinstance(error, NewerFormatError) else "is altered, cut off or foreign"
            was_ours = name in self._objects and bool(self._objects[name].rows or self._objects[name].replace)
            self._remember(name, Held(*listed, problem=f"{cause}, and was passed over", replace=was_ours))
            return True
        outcomes = list(self._context.store.ingest(segment.records))
        self.counts["pulled"] += sum(new for _, new in outcomes)
        held = _holding(listed, [(n, record) for (n, _), record in zip(outcomes, segment.records, strict=True)])
        if name != f"{segment.name}{SUFFIX}":
            held.problem, held.replace = "is a replayed object or a conflict copy", True
        self._remember(name, held)
        return True

    def _worth_merging(self, records: int) -> list[str]:
        good = {name: held for name, held in self._objects.items() if held.rows}
        if sum(held.rows.bit_count() for held in good.values()) > 2 * records + 100:
            return list(good)  # devices have rewritten the same objects at the same time
        small = sorted((held.size, name) for name, held in good.items() if held.size < segments.FULL_BYTES // 2)
        if len(small) <= MOST_SMALL_OBJECTS:
            return []
        # The larger half joins in only where it is no larger than the rest, so each record is sent few times.
        names: list[str] = []
        total = 0
        for size, name in small:
            if len(names) <= len(small) // 2 or size <= total:
                names.append(name)
                total += size
        return names

    def _upload(self, rows: int) -> None:
        numbers: list[int] = []

        def records() -> Iterator[Record]:
            for batch in inputs.batches(
                self._context.settings.track("Pushing", state.as_rows(rows), rows.bit_count()), 500
            ):
                with self._transaction() as tx:
                    found = list(tx.records(f"n {IN_LIST}", json.dumps(batch)))
                for n, record in found:
                    numbers.append(n)
                    yield record

        for run in segments.fill(records()):
            name = secrets.token_hex(16)
            sealed = segments.seal(Segment(self._vault, name, 0, True, run), self._key)
            listed = self._replica.put(f"{self._key.id}/{name}{SUFFIX}", sealed)
            self._remember(f"{name}{SUFFIX}", _holding(listed, list(zip(numbers, run, strict=True))))
            numbers.clear()

    def _retire(self, key_id: str) -> None:
        """Everything is up under the new key, so the old one's prefix is emptied and marked."""
        self._mark(key_id)
        for name in self._replica.names(key_id).keys() - {MARKER}:
            self._replica.delete(f"{key_id}/{name}")
        self._setup.keys.remove(key_id)

    def _mark(self, key_id: str) -> None:
        notice = b"This key was rotated. Run `memseal link` with the new recovery code.\n"
        self._replica.put(f"{key_id}/{MARKER}", notice)

    def _remember(self, name: str, held: Held | None) -> None:
        with self._transaction(write=True) as tx:
            state.save_object(tx, self._era, name, held)
        self._objects.pop(name, None)
        self._objects |= {name: held} if held else {}

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[Transaction]:
        with self._context.store.writing() if write else self._context.store.reading() as tx:
            if state.era(tx, self._setup) != self._era:
                raise BusyError("The vault was rotated or repaired during the sync.", "sync again")
            yield tx


def _holding(listed: Listed, records: list[tuple[int, Record]]) -> Held:
    with_content = state.as_bits(n for n, record in records if record.content is not None)
    return Held(*listed, state.as_bits(n for n, _ in records), with_content)
