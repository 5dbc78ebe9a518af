"""What only Windows does: files that cannot be moved while they are open, shares, job objects and a missing runtime."""

import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from multiprocessing.connection import Listener
from pathlib import Path

import psutil
import pytest
from support import (
    Server,
    everything,
    is_alive,
    residents,
    store_of,
    texts,
    wait_for,
    windows_only,
)

from vault import Vault, errors
from vault.contact.addresses import Address
from vault.contact.channel import ENDED, Channel
from vault.store import database, folder, letting_go, read_only

FACT = "The staging Postgres listens on port 5433"


def test_a_repair_goes_ahead_beside_an_idle_program_whose_jobs_then_go_on(vault, open_vault, no_model):
    vault.store(FACT)
    open_vault().repair()
    assert store_of(vault).is_open
    vault.store("After the repair")
    assert everything(open_vault()) == ["After the repair", FACT]


@windows_only
def test_a_repair_beside_a_program_that_keeps_the_file_open_changes_nothing(vault, home, no_model, monkeypatch):
    monkeypatch.setattr(letting_go, "SECONDS_FOR_OTHERS", 0.1)
    vault.store(FACT)
    with (home / "vault.db").open("rb"):
        with pytest.raises(errors.BusyError, match=r"Another program has .*vault\.db open"):
            vault.repair()
        vault.store("Meanwhile")
        assert [path.name for path in home.glob("*.db")] == ["vault.db"]
    assert vault.repair()["lost"] == 0
    assert everything(vault) == ["Meanwhile", FACT]


@windows_only
def test_a_repair_that_was_killed_before_its_swap_is_finished_beside_an_idle_program(vault, open_vault, home, no_model):
    vault.store(FACT)
    with store_of(vault).alone() as tx:
        database.empty_log(tx.db)
        folder.stage(home).write_bytes((home / "vault.db").read_bytes())
        replace(store_of(vault).manifest(), swap=True).save(home)
    open_vault().store("After the repair")
    assert everything(vault) == ["After the repair", FACT]
    assert (home / "damaged-1.db").exists()


@windows_only
def test_a_vault_that_is_dropped_without_being_closed_is_collected(no_model):
    vault = Vault.open()
    vault.store(FACT)
    follower = weakref.ref(store_of(vault)._follower)
    del vault
    wait_for(lambda: gc.collect() is not None and follower() is None, 10)


@windows_only
def test_a_read_waits_for_the_instant_in_which_another_process_replaces_the_manifest(vault, home, no_model):
    import win32con
    import win32file

    vault.store(FACT)
    sharing = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE
    as_a_move_has_it = win32file.CreateFile(
        str(home / "vault.json"), win32con.DELETE, sharing, None, win32con.OPEN_EXISTING, 0, None
    )
    threading.Timer(0.1, as_a_move_has_it.Close).start()
    assert everything(vault) == [FACT]


@windows_only
def test_a_vault_on_a_share_opens(open_vault, tmp_path, no_model):
    shared = Path(rf"\\localhost\{tmp_path.drive[0]}$", tmp_path.relative_to(tmp_path.anchor))
    if not shared.exists():
        pytest.skip("needs the drive's administrative share")
    with open_vault(shared / "vault") as vault:
        vault.store(FACT)
        assert vault.verify()["records"] == 1
        with store_of(vault).reading() as tx:
            key = tx.seals.key
    for connect in (database.connect, read_only.connect):
        db = connect(shared / "vault" / "vault.db", key)
        assert db.execute("SELECT count(*) FROM records").fetchone() == (1,)
        db.close()


def test_a_folder_whose_name_means_something_in_a_uri_holds_a_vault(open_vault, no_model):
    open_vault("50%41 #é&mode=ro").store(FACT)
    assert everything(open_vault("50%41 #é&mode=ro")) == [FACT]


@pytest.mark.usefixtures("model_loaded_anew")
def test_without_the_visual_cpp_runtime_storing_and_keywords_work_and_the_cause_is_named(vault, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)  # its import then fails, as with a DLL that is missing
    assert "ONNX Runtime cannot be loaded" in vault.store(FACT).warnings[0]
    found = vault.recall("staging Postgres")
    assert texts(found) == [FACT]
    assert ("Visual C++ Redistributable" in found.warnings[0]) == (sys.platform == "win32")
    assert "ONNX Runtime cannot be loaded" in str([check for check in vault.checks() if check["status"] == "warning"])


def test_hanging_up_frees_the_threads_that_wait_on_either_side(tmp_path):
    address = Address.new(tmp_path / "address")
    with Listener(address.socket) as listener, ThreadPoolExecutor() as pool:
        calling = pool.submit(Channel.to_resident, address)
        theirs, ours = Channel.to_client(listener.accept(), address), calling.result()
        waiting = [pool.submit(ours.receive), pool.submit(theirs.receive)]
        assert not wait(waiting, 0.2).done
        ours.hang_up()
        assert [isinstance(each.exception(30), ENDED) for each in waiting] == [True, True]
    address.remove_socket()


def job_that_ends_its_processes(*, lets_them_leave):
    import win32job

    job = win32job.CreateJobObject(None, "")
    limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
    limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | (
        win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK if lets_them_leave else 0
    )
    win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
    return job


@windows_only
@pytest.mark.parametrize("may_leave", [True, False])
def test_the_resident_leaves_its_hosts_job_if_it_may_and_starts_in_it_if_not(vault, tmp_path, no_model, may_leave):
    import win32api
    import win32con
    import win32job

    vault.store(FACT)
    job = job_that_ends_its_processes(lets_them_leave=may_leave)
    # It names its own process: in a virtual environment, the one that is started here only starts that.
    when_told = "import os; from vault_cli.main import main; print(os.getpid(), flush=True); os.read(0, 1); main()"
    command = [sys.executable, "-c", when_told, "serve"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        pid = int(server.stdout.readline())
        win32job.AssignProcessToJobObject(job, win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, pid))
        server.stdin.write(b"\n")
        wait_for(lambda: (vault.status()["resident"] or {}).get("clients") == 1, 30)
        [address] = residents(tmp_path)
        job.Close()
        server.wait(30)
    if may_leave:
        wait_for(lambda: vault.status()["resident"] == {"pid": address.pid, "clients": 0}, 30)
    else:
        wait_for(lambda: not is_alive(address.pid))


@windows_only
def test_the_resident_is_no_descendant_of_its_starter_and_does_not_hold_its_folder(vault, tmp_path, no_model):
    vault.store(FACT)
    (project := tmp_path / "project").mkdir()
    with Server(cwd=project) as server:
        wait_for(lambda: vault.status()["resident"])
        [address] = residents(tmp_path)
        starter = psutil.Process(server.process.pid)
        wait_for(lambda: address.pid not in [child.pid for child in starter.children(recursive=True)], 10)
    project.rmdir()
    assert is_alive(address.pid)
