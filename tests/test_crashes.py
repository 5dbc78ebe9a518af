"""Each operation is killed before every one of its steps in turn, and run against disks that fill at every size."""

import itertools
import os
import shutil
import signal
from pathlib import Path

import pytest
from support import decrypted, everything, filler, import_texts, posix_only, store_of

from vault import Vault, errors
from vault.custody import passphrase as wrapping
from vault.custody.master_key import MasterKey
from vault.store import database

pytestmark = [posix_only, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]
KEPT = sorted(filler(12))
PRIVATE, NEW = "Diagnosis xqprivate", "The newest fact " * 400
STEPS = (
    "COMMIT",
    "VACUUM",
    "PRAGMA rekey",
    "PRAGMA wal_checkpoint",
    "INSERT INTO passages VALUES (4096,",
    "UPDATE meta",
)


class Scene:
    """A vault to act on, which can be put back as it was."""

    def __init__(self, user_home, name):
        self.user_home, self.name = user_home, name
        with Vault.open() as vault:
            import_texts(vault, KEPT)
            self.private = vault.store(PRIVATE).id
            self.code = vault.recovery_code()["code"]
            vault.backup("backup")
        if name in ("create", "restore"):
            shutil.rmtree(user_home)
            user_home.mkdir()
        shutil.copytree(user_home, "template")

    def reset(self):
        shutil.rmtree(self.user_home)
        shutil.copytree("template", self.user_home)

    def act(self):
        with Vault.open() as vault:
            {
                "create": lambda: vault.store(NEW),
                "store": lambda: vault.store(NEW),
                "erase": lambda: vault.erase(self.private),
                "move": lambda: vault.move_key("passphrase"),
                "rotate": vault.rotate_key,
                "repair": vault.repair,
                "restore": lambda: vault.restore("backup", self.code),
                "backup": lambda: vault.backup("backup"),
            }[self.name]()

    def check(self, acknowledged):
        """Nothing is lost, the vault is whole, and doing it again finishes the job."""
        before = [] if self.name in ("create", "restore") else sorted([*KEPT, PRIVATE])
        after = {"create": [NEW], "store": sorted([*before, NEW]), "erase": KEPT}.get(
            self.name, sorted([*KEPT, PRIVATE])
        )
        with Vault.open() as vault:
            assert everything(vault) in ([after] if acknowledged else [before, after])
            assert not vault.status()["exists"] or vault.verify()
        self.act()
        with Vault.open() as vault:
            assert everything(vault) == after
            assert vault.verify()
            if self.name == "erase":
                assert b"xqpriv" not in decrypted(vault)
            if self.name in ("move", "rotate"):
                first_key = MasterKey.from_recovery_code(self.code).secret.hex()
                assert not [path for path in self.user_home.rglob("*.key") if first_key in path.read_text()]
            if self.name == "backup":
                assert vault.restore("backup", self.code)["records"] == 13


@pytest.fixture(params=["create", "store", "erase", "move", "rotate", "repair", "restore", "backup"])
def scene(request, user_home, no_model, cheap_passphrases, monkeypatch):
    Path("passphrase").write_text("correct horse")
    monkeypatch.setenv("MEMSEAL_PASSPHRASE_FILE", "passphrase")
    return Scene(user_home, request.param)


def in_child(prepare, act):
    """The child's exit code: 0 if it finished, an error's status if it failed cleanly, negative if it was killed."""
    if (child := os.fork()) == 0:
        status = 99
        try:
            prepare()
            act()
            status = 0
        except errors.MemsealError as error:
            status = error.status
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def die_at(step):
    counter, connect = itertools.count(), database.connect

    def tick():
        if next(counter) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(path, key):
        db = connect(path, key)
        if path:
            db.set_trace_callback(lambda statement: statement.startswith(STEPS) and tick())
        return db

    def ticking(original):
        return lambda *arguments, **options: tick() or original(*arguments, **options)

    database.connect = traced
    os.fsync, os.replace, os.unlink = map(ticking, (os.fsync, os.replace, os.unlink))


def test_a_kill_at_any_step_loses_nothing(scene):
    for step in itertools.count():
        scene.reset()
        status = in_child(lambda step=step: die_at(step), scene.act)
        assert status in (0, -signal.SIGKILL)
        scene.check(acknowledged=status == 0)
        if status == 0:
            break
    assert step >= 2


def replace_as_linking_does():
    """A replica cannot be used in a forked child."""
    store, key = store_of(Vault.open()), MasterKey.generate()
    with store.alone(), store.replacement(store.new_manifest("11" * 16, "22" * 4, key, "file"), key):
        pass


@pytest.mark.parametrize("name", ["new passphrase", "recover", "make anew", "replace"])
def test_a_kill_at_any_step_never_leaves_the_anchor_refusing_the_vault(
    user_home, no_model, passphrase, monkeypatch, name
):
    monkeypatch.setattr(wrapping, "COST", wrapping.Cost(13, 1, 1))
    with Vault.open() as vault:
        vault.init("passphrase")
        code = vault.recovery_code()["code"]
    if name == "make anew":
        shutil.rmtree(user_home / ".memseal")
    shutil.copytree(user_home, "template")
    act = {
        "new passphrase": lambda: Vault.open().rotate_key(new_passphrase="another"),
        "recover": lambda: Vault.open().recover_key(code, "file"),
        "make anew": lambda: Vault.open().init(),
        "replace": replace_as_linking_does,
    }[name]
    for step in itertools.count():
        shutil.rmtree(user_home)
        shutil.copytree("template", user_home)
        passphrase.write_text("correct horse")
        status = in_child(lambda step=step: die_at(step), act)
        assert status in (0, -signal.SIGKILL)
        with Vault.open() as vault:
            try:
                vault.status()
            except errors.WrongKeyError:
                passphrase.write_text("another")
            vault.create_token()
            assert vault.verify()
        if status == 0:
            break
    assert step >= 4


def test_a_full_disk_is_a_clear_error_and_loses_nothing(scene):
    import resource

    statuses = []
    for limit in (0, 40, 200, 5_000, 33_000, 60_000, 100_000, 140_000, 180_000, 250_000, 10**7):
        scene.reset()
        statuses.append(
            in_child(lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)), scene.act)
        )
        scene.check(acknowledged=statuses[-1] == 0)
    assert set(statuses) == {errors.StorageError.status, 0}
