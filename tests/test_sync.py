import json
import os
import random
import re
import secrets
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import s3
from support import Server, data, decrypted, everything, failure, filler, posix_only, program, run, store_of, wait_for

from vault import errors
from vault.custody.master_key import MasterKey
from vault.ledger import segments
from vault.operations.verify import snapshot
from vault.store.transaction import Transaction
from vault.sync import exchange
from vault.sync.replica import Listed, Replica

pytestmark = pytest.mark.usefixtures("no_model")


@pytest.fixture(scope="module")
def s3_server():
    with s3.running() as variables:
        yield variables


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.xdist_group("s3"))])
def url(request, monkeypatch):
    if request.param == "folder":
        return str(Path("replica").resolve())
    for name, value in request.getfixturevalue("s3_server").items():
        monkeypatch.setenv(name, value)
    return f"s3://vaults/{secrets.token_hex(4)}"


@pytest.fixture
def linked(open_vault):
    def make(url="replica", count=2):
        devices = [open_vault(f"device{i}") for i in range(count)]
        devices[0].sync(url)
        for device in devices[1:]:
            device.link(url, devices[0].recovery_code()["code"])
        settle(devices)
        return devices

    return make


def settle(devices):
    for device in devices * 2:
        device.sync()


def replica_content(device, url):
    """Everything in the replica that the device's key reveals."""
    key = MasterKey.from_recovery_code(device.recovery_code()["code"])
    replica = Replica.at(url, store_of(device).settings)
    opened = (segments.unseal(replica.get(f"{key.id}/{name}"), key) for name in replica.names(key.id))
    return b"".join(record.content or b"" for segment in opened for record in segment.records)


def key_id(device):
    return store_of(device).manifest().key.key_id


def requests_of(action, monkeypatch):
    calls = []

    def counted(real):
        return lambda *arguments: calls.append(real.__name__) or real(*arguments)

    for name in ("names", "get", "put", "delete"):
        monkeypatch.setattr(Replica, name, counted(getattr(Replica, name)))
    action()
    return calls


def objects():
    return set(Path("replica").rglob("*.seg"))


def test_a_second_device_links_with_the_code_and_needs_no_variables_afterwards(url):
    data("store", "Releases go out on Thursdays")
    assert failure("sync")["code"] == "not_found"
    assert data("sync", url)["pushed"] == 2
    code, bare = data("key", "recovery")["code"], dict.fromkeys(name for name in os.environ if name.startswith("AWS_"))
    assert failure("link", url, "--home", "b", stdin=MasterKey.generate().recovery_code())["code"] == "wrong_key"
    assert data("link", url, "--home", "b", stdin=code.lower())["pulled"] == 2
    data("store", "From the second device", "--home", "b")
    status = data("status", "--home", "b")
    assert status["sync"]["waiting"] == 1
    assert status["sync"]["last_success"]
    assert "made-up" not in str(status)
    assert data("sync", "--pull", "--home", "b", env=bare)["pushed"] == 0
    assert data("sync", "--push", "--home", "b", env=bare)["waiting"] == 0
    assert data("sync", env=bare)["pulled"] == 2
    assert data("list")["total"] == 2
    assert sorted(device["this"] for device in data("devices")["devices"]) == [False, True]


def test_a_bucket_without_credentials_is_refused_before_any_request(vault, monkeypatch):
    monkeypatch.setattr(Replica, "_store", None)
    with pytest.raises(errors.InvalidInputError, match="AWS_ACCESS_KEY_ID"):
        vault.sync("s3://bucket/prefix")


def test_a_device_with_a_vault_of_its_own_is_refused_and_keeps_it(linked, vault):
    first, _ = linked()
    vault.store("Mine")
    with pytest.raises(errors.ConflictError, match="export"):
        vault.link("replica", first.recovery_code()["code"])
    assert everything(vault) == ["Mine"]


def test_the_same_fact_on_two_devices_is_one_and_both_ids_resolve(linked):
    a, b = linked()
    ids = a.store("The cat is called Miso", tags=["pets"]).id, b.store("the cat is called miso", tags=["home"]).id
    settle([a, b])
    for device in (a, b):
        [memory] = device.recall("cat", tags=["pets", "home"]).memories
        assert memory.reinforce_count == 2
        assert {device.explain(id).memory.id for id in ids} == {memory.id}
    b.forget(ids[1])
    settle([b, a])
    assert everything(a) == []


@pytest.mark.parametrize("resolve", ["forget", "supersede"])
def test_concurrent_successors_both_stay_flagged_until_one_goes(linked, resolve):
    a, b = linked()
    old = a.store("Port 5432").id
    settle([a, b])
    left, right = a.store("Port 5433", supersedes=old).id, b.store("Port 5434", supersedes=old).id
    settle([a, b])
    found = b.recall("port")
    assert {each.id: each.conflicts_with for each in found.memories} == {left: [right], right: [left]}
    assert "conflicts_with" in found.warnings[-1]
    assert a.explain(left).memory.conflicts_with == [right]
    a.forget(right) if resolve == "forget" else a.store("Port 5435", supersedes=right)
    assert not any(each.conflicts_with for each in a.recall("port").memories)


def test_an_erase_travels_strips_the_replica_and_outlasts_a_device_that_was_away(linked, url):
    a, b, away = linked(url, 3)
    id = a.store("Diagnosis xqprivate").id
    a.store("A memory that stays")
    settle([a, b, away])
    assert b"xqprivate" in replica_content(a, url)
    a.erase(id)
    a.sync()
    assert b"xqprivate" not in replica_content(a, url)
    later = away.store("Diagnosis xqlater", supersedes=id).id
    away.store("Diagnosis xqlatest", supersedes=later)
    away.sync(pull=False)
    assert b"xqprivate" not in replica_content(a, url)
    settle([b, away, a])
    assert not re.search(b"xqpriv|xqlate", replica_content(a, url) + b"".join(map(decrypted, (a, b, away))))
    assert all(everything(device) == ["A memory that stays"] and device.verify() for device in (a, b, away))


def test_the_replica_sees_only_random_names_and_padded_sizes(linked):
    a, _ = linked()
    before = objects()
    for text in ("Hi", "A rather longer memory. " * 40):
        a.store(text)
        a.sync()
    one_size, other_size = (path.stat().st_size for path in objects() - before)
    assert one_size == other_size
    vault_id = store_of(a).manifest().vault
    for path in objects():
        assert re.fullmatch(r"replica/[0-9a-f]{16}/[0-9a-f]{32}\.seg", path.as_posix())
        stored = path.read_bytes()
        assert b"longer" not in stored
        assert bytes.fromhex(vault_id) not in stored
        assert vault_id.encode() not in stored


def test_bad_objects_are_reported_and_passed_over_and_their_writer_heals_the_gap(linked, open_vault):
    a, b = linked()
    written = []
    for text in ("Altered", "Cut off", "Copied", "Whole"):
        before = objects()
        a.store(text)
        a.sync()
        written += objects() - before
    altered, cut, copied, _ = written
    altered.write_bytes(altered.read_bytes()[:-1] + b"\0\0")
    cut.write_bytes(cut.read_bytes()[:900])
    shutil.copy(copied, copied.with_name(f"{copied.stem} (conflicted copy).seg"))
    stranger = open_vault("stranger")
    stranger.sync("elsewhere")
    shutil.copy(next(Path("elsewhere").rglob("*.seg")), altered.parent)
    for stray in (".DS_Store", "Icon\r" if os.name == "posix" else ".icon"):
        (altered.parent / stray).write_text("x")
    warnings = " ".join(b.sync()["warnings"])
    assert everything(b) == ["Copied", "Whole"]
    assert "DS_Store" not in warnings
    assert (warnings.count("passed over"), warnings.count("conflict copy"), warnings.count("A gap")) == (3, 1, 1)
    a.sync()
    assert len(b.sync()["warnings"]) == 1
    assert everything(b) == everything(a)
    assert b.verify()


def test_a_pull_reads_only_new_headers_and_still_knows_of_an_old_gap(linked, monkeypatch):
    a, b = linked()
    before = objects()
    a.store("Withheld")
    a.sync()
    [withheld] = objects() - before
    a.store("Next")
    a.sync()
    withheld.rename("withheld")
    assert "A gap" in b.sync()["warnings"][0]
    Path("withheld").rename(withheld)
    a.store("Last")
    a.sync()
    withheld.rename("withheld")
    read, headers = [], Transaction.headers
    monkeypatch.setattr(Transaction, "headers", lambda *given: (read.append(each) or each for each in headers(*given)))
    assert "A gap" in b.sync()["warnings"][0]
    with store_of(b).reading() as tx:
        assert {n for n, _ in read} - set(tx.column("SELECT n FROM devices")) == {tx.last_row()}
    Path("withheld").rename(withheld)
    assert b.sync()["warnings"] == []


def test_a_wiped_or_rolled_back_replica_deletes_nothing_and_is_filled_again(linked, open_vault):
    a, b = linked()
    id = a.store("Diagnosis xqprivate").id
    a.store("Kept")
    settle([a, b])
    shutil.copytree("replica", "earlier")
    a.erase(id)
    settle([a, b])
    shutil.rmtree("replica")
    assert b.sync()["pushed"] == 5
    shutil.copytree("earlier", "replica", dirs_exist_ok=True)
    a.sync()
    new = open_vault("new")
    new.link("replica", a.recovery_code()["code"])
    assert everything(a) == everything(new) == ["Kept"]
    assert b"xqprivate" not in replica_content(a, "replica")


def test_after_a_rotation_the_old_key_reads_nothing_new_and_adds_nothing(linked, url):
    a, honest, stolen = linked(url, 3)
    old_code = a.recovery_code()["code"]
    a.rotate_key()
    a.store("After the rotation")
    honest.store("Written while apart")
    stolen.store("Planted")
    stolen.sync()
    a.sync()
    for attempt in (honest.sync, stolen.sync, lambda: stolen.link(url, old_code)):
        with pytest.raises(errors.RelinkError, match="memseal link"):
            attempt()
    assert "rotated" in str(honest.status()["warnings"])
    assert everything(stolen) == ["Planted"]
    left = Replica.at(url, store_of(a).settings).names(MasterKey.from_recovery_code(old_code).id)
    assert sorted(left) == ["moved", f"moved-to-{key_id(a)}"]
    honest.link(url, a.recovery_code()["code"])
    a.sync()
    assert everything(a) == everything(honest) == ["After the rotation", "Written while apart"]


def test_compaction_bounds_the_objects_and_an_idle_sync_is_one_request(linked, monkeypatch):
    a, b = linked()
    for text in filler(100):
        a.store(text)
        a.sync()
        assert len(objects()) <= exchange.MOST_SMALL_OBJECTS + 1
    b.sync()
    assert requests_of(b.sync, monkeypatch) == ["names"]
    assert everything(b) == sorted(filler(100))


def test_a_server_syncs_in_the_background_and_carries_on_while_the_replica_is_away(linked):
    a, b = linked("drive/replica")
    b.store("Waiting in the replica")
    b.sync()
    with Server("--home", "device0") as server:
        wait_for(lambda: everything(a) == ["Waiting in the replica"])
        Path("drive").rename("unplugged")
        server.call("store_memory", content="Written offline")
        wait_for(lambda: a.status()["sync"]["last_error"])
        Path("unplugged").rename("drive")
        server.call("store_memory", content="Written online")
        wait_for(lambda: b.sync() and len(everything(b)) == 3)


class Killed(BaseException):
    """Passes every handler for errors, as a kill would."""


@pytest.mark.parametrize("seed", range(4))
def test_devices_converge_through_random_writes_erases_compactions_and_kills(open_vault, monkeypatch, url, seed):
    pick = random.Random(seed)
    monkeypatch.setattr(exchange, "MOST_SMALL_OBJECTS", 4)
    monkeypatch.setattr(segments, "FULL_BYTES", 6000)
    skews = [pick.uniform(-1e8, 1e8) for _ in range(pick.randint(3, 5))]
    devices = [open_vault(f"device{i}", clock=lambda skew=skew: 1.8e9 + skew) for i, skew in enumerate(skews)]
    devices[0].sync(url)
    for device in devices[1:]:
        device.link(url, devices[0].recovery_code()["code"])
    fuse, erased, kept = [None], set(), set()

    def mortal(real):
        def call(*arguments):
            result = real(*arguments)
            if fuse[0] and pick.random() < fuse[0]:
                raise Killed
            return result

        return call

    for name in ("names", "get", "put", "delete"):
        monkeypatch.setattr(Replica, name, mortal(getattr(Replica, name)))
    for step in range(120):
        device = pick.choice(devices)
        known = sorted(
            device.list_memories(retired=True, limit=1000).memories, key=lambda each: (each.text, each.state)
        )
        target = pick.choice([each for each in known if not each.text.startswith("kept")] or [None])
        action = pick.choice(
            ["keep", "store", "store", "supersede", "forget", "undo", "rate", "erase", "sync", "sync", "sync"]
        )
        with suppress(errors.ConflictError, Killed):
            if action == "sync":
                fuse[0] = pick.choice([0, 0.3])
                device.sync(push=pick.random() < 0.8, pull=pick.random() < 0.8)
            elif action == "keep":
                kept.add(f"kept {step}")
                device.store(f"kept {step}")
            elif action == "store" or target is None:
                device.store(f"fact {pick.randrange(12)}")
            elif action == "supersede":
                device.store(f"fact {pick.randrange(12)}", supersedes=target.id)
            elif action == "rate":
                device.rate(target.id, "helpful")
            else:
                getattr(device, action)(target.id)
                erased |= {target.id} if action == "erase" else set()
    fuse[0] = None
    settle(devices)
    states = []
    for device in devices:
        with store_of(device).reading() as tx:
            states.append(snapshot(tx))
            assert erased
            assert all(map(tx.is_erased, erased))
            intact = {record.content for _, record in tx.records()}
        assert states[-1] == states[0]
        assert kept <= set(everything(device))
        assert device.verify()
        assert device.sync()["warnings"] == []
    in_replica = replica_content(devices[0], url)
    for content in filter(None, intact):
        assert content in in_replica
        in_replica = in_replica.replace(content, b"")
    assert in_replica == b""


def test_a_rotation_first_takes_in_what_a_lost_device_had_pushed(linked):
    a, lost = linked()
    lost.store("Its last words")
    lost.sync()
    a.rotate_key()
    a.sync()
    assert everything(a) == ["Its last words"]


def test_a_rotation_while_sync_is_off_still_retires_the_key_and_a_second_rotation_splits_nothing(linked):
    a, b = linked()
    a.stop_sync()
    a.rotate_key()
    a.sync("replica")
    b.store("From b")
    b.rotate_key()
    with pytest.raises(errors.RelinkError):
        b.sync()
    b.link("replica", a.recovery_code()["code"])
    a.sync()
    assert everything(a) == ["From b"]


def test_a_new_device_that_syncs_is_told_to_link(linked, url):
    linked(url)
    assert "memseal link" in failure("sync", url)["help"]
    assert failure("sync", "s3:/typo")["code"] == "invalid_input"
    assert not data("status")["exists"]


def test_a_vault_that_was_never_used_gives_way_to_a_link_under_a_running_server(linked, vault, home):
    first, _ = linked()
    first.store("From the first device")
    first.sync()
    data("init")
    with Server() as server:
        assert server.call("recall_memory", query="first device")["memories"] == []
        assert "memseal link" in vault.sync("replica")["warnings"][0]
        assert vault.link("replica", first.recovery_code()["code"])["warnings"] == []
        server.call("store_memory", content="From the new device")
    settle([vault, first])
    assert everything(vault) == everything(first) == ["From the first device", "From the new device"]
    assert vault.verify()["warnings"] == []
    assert not list(home.glob("damaged*"))


def test_what_install_and_the_hooks_note_does_not_keep_a_vault_from_being_replaced(linked, vault):
    first, _ = linked()
    subprocess.run(["git", "init", "-q"], check=True)
    vault.set_policy("keep_conversations", True)
    run("hook", "session-start", "--host", "codex", stdin='{"session_id": "1"}', env={"MEMSEAL_RESIDENT": "off"})
    with store_of(vault).reading() as tx:
        assert "folder" in tx.column("SELECT space FROM local")
    [warning] = vault.link("replica", first.recovery_code()["code"])["warnings"]
    assert "conversations" in warning
    assert vault.recovery_code()["code"] == first.recovery_code()["code"]


def test_a_safeguard_in_the_policy_keeps_a_vault_from_being_replaced_and_the_remedy_alarms_nobody(linked, vault, home):
    code = linked()[0].recovery_code()["code"]
    vault.set_policy("patterns.badge", r"B-\d+")
    with pytest.raises(errors.ConflictError, match="of its own"):
        vault.link("replica", code)
    vault.close()
    home.rename("aside")
    assert vault.link("replica", code)["warnings"] == []


def test_an_observation_is_enough_to_keep_a_vault_from_being_replaced(linked, vault):
    first, _ = linked()
    vault.observe("Only this")
    with pytest.raises(errors.ConflictError):
        vault.link("replica", first.recovery_code()["code"])
    assert vault.status()["pending_observations"] == 1


def test_a_wipe_after_a_rotation_leaves_no_device_syncing_apart(linked):
    a, b = linked()
    a.rotate_key()
    a.sync()
    shutil.rmtree("replica")
    b.store("From b")
    b.sync()
    a.sync()
    with pytest.raises(errors.RelinkError):
        b.sync()
    b.link("replica", a.recovery_code()["code"])
    a.sync()
    assert everything(a) == ["From b"]
    assert len({path.parent for path in objects()}) == 1


def test_an_old_code_does_not_undo_a_rotation(linked):
    a, _ = linked()
    old_code = a.recovery_code()["code"]
    a.rotate_key()
    shutil.move("replica", "away")
    Path("replica").touch()
    with pytest.raises(errors.RemoteError):
        a.sync()
    Path("replica").unlink()
    shutil.move("away", "replica")
    with pytest.raises(errors.WrongKeyError):
        a.link("replica", old_code)
    assert a.recovery_code()["code"] != old_code


def rotate_unheard(device):
    """It rotates and syncs while its copy of the folder gets nothing. Then what was held back arrives."""
    Path("replica").rename("held back")
    device.rotate_key()
    device.sync()
    shutil.copytree("held back", "replica", dirs_exist_ok=True)
    shutil.rmtree("held back")


def health(device):
    device.recovery_code()  # or its reminder would count
    return device.status()["health"]


@pytest.mark.parametrize("joiner", [0, 1])
def test_devices_that_rotate_apart_both_say_so_until_either_links_with_the_others_code(linked, joiner):
    devices = a, b = linked()
    for _ in range(2):
        a.rotate_key()
        a.sync()
    rotate_unheard(b)
    a.store("From a")
    b.store("From b")
    for device in devices:
        assert "has split" in device.sync()["warnings"][0]
        assert health(device) == "needs attention"
    devices[joiner].link("replica", devices[1 - joiner].recovery_code()["code"])
    settle(devices)
    for device in devices:
        assert device.sync()["warnings"] == []
        assert health(device) == "ok"
        assert everything(device) == ["From a", "From b"]
    assert {path.parent.name for path in objects()} == {key_id(a)}


def test_devices_that_each_take_up_the_others_key_are_told_a_way_out(linked):
    a, b = linked()
    a.rotate_key()
    a.sync()
    rotate_unheard(b)
    b.store("From b")
    code_of_a, code_of_b = (device.recovery_code()["code"] for device in (a, b))
    shutil.copytree("replica", "replica of b")
    a.link("replica", code_of_b)
    b.link("replica of b", code_of_a)
    shutil.copytree("replica of b", "replica", dirs_exist_ok=True)
    with pytest.raises(errors.RelinkError, match="memseal key rotate"):
        a.sync()
    a.rotate_key()
    a.sync()
    b.link("replica", a.recovery_code()["code"])
    assert a.sync()["warnings"] == []
    assert everything(a) == ["From b"]


def test_a_holder_of_the_old_key_who_rotates_too_causes_a_warning_and_no_more(linked):
    a, honest, stolen = linked(count=3)
    a.rotate_key()
    a.sync()
    honest.link("replica", code := a.recovery_code()["code"])
    stolen.store("Planted")
    rotate_unheard(stolen)
    honest.store("Still flows")
    honest.sync()
    assert f"delete the folder {key_id(stolen)}" in a.sync()["warnings"][0]
    assert everything(a) == ["Still flows"]
    assert a.recovery_code()["code"] == code
    shutil.rmtree(Path("replica", key_id(stolen)))
    assert a.sync()["warnings"] == []


def test_a_wipe_that_arrives_in_two_steps_does_not_take_the_markers_for_good(linked):
    a, b = linked()
    a.rotate_key()
    a.sync()
    shutil.rmtree(Path("replica", key_id(a)))
    a.sync()
    shutil.rmtree(Path("replica", key_id(b)))
    b.sync()
    a.sync()
    with pytest.raises(errors.RelinkError):
        b.sync()


def test_a_former_keys_objects_go_whenever_they_reappear_and_a_late_device_knows_that_key_too(linked, open_vault, url):
    [a] = linked(url, 1)
    id = a.store("Diagnosis xqprivate").id
    a.sync()
    replica, old, old_code = Replica.at(url, store_of(a).settings), key_id(a), a.recovery_code()["code"]
    earlier = {f"{old}/{name}": replica.get(f"{old}/{name}") for name in replica.names(old)}

    def restore_the_replica():
        for name in replica.names(old):
            replica.delete(f"{old}/{name}")
        for path, content in earlier.items():
            replica.put(path, content)

    for _ in range(2):
        a.rotate_key()
        a.sync()
    late = open_vault("late")
    late.link(url, a.recovery_code()["code"])
    a.erase(id)
    for device in (a, late):
        restore_the_replica()
        with pytest.raises(errors.WrongKeyError, match="before this device's rotation"):
            device.link(url, old_code)
        device.sync()
        assert sorted(replica.names(old)) == ["moved", f"moved-to-{key_id(a)}"]


def test_merging_another_vaults_backup_does_not_make_its_former_keys_ours(linked, vault):
    [other] = linked(count=1)
    other.rotate_key()
    other.sync()
    other.backup("backup")
    vault.init()
    vault.restore("backup", other.recovery_code()["code"])
    vault.sync("replica")
    assert vault.sync()["warnings"] == []
    assert other.sync()["warnings"] == []


@pytest.mark.parametrize("url", [pytest.param("s3", marks=pytest.mark.xdist_group("s3"))], indirect=True)
def test_an_idle_sync_is_two_requests_however_often_the_key_was_rotated(linked, url, monkeypatch):
    [a] = linked(url, 1)
    for _ in range(4):
        a.rotate_key()
        a.sync()
    bucket, requests = Replica.at(url, store_of(a).settings)._store, []

    class Counting:
        def __getattr__(self, request):
            requests.append(request)
            return getattr(bucket, request)

    monkeypatch.setattr(Replica, "_store", Counting())
    a.sync()
    assert requests == ["list", "list"]


@posix_only
def test_neither_the_replica_nor_vault_json_can_have_files_deleted_elsewhere(linked):
    [a] = linked(count=1)
    old = Path("replica", key_id(a))
    a.rotate_key()
    a.sync()
    Path("elsewhere").mkdir()
    Path("elsewhere", precious := f"{'0' * 32}.seg").touch()
    shutil.rmtree(old)
    old.symlink_to(Path("elsewhere").resolve())
    [warning] = a.sync()["warnings"]
    assert f"{old.name} in the replica is a link" in warning
    manifest = store_of(a).home / "vault.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"former": ["../elsewhere"]}))
    with pytest.raises(errors.DamagedError):
        a.sync()
    assert [path.name for path in Path("elsewhere").iterdir()] == [precious]


def make_unreadable(path):
    """Even for root: reading the start of one's own memory is an I/O error."""
    if not Path("/proc/self/mem").exists():
        pytest.skip("needs Linux")
    path.symlink_to("/proc/self/mem")


ODD_FILES = {
    "unreadable": make_unreadable,
    "loop": lambda path: path.symlink_to(path.name),
    "dangling": lambda path: path.symlink_to("nowhere"),
    "pipe": lambda path: os.mkfifo(path),
    "folder": lambda path: (path / "inner").mkdir(parents=True),
    "newer": lambda path: path.write_bytes(segments.MAGIC + b"\xff" * 10),
    "hash#1": lambda path: path.touch(),
    "bytes": lambda path: path.with_name("bytes\udcff\x1b").touch(),
}


def test_odd_strays_are_named_and_stop_neither_pull_push_compaction_retiring_nor_link(linked, open_vault, monkeypatch):
    monkeypatch.setattr(exchange, "MOST_SMALL_OBJECTS", 2)
    a, b = linked()
    folder = Path("replica", key_id(a))
    for name, make in ODD_FILES.items():
        make(folder / name)
    for text in filler(6):
        a.store(text)
        a.sync(pull=False)
    assert len(objects()) <= 3
    late = open_vault("late")
    for synced in (b.sync(), late.link("replica", a.recovery_code()["code"])):
        assert sorted(re.search("|".join(ODD_FILES), text)[0] for text in synced["warnings"]) == sorted(ODD_FILES)
        assert all(text.isprintable() for text in synced["warnings"])
    assert everything(b) == everything(late) == sorted(filler(6))
    assert health(b) == "ok"
    a.rotate_key()
    assert len(a.sync()["warnings"]) == len(ODD_FILES)
    assert not list(folder.glob("*.seg"))
    with pytest.raises(errors.RelinkError):
        b.sync()


def new_object(device, text):
    before = objects()
    device.store(text)
    device.sync()
    [path] = objects() - before
    return path


def test_an_object_that_cannot_be_read_yet_needs_attention_and_is_tried_again(linked):
    a, b = linked()
    path = new_object(a, "On its way")
    path.rename("aside")
    make_unreadable(path)
    assert path.name in b.sync()["warnings"][0]
    assert health(b) == "needs attention"
    Path("aside").replace(path)
    assert b.sync()["warnings"] == []
    assert everything(b) == ["On its way"]


def test_an_object_that_is_filled_in_with_no_change_of_size_or_time_is_read_again(linked):
    a, b = linked()
    path = new_object(a, "On its way")
    whole = path.read_bytes()
    for content, warnings in ((bytes(len(whole)), 1), (whole, 0)):
        path.write_bytes(content)
        os.utime(path, (1, 1))
        assert len(b.sync()["warnings"]) == warnings
    assert everything(b) == ["On its way"]


def test_an_object_that_is_listed_and_never_found_is_named_and_holds_nothing_up(linked, monkeypatch):
    monkeypatch.setattr(exchange, "MOST_SMALL_OBJECTS", 2)
    [a] = linked(count=1)
    names, ghost = Replica.names, f"{'0' * 32}.seg"
    monkeypatch.setattr(Replica, "names", lambda *arguments: names(*arguments) | {ghost: Listed(9, "1")})
    for text in filler(6):
        a.store(text)
        assert ghost in a.sync()["warnings"][0]
    assert len(objects()) <= 3


def test_an_object_that_cannot_be_deleted_is_named_and_its_records_go_up_only_once(linked, monkeypatch):
    [a] = linked(count=1)
    path, unlink = new_object(a, "Diagnosis xqprivate"), Path.unlink
    a.erase(a.list_memories().memories[0].id)
    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "unlink", lambda each, **options: unlink(each.parent if each.name == path.name else each, **options)
        )
        assert f"{path.name} in the replica cannot be deleted" in a.sync()["warnings"][0]
        assert health(a) == "needs attention"
        assert requests_of(a.sync, patch) == ["names", "delete"]
    assert a.sync()["warnings"] == []
    assert b"xqprivate" not in replica_content(a, "replica")


def test_a_cut_off_object_and_a_killed_upload_go_after_a_day_and_a_stranger_stays(linked, clock):
    [a] = linked(count=1)
    path = new_object(a, "Diagnosis xqprivate")
    whole = path.read_bytes()
    a.erase(a.list_memories().memories[0].id)
    a.sync()
    leavings, placeholder = path.with_name(f"{path.name}#1"), path.with_name(f"{'0' * 32}.seg")
    path.write_bytes(whole[:-1])
    leavings.write_bytes(whole)
    placeholder.touch()
    for days, are_there in ((0, True), (0.9, True), (0.2, False)):
        clock.advance(days)
        a.sync()
        assert (path.exists(), leavings.exists()) == (are_there, are_there)
    assert placeholder.exists()


def test_a_flood_of_strays_gives_a_screen_of_warnings(linked):
    [a] = linked(count=1)
    for number in range(50):
        Path("replica", key_id(a), str(number)).mkdir()
    assert a.sync()["warnings"][20:] == ["There are 30 more warnings about the replica."]


@pytest.mark.parametrize("url", [pytest.param("s3", marks=pytest.mark.xdist_group("s3"))], indirect=True)
def test_a_name_that_keeps_a_bucket_from_being_listed_is_told(linked, url):
    [a] = linked(url, 1)
    address = f"{os.environ['AWS_ENDPOINT_URL']}/{url.removeprefix('s3://')}/{key_id(a)}/Icon%0D"
    signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", ":".join(s3.CREDENTIALS.values())]
    request = ["-X", "PUT", "-d", "x", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", address]
    subprocess.run([program("curl"), "-sf", "--noproxy", "*", *signing, *request], check=True)
    with pytest.raises(errors.RemoteError, match=rf"{key_id(a)}/Icon\\r"):
        a.sync()


def test_a_backup_made_between_a_rotation_and_its_sync_still_retires_the_former_key(linked, open_vault):
    lost, b = linked()
    lost.rotate_key()
    lost.backup("backup")
    restored = open_vault("restored")
    restored.restore("backup", lost.recovery_code()["code"])
    restored.sync("replica")
    with pytest.raises(errors.RelinkError):
        b.sync()
