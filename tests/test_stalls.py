"""No read waits for a writer, and no stopped or slow process holds up the others for long."""

import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from support import MEMSEAL, decrypted, everything, filler, import_texts, posix_only, store_of, texts, wait_for

from vault import errors
from vault.base import files
from vault.memories import similarity
from vault.store import database, rotation, store, write_lock

pytestmark = posix_only
HANG = 8  # seconds: far more than any call here needs, and less than any wait for a lock
HOLDER = """
import filelock, sys
with filelock.FileLock(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


@contextmanager
def held_in_silence(lock):
    """As by a process that is stopped."""
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, lock], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        yield


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as pool:
        yield pool


@pytest.fixture
def vacuums(monkeypatch):
    """Grows by one with each VACUUM."""
    seen, connect = [], database.connect

    def traced(path, key):
        db = connect(path, key)
        db.set_trace_callback(lambda statement: statement == "VACUUM" and seen.append(statement))
        return db

    monkeypatch.setattr(database, "connect", traced)
    monkeypatch.setattr(store, "SECONDS_FOR_READERS", 0.3)
    return seen


def long_reader(vault):
    with store_of(vault).reading() as tx:
        reader = database.connect(store_of(vault).home / database.NAME, tx.seals.key)
    return closing(reader)


def test_no_read_waits_behind_a_store_that_waits_for_a_stopped_writer(
    vault, open_vault, home, threads, clock, monkeypatch
):
    vault.store("Releases go out on Thursdays")
    vault.observe("It expires, which opening would clear", days=1)
    with monkeypatch.context() as patch:
        patch.setattr(similarity, "embed", lambda *_: (None, []))
        vault.store("This lacks a vector, which a recall would make")
    clock.advance(days=2)

    def read_in_every_way():
        for each in (vault, open_vault()):
            assert texts(each.recall("releases", 1)) == ["Releases go out on Thursdays"]
            each.briefing()
            each.recovery_code()
            each.backup("backup")
            each.export(io.StringIO())
            each.close()

    with held_in_silence(home / "write.lock"), held_in_silence(home / "open.lock"):
        storing = threads.submit(vault.store, "Waiting")
        wait_for(lambda: store_of(vault)._lock._last_sign)
        threads.submit(read_in_every_way).result(HANG)
        assert not storing.done()
    assert storing.result(HANG).success


def test_a_write_gives_up_on_a_silent_holder_and_waits_out_a_live_one(
    no_model, vault, open_vault, home, threads, monkeypatch
):
    monkeypatch.setattr(write_lock, "SILENT_SECONDS", 1)
    monkeypatch.setattr("vault.base.files._BEAT_SECONDS", 0.05)
    vault.store("Before")
    with held_in_silence(home / "write.lock"), pytest.raises(errors.BusyError, match="may be stopped"):
        threads.submit(vault.store, "Refused").result(HANG)
    with store_of(open_vault()).locked():
        storing = threads.submit(vault.store, "After")
        time.sleep(2)
    assert storing.result(HANG).success
    assert everything(vault) == ["After", "Before"]


def test_a_writer_behind_a_long_read_of_its_own_process_lets_others_write(
    no_model, vault, open_vault, threads, monkeypatch
):
    monkeypatch.setattr(store, "_SECONDS_BEHIND_A_THREAD", 0.2)
    vault.store("Before")
    with store_of(vault).reading():
        behind = threads.submit(vault.create_token)
        wait_for(lambda: store_of(vault)._lock._holder)
        assert threads.submit(open_vault().store, "Meanwhile").result(HANG).success
    assert behind.result(HANG)


@pytest.mark.parametrize("step", ["_reseal", "settle", "remove_leftovers"])
def test_reads_go_on_at_each_step_of_a_rotation(no_model, vault, open_vault, threads, monkeypatch, step):
    vault.store("A fact")
    early, module = open_vault(), rotation.folder if step == "remove_leftovers" else rotation
    reseal, original, seen = rotation._reseal, getattr(module, step), []

    def read():
        seen.extend(threads.submit(everything, each).result(HANG) for each in (vault, early, open_vault()))

    def open_early(*arguments):
        threads.submit(early.status).result(HANG)
        reseal(*arguments)

    monkeypatch.setattr(rotation, "_reseal", open_early)
    monkeypatch.setattr(module, step, lambda *arguments: read() or original(*arguments))
    vault.rotate_key()
    assert seen == [["A fact"]] * 3
    assert early.store("After").success
    assert vault.verify()["records"] == 2


def test_ctrl_z_stops_a_command_only_once_it_has_let_go_of_the_lock(no_model, vault, home):
    vault.init()
    with store_of(vault).reading() as tx:
        blocker = database.connect(home / database.NAME, tx.seals.key)
    blocker.execute("BEGIN IMMEDIATE")  # keeps the command inside its write

    def is_locked():
        try:
            with files.locked(home / "write.lock", 0, ""):
                return False
        except errors.BusyError:
            return True

    with subprocess.Popen([*MEMSEAL, "token", "create"], stdout=subprocess.DEVNULL, process_group=0) as command:
        try:
            wait_for(is_locked)
            command.send_signal(signal.SIGTSTP)
            time.sleep(0.2)
            blocker.close()
            assert os.WIFSTOPPED(os.waitpid(command.pid, os.WUNTRACED)[1])
            assert not is_locked()
        finally:
            command.send_signal(signal.SIGCONT)
    assert command.returncode == 0


def test_an_export_whose_reader_waits_holds_up_no_erase_and_is_of_one_moment(no_model, vault, open_vault, vacuums):
    import_texts(vault, filler(700))
    private = vault.store("Diagnosis xqprivate").id
    vault.export("expected.json")

    class Pager(io.StringIO):
        def write(self, text):
            if not self.tell():
                open_vault().erase(private)
                open_vault().store("Later")
            return super().write(text)

    vault.export(pager := Pager())
    assert pager.getvalue() == Path("expected.json").read_text(encoding="utf-8")
    assert len(vacuums) == 1


@pytest.mark.parametrize("reader_comes", ["before the erase", "just before the vacuum"])
def test_beside_a_long_reader_an_erase_costs_one_vacuum_in_all(
    no_model, vacuums, vault, open_vault, home, monkeypatch, reader_comes
):
    import_texts(vault, filler(200))
    private, empty_log = vault.store("Diagnosis xqprivate").id, database.empty_log
    with long_reader(vault) as reader:

        def begin_to_read():
            if not reader.in_transaction:
                reader.execute("BEGIN").execute("SELECT * FROM records").fetchone()

        if reader_comes == "before the erase":
            begin_to_read()
        with monkeypatch.context() as patch, pytest.raises(errors.BusyError, match="not yet cleared"):
            patch.setattr(database, "empty_log", lambda *arguments: empty_log(*arguments) or begin_to_read())
            vault.erase(private)
        size = (home / "vault.db-wal").stat().st_size
        for each in (open_vault(), open_vault(), vault):
            store_of(each).clear_traces_if_free()
        with pytest.raises(errors.BusyError):
            vault.erase(private)
        assert (home / "vault.db-wal").stat().st_size == size
    open_vault().status()
    assert len(vacuums) == 1
    assert b"xqpriv" not in decrypted(vault)


def test_a_second_erase_beside_the_reader_gets_a_vacuum_of_its_own(no_model, vacuums, vault):
    first, second = vault.store("First").id, vault.store("Second").id
    vault.erase(first)
    with store_of(vault).writing() as tx:
        tx.set_meta("scrub", 2)  # as a reader would have left it
    vault.erase(second)
    assert len(vacuums) == 2


def test_stores_go_on_while_an_erase_waits_for_a_reader(no_model, vault, open_vault, threads):
    private = vault.store("Diagnosis xqprivate").id
    with long_reader(vault) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM records").fetchone()
        erasing = threads.submit(vault.erase, private)
        wait_for(lambda: not everything(vault))
        for each in (vault, open_vault()):
            each.store("Meanwhile")
        assert not erasing.done()
    assert erasing.result(HANG)["state"] == "erased"
    assert b"xqpriv" not in decrypted(vault)
