"""Four devices and a careless sync service. `python tests/simulation.py SEED` replays one run and prints its steps.

The seed decides everything, down to ids, keys, object names and the clock.
"""

import os
import random
import re
import secrets
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from carrier import Carrier
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from support import everything, store_of

from vault import Vault, errors
from vault.custody.master_key import MasterKey
from vault.operations.verify import snapshot
from vault.search.embedding import default
from vault.sync import exchange
from vault.sync.replica import Listed, Replica

DEVICES, STEPS, DAY = 4, 70, 86_400
WEIGHTS = (
    {"store": 8, "store_common_fact": 4, "supersede": 4, "forget": 3, "erase": 4}
    | {"sync": 22, "send": 8, "deliver": 8, "carry_everything": 3, "repeat_deliveries": 3}
    | {"rotate": 3, "relink": 5, "swap_codes": 2, "back_up": 2, "restore_device": 2, "lose_a_new_key": 0.3}
    | {"copy_replica": 2, "restore_replica": 2, "wipe": 1, "begin_wipe": 1, "end_wipe": 2}
)


class Killed(BaseException):
    """Passes every handler for errors, as a kill would."""


@dataclass
class Device:
    name: str
    home: Path
    folder: Path
    vault: Vault = None
    key_ids: set = field(default_factory=set)  # of the keys that it has had
    backup: tuple = None  # the file, its code, its records' hashes and `key_ids` at the time
    is_stopped: bool = False

    @property
    def code(self):
        return self.vault.recovery_code()["code"]

    @property
    def key_id(self):
        return store_of(self.vault).manifest().key.key_id

    @property
    def complaint(self):
        status = self.vault.status()
        return None if status["health"] == "ok" else " ".join(status["warnings"])

    def records(self):
        with store_of(self.vault).reading() as tx:
            return {record.hash: record for _, record in tx.records()}

    def state(self):
        with store_of(self.vault).reading() as tx:
            return self.key_id, self.records(), snapshot(tx)


class Simulation:
    def __init__(self, root, seed, tell):
        self.root, self.pick, self.tell = root, random.Random(seed), tell
        self.devices = [Device(name, root / name, root / f"folder-{name}") for name in "ABCD"[:DEVICES]]
        self.carrier = Carrier([device.folder for device in self.devices], self.pick)
        self.time, self.step, self.chance_of_kill = 1.8e9, 0, 0
        self.counts = Counter()
        self.keys, self.contents = {}, {}  # every key by its id, and every record's content by its hash
        self.stored, self.erased, self.untouched = set(), set(), set()
        self.older_replica, self.left_by_wipe = {}, []

    def run(self):
        first, *others = self.devices
        self.open(first).sync(str(first.folder))
        self.carrier.carry_everything()
        for device in others:
            self.open(device).link(str(device.folder), first.code)
        for device in self.devices:
            self.take_note(device)
            self.back_up(device)
        # Each run has its own mix, since some states take many steps of one kind or few of another.
        weights = [weight * self.pick.choice([0.3, 1, 1, 3]) for weight in WEIGHTS.values()]
        for self.step in range(STEPS):
            self.time += 60
            [action], device = self.pick.choices(list(WEIGHTS), weights), self.pick.choice(self.devices)
            self.tell(f"{self.step:3} {device.name} {device.key_id} {action}")
            getattr(self, action)(device)
            self.take_note(device)
        self.follow_the_remedies()
        self.check_the_end()
        return self.counts

    def open(self, device):
        skew = self.pick.uniform(-DAY, DAY)
        with mock.patch.dict(os.environ, HOME=str(device.home), USERPROFILE=str(device.home)):
            device.vault = Vault.open(project="simulation", clock=lambda: self.time + skew)
        return device.vault

    def take_note(self, device):
        if device.key_id not in device.key_ids:
            self.keys[device.key_id] = MasterKey.from_recovery_code(device.code)  # the owner copies each new code
            device.key_ids.add(device.key_id)
        self.contents = {hash: record.content for hash, record in device.records().items()} | self.contents

    # What the owner does

    def store(self, device):
        text = f"Note {self.step}"
        self.stored.add(device.vault.store(text).id)
        self.untouched.add(text)

    def store_common_fact(self, device):
        self.stored.add(device.vault.store(f"Fact {self.pick.randrange(3)}").id)

    def supersede(self, device):
        if id := self.some_memory(device):
            self.stored.add(device.vault.store(f"Correction {self.step}", supersedes=id).id)

    def forget(self, device):
        if id := self.some_memory(device):
            device.vault.forget(id)

    def erase(self, device):
        if id := self.some_memory(device, retired=True):
            device.vault.erase(id)
            self.erased.add(id)

    def some_memory(self, device, retired=False):
        if memories := device.vault.list_memories(retired=retired, limit=1000).memories:
            memory = self.pick.choice(sorted(memories, key=lambda each: each.id))
            self.untouched.discard(memory.text)
            self.tell(f"      {memory.text}")
            return memory.id
        return None

    def sync(self, device):
        if self.pick.random() < 0.5:
            self.deliver(device)
        self.chance_of_kill = self.pick.choice([0, 0, 0, 0.2])
        self.attempt(device.vault.sync, push=self.pick.random() < 0.9, pull=self.pick.random() < 0.9)
        self.chance_of_kill = 0
        if self.pick.random() < 0.5:
            self.send(device)

    def rotate(self, device):
        device.vault.rotate_key()
        self.counts["rotations"] += 1
        if self.pick.random() < 0.7:
            self.sync(device)

    def relink(self, device):
        """With any device's code, and at any moment: the owner cannot tell whether the folder has caught up."""
        other = self.pick.choice(self.devices)
        self.tell(f"      with the code of {other.name}")
        self.deliver(device)
        self.attempt(device.vault.link, str(device.folder), other.code)

    def swap_codes(self, device):
        """Two devices each take up the other's key, before the folder has told either of it."""
        other = self.pick.choice([each for each in self.devices if each.key_id != device.key_id] or [device])
        self.tell(f"      with {other.name}")
        self.carrier.carry_everything()
        for each, code in ((device, other.code), (other, device.code)):
            self.attempt(each.vault.link, str(each.folder), code)
            self.take_note(each)

    def back_up(self, device):
        file = self.root / f"{device.name}-{self.step}.backup"
        device.vault.backup(file)
        device.backup = file, device.code, set(device.records()), set(device.key_ids)

    def restore_device(self, device):
        """Onto a new disk, unless that would lose the only copy of what the owner wrote; then the backup is merged."""
        file, code, backed_up, key_ids = device.backup
        elsewhere = backed_up.union(*(other.records() for other in self.devices if other is not device))
        lost = {hash: record.entry().type for hash, record in device.records().items() if hash not in elsewhere}
        if list(lost.values()) in ([], ["device"]):
            self.contents = {hash: content for hash, content in self.contents.items() if hash not in lost}
            self.tell("      onto a new disk")
            self.counts["new disks"] += 1
            device.vault.close()
            shutil.rmtree(device.home)
            self.open(device)
            device.key_ids = set(key_ids)
        device.vault.restore(file, code)
        self.attempt(device.vault.sync, str(device.folder))

    def lose_a_new_key(self, device):
        self.back_up(device)
        self.rotate(device)
        self.take_note(device)
        self.send(device)
        self.restore_device(device)

    def attempt(self, call, *arguments, **options):
        """Returns the refusal, if there is one. Any other error fails the run."""
        try:
            done = call(*arguments, **options)
        except (errors.RelinkError, errors.WrongKeyError, Killed) as refusal:
            self.tell(f"      {getattr(refusal, 'message', 'killed')}")
            return refusal
        self.tell(f"      pushed {done['pushed']}, pulled {done['pulled']}", *(text[:70] for text in done["warnings"]))
        return None

    # What the service does

    def send(self, device):
        self.carrier.send(device.folder, self.pick.choice([0.5, 1]))

    def deliver(self, device):
        self.carrier.deliver(device.folder, self.pick.choice([0.5, 1]))

    def carry_everything(self, _):
        self.carrier.carry_everything()

    def repeat_deliveries(self, _):
        self.carrier.repeat_some()

    def copy_replica(self, _):
        self.older_replica = dict(self.carrier.cloud)

    def restore_replica(self, _):
        """In place of what is there, or on top of it."""
        if self.pick.random() < 0.5:
            self.carrier.wipe()
        for name, content in self.older_replica.items():
            self.carrier.change(name, content)

    def wipe(self, _):
        self.carrier.wipe()

    def begin_wipe(self, _):
        self.left_by_wipe = self.carrier.wipe(0.5)

    def end_wipe(self, _):
        while self.left_by_wipe:
            self.carrier.change(self.left_by_wipe.pop(), None)

    # The end

    def settle(self):
        """The service turns careful, and days pass, until two rounds of syncs have changed nothing."""
        self.carrier.carry_everything()
        progress = []
        for _ in range(12):
            progress.append((len(self.carrier.history), [len(device.records()) for device in self.devices]))
            if progress[-3:] == progress[-1:] * 3:
                return
            self.tell("A day passes")
            self.time += DAY
            for device in self.devices:
                self.tell(f"    {device.name} {device.key_id} sync")
                device.is_stopped = bool(self.attempt(device.vault.sync))
                self.carrier.carry_everything()
                self.take_note(device)
        raise AssertionError("the folder never settles")

    def follow_the_remedies(self):
        for _ in range(8):
            self.settle()
            content = [device for device in self.devices if not device.complaint]
            assert not any(device.is_stopped for device in content), "a device is stopped, and its status is ok"
            assert all(device.state() == content[0].state() for device in content), "devices differ in silence"
            if len(content) == DEVICES:
                return
            self.counts["stranded"] = 1
            self.counts["split"] |= any("has split" in (device.complaint or "") for device in self.devices)
            if not self.link_the_stranded():
                self.take_a_last_resort()
        raise AssertionError("the remedies do not end the complaints")

    def link_the_stranded(self):
        """With the code of any device that still syncs. Returns whether one has joined it."""
        syncing = [device for device in self.devices if not device.is_stopped]
        chosen, joined = self.pick.choice(syncing or [None]), False
        for device in self.devices:
            if chosen and device.key_id != chosen.key_id:
                assert "memseal link" in (device.complaint or ""), "a device is cut off, and is not told to link"
                self.tell(f"{device.name} links with the code of {chosen.name}")
                joined |= not self.attempt(device.vault.link, str(device.folder), chosen.code)
                self.take_note(device)
        return joined

    def take_a_last_resort(self):
        """No code helps: two devices have each taken up the other's key, or the newest key went with a lost disk."""
        complaining = [device for device in self.devices if device.complaint]
        given_up = {key_id for device in self.devices for key_id in device.key_ids - {device.key_id}}
        device = min(complaining, key=lambda each: ("key rotate" not in each.complaint, each.key_id in given_up))
        self.tell(f"{device.name} does as it is told: {device.complaint}")
        if "`memseal key rotate`" in device.complaint:
            self.counts["rotated again"] = 1
            device.vault.rotate_key()
            self.take_note(device)
            return
        told = re.search(r"delete (?:the folder )?([0-9a-f]{16}(?:/moved)?)", device.complaint)
        assert told, "a complaint has no remedy"
        self.counts["deleted by hand"] = 1
        for name in [name for name in self.carrier.cloud if name.startswith(told[1])]:
            self.carrier.change(name, None)

    def check_the_end(self):
        """The devices agree by now, so one of them speaks for all."""
        first = self.devices[0]
        records = first.records()
        assert records.keys() == self.contents.keys(), "a record is lost"
        with store_of(first.vault).reading() as tx:
            gone = set(filter(tx.is_erased, self.stored))
        assert self.erased <= gone, "an erase is undone"
        intact = {record.entry().id for record in records.values() if record.content}
        assert intact & self.stored == self.stored - gone, "a memory is lost, or an erased one is back"
        assert self.untouched <= set(everything(first.vault)), "a memory that nobody touched is not current"
        # No device can answer for a key that only a lost disk has had.
        known = set().union(*(device.key_ids for device in self.devices))
        files = {name: content for name, content in self.carrier.cloud.items() if name[:16] in known}
        self.counts["left under a lost key"] = any(".seg" in name for name in self.carrier.cloud.keys() - files.keys())
        readable = b"".join(_deciphered(content, key) for content in files.values() for key in self.keys.values())
        for hash, content in self.contents.items():
            if records[hash].content:
                assert content in readable, "a record is not in the replica"
            elif content:
                assert content[:40] not in readable, "erased content is readable in the replica"
        assert {name[:16] for name in files if ".seg" in name} == {first.key_id}, "a former key's objects stay"
        for device in self.devices:
            device.vault.verify()
        self.tell(f"All agree on {len(records)} records, in", *sorted(self.carrier.cloud))


def _deciphered(sealed, key):
    """As an attacker would, with no regard to the tag, so that a cut-off object gives up what it has."""
    nonce, body = sealed[18:30].ljust(12), sealed[30:]
    return (
        Cipher(algorithms.AES(key.subkey("sync")), modes.CTR(nonce + (2).to_bytes(4, "big"))).decryptor().update(body)
    )


@contextmanager
def _surroundings(simulation, seed):
    """Seeded randomness, no model, frequent compaction, and a kill that may follow any request to the replica."""
    real_put, random_bytes = Replica.put, random.Random(f"bytes {seed}").randbytes

    def put(replica, path, content):
        real_put(replica, path, content)
        simulation.carrier.stamp(replica.folder / path)
        return Listed(len(content), str((replica.folder / path).stat().st_mtime_ns))

    def mortal(request):
        def call(*arguments):
            result = request(*arguments)
            if simulation.chance_of_kill and simulation.pick.random() < simulation.chance_of_kill:
                raise Killed
            return result

        return call

    variables = {name: value for name, value in os.environ.items() if not name.startswith("MEMSEAL_")}
    with ExitStack() as stack:
        for patch in (
            mock.patch.dict(os.environ, variables, MEMSEAL_CUSTODY="file", HF_HUB_OFFLINE="1", clear=True),
            mock.patch.object(os, "urandom", random_bytes),
            mock.patch.object(secrets, "token_bytes", random_bytes),
            mock.patch.multiple(default, path_of=simulation.root.joinpath, download=lambda progress: None),
            mock.patch.object(exchange, "MOST_SMALL_OBJECTS", 6),
            mock.patch.multiple(Replica, put=mortal(put), get=mortal(Replica.get), delete=mortal(Replica.delete)),
        ):
            stack.enter_context(patch)
        yield


def simulate(seed, tell=lambda *line: None):
    """Raises if the run fails, and otherwise returns counts of what it met."""
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="memseal-simulation-", dir=in_memory) as folder:
        root = Path(folder).resolve()
        simulation = Simulation(root, seed, lambda *line: tell(" ".join(line).replace(str(root), "")))
        with _surroundings(simulation, seed):
            try:
                return simulation.run()
            except Exception as error:
                error.add_note(f"To replay it: python tests/simulation.py {seed}")
                raise
            finally:
                for device in simulation.devices:
                    if device.vault:
                        device.vault.close()


if __name__ == "__main__":
    simulate(int(sys.argv[1]), print)
