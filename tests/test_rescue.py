"""On a real disk that is full, out of files or read-only, everything can still be read and taken elsewhere."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import traceback
from contextlib import suppress
from functools import wraps
from itertools import count
from pathlib import Path

import pytest
from support import data, everything, failure, missing, run, store_of, tamper, texts

from vault import Vault, errors

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's mount namespaces"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
    pytest.mark.usefixtures("no_model"),
]
CLONE_NEWNS, NOT_PERMITTED = 0x20000, 77
FACTS = ["In the file", "In the log"]


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


def with_own_mounts(test):
    """Runs a test in a child whose mounts nobody else sees, and which take their leave with it."""

    @wraps(test)
    def in_child(**fixtures):
        if (child := os.fork()) == 0:
            status = 1
            try:
                if ctypes.CDLL(None).unshare(CLONE_NEWNS):
                    os._exit(NOT_PERMITTED)
                mount("--make-rprivate", "/")
                test(**fixtures)
                status = 0
            except BaseException:  # noqa: BLE001 - the parent fails with it
                Path("failure").write_text(traceback.format_exc())
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == NOT_PERMITTED:
            missing("The right to make a mount namespace")
        assert status == 0, Path("failure").read_text()

    return in_child


class Disk:
    """The user's home folder, with the vault, its key and its anchor."""

    def __init__(self, path, left_as="closed"):
        self.path = path
        with Vault.open() as vault:
            vault.store(FACTS[0])
            vault.close()
            self.id = vault.store(FACTS[1]).id
            if left_as == "needing an upgrade":
                tamper(vault, "UPDATE meta SET value = 'older' WHERE name = 'views'")
            if left_as in ("closed", "needing an upgrade"):
                vault.close()
            subprocess.run(["cp", "-a", path, "template"], check=True)
        if left_as == "with a log and no index":
            Path("template/.memseal/vault.db-shm").unlink()
        mount("-t", "tmpfs", "-o", "size=4m,nr_inodes=64", "disk", path)
        shutil.copytree("template", path, dirs_exist_ok=True)

    def spoil(self, fault):
        if fault == "read-only":
            mount("-o", "remount,ro", self.path)
            return
        with suppress(OSError):
            for i in count():
                (self.path / f"filler{i}").write_bytes(bytes(5 << 20 if fault == "full" else 0))

    def mend(self):
        mount("-o", "remount,rw", self.path)
        for path in self.path.glob("filler*"):
            path.unlink()


@pytest.mark.parametrize("fault", ["full", "out of files", "read-only"])
@pytest.mark.parametrize("left_as", ["closed", "killed", "with a log and no index", "needing an upgrade"])
@with_own_mounts
def test_everything_can_be_read_and_a_write_works_again_once_the_disk_does(user_home, left_as, fault):
    disk = Disk(user_home, left_as)
    disk.spoil(fault)
    with Vault.open() as vault:
        assert everything(vault) == FACTS
        assert texts(vault.recall("log", 1)) == [FACTS[1]]
        assert vault.explain(disk.id).chain
        assert FACTS[1] in vault.briefing().text
        assert vault.status()["memories"] == 2
        code = vault.recovery_code()["code"]
        assert vault.export("export.json")["memories"] == 2
        vault.backup("backup")
        with suppress(errors.StorageError):  # a log that is there may have room for it
            vault.store("Perhaps " * 3000)
            assert (fault, left_as) == ("out of files", "killed")
        assert set(everything(vault)) >= set(FACTS)
        disk.mend()
        vault.store("Afterwards")
        assert set(everything(vault)) >= {"Afterwards", *FACTS}
        assert vault.verify()
    with Vault.open("restored") as restored:
        restored.restore("backup", code)
        assert everything(restored) == FACTS


@with_own_mounts
def test_commands_and_hooks_work_on_a_read_only_disk(user_home):
    Disk(user_home, "with a log and no index").spoil("read-only")
    assert len(json.loads(run("export").stdout)["memories"]) == 2
    assert FACTS[1] in run("hook", "session-start", stdin="{}").stdout
    assert failure("store", "A fact")["code"] == "storage"


@pytest.mark.parametrize("fault", ["full", "read-only"])
@with_own_mounts
def test_a_reader_sees_what_others_write_once_the_disk_is_mended(user_home, fault):
    disk = Disk(user_home)
    disk.spoil(fault)
    with Vault.open() as vault:
        assert everything(vault) == FACTS
        disk.mend()
        data("store", "Afterwards")
        assert everything(vault) == ["Afterwards", *FACTS]


@with_own_mounts
def test_a_read_without_locks_that_a_writer_overtakes_is_an_error(user_home):
    disk = Disk(user_home)
    disk.spoil("read-only")
    with Vault.open() as vault, pytest.raises(errors.BusyError, match="changed"), store_of(vault).reading():
        disk.mend()
        data("store", "Meanwhile")


@with_own_mounts
def test_a_vault_on_a_drive_that_is_not_mounted_is_not_made_anew_unasked():
    drive = Path("drive")
    drive.mkdir()
    mount("-t", "tmpfs", "disk", drive)
    with Vault.open(drive / "vault") as vault:
        vault.store("A fact")
    subprocess.run(["umount", drive], check=True)
    with Vault.open(drive / "vault") as vault:
        with pytest.raises(errors.StorageError, match="not mounted"):
            vault.store("Another")
        assert list(drive.iterdir()) == []
        assert "There was a vault" in vault.init()["warnings"][0]
