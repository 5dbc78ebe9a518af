"""A passphrase vault behind the resident."""

import os
import subprocess
import sys

import psutil
import pytest
from support import Server, ToolError, data, failure, is_alive, on_terminal, posix_only, residents, run, wait_for

from vault import errors
from vault.base import times

FACT, PASSPHRASE = "The staging Postgres listens on port 5433", "correct horse"


@pytest.fixture
def owners(open_vault, passphrase, cheap_passphrases, monkeypatch):
    """The owner's own process has the passphrase file, and the hosts' processes do not."""
    vault = open_vault()
    vault.init("passphrase")
    vault.store(FACT)
    monkeypatch.delenv("MEMSEAL_PASSPHRASE_FILE")
    return vault


def require_locked(server):
    with pytest.raises(ToolError, match="the owner runs `memseal unlock`"):
        server.call("list_memories")
    assert run("hook", "session-start").stdout == ""


def test_an_unlock_serves_running_and_new_clients_as_agents_until_lock(owners):
    with Server() as server:
        require_locked(server)
        assert failure("unlock", stdin="a wrong one")["code"] == "wrong_key"
        pid = data("unlock", stdin=f"{PASSPHRASE}\n")["pid"]
        assert server.call("list_memories")["total"] == 1
        assert "5433" in run("hook", "session-start", env={"MEMSEAL_CUSTODY": None}).stdout
        for command in (["export"], ["key", "recovery"]):
            assert failure(*command)["code"] == "locked"
        assert data("lock") == {"ended": 1}
        wait_for(lambda: not is_alive(pid), 5)
        require_locked(server)


@posix_only
def test_unlock_asks_on_the_terminal_and_the_resident_outlasts_its_clients(owners, tmp_path):
    shown = on_terminal("unlock", "--for", "90m", answers=[("Passphrase:", f"{PASSPHRASE}\n")])
    assert "Unlocked for agents until" in shown
    assert PASSPHRASE not in shown
    assert "5433" in run("hook", "session-start").stdout
    resident = owners.status()["resident"]
    assert resident["unlocked_until"] in (
        times.iso(owners._context.settings.now() + s * 1000) for s in range(5300, 5401)
    )
    assert resident["pid"] == residents(tmp_path)[0].pid


@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="only root can look into it")
def test_neither_key_nor_passphrase_is_in_the_residents_arguments_environment_or_files(owners, user_home):
    process = psutil.Process(owners.unlock()["pid"])
    key = owners._context.store.keeper.load(manifest := owners._context.store.manifest(), manifest.key).secret
    visible = [str([process.cmdline(), process.environ()]).encode()]
    visible += [path.read_bytes() for path in (user_home / ".config").rglob("*") if path.is_file()]
    assert not [secret for secret in (key, key.hex().encode(), PASSPHRASE.encode()) if secret in b"".join(visible)]
    assert process.rlimit(psutil.RLIMIT_CORE) == (0, 0)
    asks_if_dumpable = "unlocked.read(sys.stdin.buffer); sys.exit(ctypes.CDLL(None).prctl(3, 0, 0, 0, 0))"
    command = [sys.executable, "-c", f"import ctypes, sys; from vault.resident import unlocked; {asks_if_dumpable}"]
    assert [subprocess.run(command, input=sent).returncode for sent in (b"", b'{"key":"","seconds":1}')] == [1, 0]


def test_an_unlock_ends_when_its_time_is_up_though_a_client_is_there(owners):
    with Server() as server:
        pid = owners.unlock(seconds=1)["pid"]
        wait_for(lambda: not is_alive(pid), 20)
        require_locked(server)


@pytest.mark.parametrize("change", ["rotation", "new passphrase"])
def test_a_new_key_or_passphrase_ends_an_unlock_and_a_repair_does_not(owners, passphrase, change):
    pid = owners.unlock()["pid"]
    owners.recovery_code()
    owners.repair()
    assert "5433" in run("hook", "session-start").stdout
    if change == "rotation":
        owners.rotate_key()
    else:
        passphrase.write_text("another passphrase")
        owners.move_key("passphrase")
    assert run("hook", "session-start").stdout == ""
    wait_for(lambda: not is_alive(pid), 20)


def test_a_client_without_the_passphrase_file_gets_nothing_from_one_that_has_it(owners, passphrase):
    with_file = {**os.environ, "MEMSEAL_PASSPHRASE_FILE": str(passphrase)}
    with Server(env=with_file) as server:
        assert server.call("list_memories")["total"] == 1
        pid = owners.status()["resident"]["pid"]
        with Server() as without:
            require_locked(without)
        passphrase.unlink()
        assert run("hook", "session-start", env=with_file).stdout == ""
    wait_for(lambda: not is_alive(pid), 20)  # with its last client, and not a minute later


def test_a_passphrase_file_that_comes_and_goes_opens_nothing_for_a_later_client(owners, passphrase):
    with_file = {**os.environ, "MEMSEAL_PASSPHRASE_FILE": str(passphrase)}
    away = passphrase.rename(passphrase.with_name("away"))
    with Server(env=with_file) as server:
        with pytest.raises(ToolError, match="is missing"):
            server.call("list_memories")
        away.rename(passphrase)
        assert server.call("list_memories")["total"] == 1
        passphrase.unlink()
        assert run("hook", "session-start", env=with_file).stdout == ""
        assert server.call("list_memories")["total"] == 1


def test_a_key_that_is_put_under_a_passphrase_no_longer_serves_anyone(
    passphrase, vault, cheap_passphrases, monkeypatch
):
    monkeypatch.delenv("MEMSEAL_PASSPHRASE_FILE")
    vault.store(FACT)
    assert "5433" in run("hook", "session-start").stdout
    vault.move_key("passphrase")
    assert run("hook", "session-start").stdout == ""


def test_unlock_refuses_what_it_cannot_do(owners, open_vault, tmp_path, user_home, monkeypatch):
    with pytest.raises(errors.WrongKeyError):
        owners.unlock("a wrong one")
    for seconds in (0, -1, 31 * 86_400, float("nan"), "8h"):
        with pytest.raises(errors.InvalidInputError, match="out of range"):
            owners.unlock(seconds=seconds)
    other = open_vault(tmp_path / "other")
    with pytest.raises(errors.NotFoundError):
        other.unlock()
    other.init()
    with pytest.raises(errors.InvalidInputError, match="nothing to unlock"):
        other.unlock()
    assert other.lock() == {"ended": 0, "warnings": []}
    (user_home / ".config/memseal/residents").touch()
    with pytest.raises(errors.UnhealthyError, match="No resident could be started"):
        owners.unlock()
    monkeypatch.setenv("MEMSEAL_RESIDENT", "off")
    with pytest.raises(errors.RefusedError):
        open_vault().unlock(PASSPHRASE)


def test_a_length_of_time_is_read_as_people_type_it():
    for text, seconds in {
        "8h": 28_800,
        "1H30M": 5_400,
        " 2 days ": 172_800,
        "1.5 hours": 5_400,
        "45 min": 2_700,
    }.items():
        assert times.duration("--for", text) == seconds
    for text in ("8", "", "h", "-1h", "8 weeks", "1h 30", "5ms", "1 month", "9" * 200 + "h"):
        with pytest.raises(errors.InvalidInputError, match="not a length of time"):
            times.duration("--for", text)
