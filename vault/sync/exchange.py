"""One sync. It trusts neither the replica's order nor its honesty, and deletes only what is up anew or broken."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from vault.base import inputs
from vault.context import Context
from vault.errors import BusyError, DamagedError, NewerFormatError, WrongKeyError
from vault.ledger import segments
from vault.ledger.records import Record
from vault.ledger.segments import Segment
from vault.store.transaction import IN_LIST, Transaction
from vault.sync import devices, former_keys, state, strays
from vault.sync.former_keys import FormerKeys
from vault.sync.replica import NOT_A_FILE, Listed, Listing, ObjectError
from vault.sync.state import Held, Setup
from vault.sync.strays import SUFFIX

MOST_SMALL_OBJECTS = 32
# A broken object may be one that is still arriving. It cannot stay for good, since the key opens what there is of it.
BROKEN_MILLISECONDS = 86_400_000
_BROKEN = "is altered or cut off, and was passed over"


class Exchange:
    """`troubles` keep records from arriving or from being destroyed, so `status` tells of them too."""

    def __init__(self, context: Context, setup: Setup) -> None:
        self._context, self._setup, self._replica = context, setup, setup.replica
        self.counts: Counter[str] = Counter()
        with context.store.reading() as tx:
            self._key, self._vault, self._era = tx.seals.key, tx.seals.vault, state.era(tx, setup)
            self._objects, stale = state.load_objects(tx, self._era)
        for name in stale:
            with self._transaction(write=True) as tx:
                state.save_object(tx, self._era, name, None)
        self.troubles: list[str] = []
        self._strays: list[str] = []
        self._listed: Listing = {}
        self._unread: Listing = {}
        self._vanished: set[str] = set()

    @property
    def problems(self) -> list[str]:
        remembered = [f"{strays.shown(name)} {held.problem}." for name, held in self._objects.items() if held.problem]
        return remembered + self._strays

    def survey(self) -> None:
        """The one request of a sync that has nothing to do, in a vault that was never rotated."""
        self._listed = self._replica.names(self._key.id)
        former = self._former_key_ids()
        former_keys.require_unmarked(self._replica.url, self._key.id, self._listed, former)
        left = [old for old in self._setup.keys if old in former]
        if left and not any(map(strays.is_object, self._listed)):
            FormerKeys(self._replica, self._key.id, former).require_first_to_rotate(left)
        listed = {
            name: each
            for name, each in self._listed.items()
            if not (strays.is_the_systems(name) or strays.is_half_put(name))
        }
        for name in self._objects.keys() - listed.keys():
            self._remember(name, None)
        known = {name: (held.size, held.version) for name, held in self._objects.items()}
        self._unread = {name: each for name, each in listed.items() if known.get(name) != each}

    def pull(self) -> None:
        # A sync service can fill a file in without changing its size or time.
        for name, held in self._objects.items() if self._replica.folder else ():
            if strays.is_object(name) and not held.rows and not held.replace:
                self._unread[name] = self._listed[name]
        passed_over: set[str] = set()
        for _ in range(3):
            vanished_before = len(self._vanished)
            for position, (name, listed) in enumerate(self._unread.items()):
                self._context.settings.progress("Pulling", position, len(self._unread))
                try:
                    self._read(name, listed)
                except ObjectError as error:
                    self._pass_over(name, error)
                    passed_over.add(name)
            self._unread = {}
            if len(self._vanished) == vanished_before:
                return
            self.survey()  # another device compacted meanwhile, and its new object was not in the listing
            self._unread = {name: each for name, each in self._unread.items() if name not in passed_over}

    def push(self) -> None:
        with self._transaction() as tx:
            last, missing = tx.last_row(), state.all_rows(tx) & ~state.covered(self._objects.values())
            stripped = state.as_bits(tx.column("SELECT n FROM records WHERE content IS NULL"))
        doomed = [name for name, held in self._objects.items() if held.replace or held.with_content & stripped]
        if any(map(strays.is_object, self._unread)):
            # What has left the replica may have been erased by a record that is not read yet, so only new rows go up.
            missing = missing >> self._setup.sent + 1 << self._setup.sent + 1
        else:
            doomed = list({*doomed, *self._worth_merging(last), *self._long_broken()})
        # New records go first, so that an erase is there before the records that it strips.
        self.counts["pushed"] += missing.bit_count()
        self._upload(missing)
        self._upload(state.covered(self._objects[name] for name in doomed if name in self._objects))
        for name in sorted(doomed):
            self._delete(name)
        self._setup.sent = last

    def see_to_former_keys(self, *, retire: bool) -> None:
        """Last, since a pull can tell of more of them, and they are retired once everything is up under the new key."""
        former = FormerKeys(self._replica, self._key.id, self._former_key_ids())
        former.look_for_a_split()
        if retire:
            former.retire()
            self._setup.keys = [self._key.id]
        self.troubles = former.troubles + self.troubles
        self._strays += former.strays

    def _former_key_ids(self) -> set[str]:
        with self._transaction() as tx:
            return devices.former_keys(tx, self._context)

    def _fetch(self, name: str, listed: Listed) -> bytes | None:
        """None if another device has just deleted it. What is listed again after that was not deleted."""
        if listed.size > segments.MAX_BYTES:
            return b""
        sealed = self._replica.get(f"{self._key.id}/{name}")
        if sealed is None and (name in self._vanished or listed == NOT_A_FILE):
            path = strays.shown(f"{self._key.id}/{name}")
            raise ObjectError(f"{path} in the replica is listed, and cannot be found.", "sync again")
        return sealed

    def _pass_over(self, name: str, error: ObjectError) -> None:
        """Nothing is remembered of it, so the next sync tries again, and any records that it had go up anew."""
        told = self.troubles if strays.is_object(name) else self._strays
        told.append(f"{error.message} It was passed over, and each sync tries it again.")
        self._remember(name, None)

    def _read(self, name: str, listed: Listed) -> None:
        sealed = self._fetch(name, listed)
        if sealed is None:
            self._vanished.add(name)
            return
        try:
            segment = segments.unseal(sealed, self._key)
            if segment.vault != self._vault:
                raise WrongKeyError("The object is another vault's.", "pass it over")
        except (DamagedError, WrongKeyError, NewerFormatError) as error:
            was_ours = name in self._objects and bool(self._objects[name].rows or self._objects[name].replace)
            self._remember(name, Held(*listed, problem=_problem(error, sealed), replace=was_ours))
            return
        outcomes = list(self._context.store.ingest(segment.records))
        self.counts["pulled"] += sum(new for _, new in outcomes)
        held = _holding(listed, [(n, record) for (n, _), record in zip(outcomes, segment.records, strict=True)])
        if name != f"{segment.name}{SUFFIX}":
            held.problem, held.replace = "is a replayed object or a conflict copy", True
        self._remember(name, held)

    def _long_broken(self) -> list[str]:
        """Cut-off objects and the leavings of killed uploads, once they have stayed as they are for a day."""
        now = self._context.settings.now()
        broken = {
            f"{name} {each.size} {each.version}": name
            for name, each in self._listed.items()
            if strays.is_half_put(name) or (name in self._objects and self._objects[name].problem == _BROKEN)
        }
        with self._transaction() as tx:
            known = state.broken_since(tx)
        since = {version: known.get(version, now) for version in broken}
        if since != known:
            with self._transaction(write=True) as tx:
                state.save_broken_since(tx, since)
        return [name for version, name in broken.items() if now - since[version] >= BROKEN_MILLISECONDS]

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

    def _delete(self, name: str) -> None:
        try:
            self._replica.delete(f"{self._key.id}/{name}")
        except ObjectError as error:
            self.troubles.append(f"{error.message} It may hold erased text, and each sync tries again.")
            if held := self._objects.get(name):  # its records are up again, and must not go up on every try
                self._remember(name, Held(held.size, held.version, replace=True))
        else:
            self._remember(name, None)

    def _remember(self, name: str, held: Held | None) -> None:
        if held == self._objects.get(name):
            return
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


def _problem(error: Exception, sealed: bytes) -> str:
    if isinstance(error, NewerFormatError):
        return "needs a newer memseal, and was passed over"
    if isinstance(error, DamagedError) and segments.key_id_of(sealed):
        return _BROKEN
    return "is altered, cut off or foreign, and was passed over"


def _holding(listed: Listed, records: list[tuple[int, Record]]) -> Held:
    with_content = state.as_bits(n for n, record in records if record.content is not None)
    return Held(*listed, state.as_bits(n for n, _ in records), with_content)
