"""A resident that dies, hangs or cannot be had costs a host no write and no restart."""

import json
import os
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress

import anyio
import psutil
import pytest
from support import (
    MEMSEAL,
    Server,
    ToolError,
    is_alive,
    is_left_behind,
    program,
    residents,
    run,
    sdk_client,
    store_of,
    wait_for,
)

from vault.base import files
from vault.base.settings import Settings
from vault.contact import addresses, bridge, channel

FACT = "The staging Postgres listens on port 5433"


def times_stored(vault):
    with store_of(vault).reading() as tx:
        return Counter(tx.entry(n).fields["text"] for n in tx.column("SELECT n FROM memories")) + Counter(
            {memory.text: memory.reinforce_count - 1 for memory in vault.list_memories(limit=1000).memories}
        )


def kill(pid):
    psutil.Process(pid).kill()
    wait_for(lambda: not is_alive(pid))


@contextmanager
def stopped(pid):
    process = psutil.Process(pid)
    process.suspend()
    if files.POSIX:  # a signal takes effect only once the process is next run, and meanwhile a thread may answer
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def own_servers(server):
    """Those that it has started to work alone. Unlike the test's own command, theirs has `-P`."""
    found = []
    for child in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [child] if {"-P", "serve"} <= set(child.cmdline()) else []
    return found


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_kills_at_any_moment_lose_no_acknowledged_write_and_apply_none_twice(mode, vault, no_model, tmp_path):
    from mcp_types import Implementation

    vault.init()
    acknowledged, in_doubt, pick = [], [], random.Random(mode)

    async def write(client, name, done):
        while not done.is_set():
            text = f"Fact {name} {len(acknowledged) + len(in_doubt)}"
            result = await client.call_tool("store_memory", {"content": text})
            assert not result.is_error or "may or may not" in result.content[0].text
            (in_doubt if result.is_error else acknowledged).append(text)
            assert not (await client.call_tool("list_memories", {"limit": 1})).is_error

    async def talk():
        identity, done = Implementation(name="an-editor", version="1"), anyio.Event()
        async with sdk_client(mode=mode, client_info=identity) as client, anyio.create_task_group() as tasks:
            for name in "abc":
                tasks.start_soon(write, client, name, done)
            for is_last in (False, False, False, True):
                enough = len(acknowledged) + 6
                with anyio.fail_after(60):
                    while len(acknowledged) < enough or not residents(tmp_path):
                        await anyio.sleep(0.01)
                await anyio.sleep(pick.uniform(0, 0.02))
                done.set() if is_last else psutil.Process(residents(tmp_path)[0].pid).kill()

    anyio.run(talk)
    stored = times_stored(vault)
    assert set(stored.values()) == {1}
    assert set(acknowledged) <= stored.keys() <= {*acknowledged, *in_doubt}
    assert vault.explain(vault.list_memories().memories[0].id).chain[0].source == "an-editor"
    vault.verify()


def test_a_write_under_way_is_never_repeated_but_one_that_was_not_begun_is(vault, home, tmp_path):
    vault.store(FACT)
    with Server() as server:
        with files.locked(home / "write.lock", 5, "testing"):
            store = {"name": "store_memory", "arguments": {"content": "In doubt"}}
            server.send({"id": "under way", "method": "tools/call", "params": store})
            server.call("list_memories")  # it follows the store, which has therefore arrived
            kill(residents(tmp_path)[0].pid)
            reply = json.loads(server.process.stdout.readline())
        assert (reply["id"], reply["result"]["isError"]) == ("under way", True)
        assert "may or may not" in reply["result"]["content"][0]["text"]
        server.call("list_memories")
        psutil.Process(residents(tmp_path)[0].pid).kill()
        server.call("store_memory", content="Not begun")
    assert times_stored(vault) == {FACT: 1, "Not begun": 1}
    assert server.stderr == ""


def test_past_a_stopped_resident_clients_work_alone_and_they_return_when_it_does(vault, tmp_path):
    assert channel.SILENT_SECONDS < 2
    assert bridge._CHECK_SECONDS * (bridge._SILENT_CHECKS + 1) < 2
    vault.store(FACT)
    with Server(name="early") as early:
        pid = residents(tmp_path)[0].pid
        with stopped(pid):
            id = early.call("store_memory", content="While it was stopped")["id"]
            assert early.call("explain_memory", id=id)["chain"][0]["source"] == "early"
            assert "5433" in run("hook", "session-start").stdout
            with Server() as late:
                assert late.call("list_memories")["total"] == 2
            status = vault.status()
            assert status["resident"] is None
            assert f"process {pid}, does not answer" in status["warnings"][-1]
        wait_for(lambda: early.call("list_memories") and not own_servers(early))
        assert vault.status()["resident"]["pid"] == pid
    assert times_stored(vault) == {FACT: 1, "While it was stopped": 1}


def test_a_resident_that_stops_during_a_write_cannot_finish_it_on_top_of_a_later_one(vault, home, tmp_path):
    vault.store(FACT)
    with Server() as server:
        pid = residents(tmp_path)[0].pid
        with files.locked(home / "write.lock", 5, "testing"):
            old = {"name": "handoff", "arguments": {"summary": "Old"}}
            server.send({"id": "old", "method": "tools/call", "params": old})
            server.call("list_memories")
            psutil.Process(pid).suspend()
        assert "may or may not" in server.process.stdout.readline().decode()
        server.call("handoff", summary="New")
        assert not is_alive(pid)
    assert vault.current_handoff().summary == "New"


def test_a_client_that_could_not_start_a_resident_tries_again(vault, user_home, tmp_path):
    vault.store(FACT)
    folder = user_home / ".config/memseal/residents"
    with Server() as server:
        vault.lock()
        folder.rename(tmp_path / "aside")
        folder.touch()
        assert server.call("list_memories")["total"] == 1
        assert own_servers(server)
        folder.unlink()
        wait_for(lambda: server.call("list_memories") and not own_servers(server), 30)
        assert vault.status()["resident"]["clients"] == 1


def test_a_slow_call_or_a_host_that_does_not_read_is_not_taken_for_a_hung_resident(vault, home):
    vault.store("word " * 13_000)
    listing = {"method": "tools/call", "params": {"name": "list_memories"}}
    with Server() as waiting, Server() as deaf:
        for number in range(40):
            deaf.send({"id": f"unread {number}", **listing})
        with files.locked(home / "write.lock", 5, "testing"):
            waiting.send(
                {"id": 0, "method": "tools/call", "params": {"name": "handoff", "arguments": {"summary": "a"}}}
            )
            time.sleep(channel.SILENT_SECONDS + 0.5)
        assert not json.loads(waiting.process.stdout.readline())["result"]["isError"]
        assert all("result" in json.loads(deaf.process.stdout.readline()) for _ in range(40))
        assert own_servers(waiting) == own_servers(deaf) == []


def test_lock_ends_a_resident_that_is_stopped(vault, tmp_path):
    vault.store(FACT)
    run("hook", "session-start")
    [address] = residents(tmp_path)
    with stopped(address.pid):
        assert vault.lock() == {"ended": 1, "warnings": []}
        wait_for(lambda: not is_alive(address.pid), 20)
    assert not is_left_behind(address)


@pytest.mark.parametrize("damage", ["a dead socket", "no socket", "a cut-off address"])
def test_what_a_dead_resident_left_is_cleared_away(vault, tmp_path, damage):
    vault.store(FACT)
    run("hook", "session-start")
    [dead] = residents(tmp_path)
    kill(dead.pid)
    if damage != "a dead socket":
        dead.remove_socket()
    if damage == "a cut-off address":
        dead.file.write_text('{"socket"')
    assert vault.status()["resident"] is None
    assert "5433" in run("hook", "session-start").stdout
    assert vault.status()["resident"]["pid"] != dead.pid
    assert not is_left_behind(dead)


def test_where_no_address_can_be_written_clients_work_alone_and_doctor_says_why(vault, user_home):
    vault.store(FACT)
    (user_home / ".config/memseal/residents").touch()  # permissions would not stop root
    with Server() as server:
        assert server.call("list_memories")["total"] == 1
    assert "5433" in run("hook", "session-start").stdout
    done = run("doctor")
    assert done.returncode == 0
    assert "None can be started, so each server and hook works alone" in done.stdout


@pytest.mark.parametrize("resident_runs", [False, True])
def test_in_a_sandbox_that_forbids_sockets_clients_work_alone(vault, tmp_path, resident_runs):
    vault.store(FACT)
    if resident_runs:
        run("hook", "session-start")
    before = vault.status()["resident"]
    calls = "bind,connect"
    sandbox = [program("strace"), "-f", "--seccomp-bpf", "-o", os.devnull, f"-etrace={calls}"]
    with Server(command=[*sandbox, f"-einject={calls}:error=EPERM", *MEMSEAL, "serve"]) as server:
        assert server.call("list_memories")["total"] == 1
        assert vault.status()["resident"] == before
    assert len(residents(tmp_path)) == resident_runs


def test_a_request_that_brings_down_every_server_is_given_up(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda event, about: event == 'import' and about[0] == 'mcp' and os._exit(9))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = run("serve", stdin='{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
    assert "ended each time" in json.loads(done.stdout)["error"]["message"]


def test_a_listener_that_cannot_prove_itself_is_told_nothing(vault, tmp_path):
    """It even knows the secret with which clients prove themselves."""
    from multiprocessing.connection import Listener, deliver_challenge

    vault.store(FACT)
    settings = Settings.from_environment()
    posed, heard = addresses.Address.new(addresses.file_for_settings(settings)), []
    posed.publish()

    def pose(listener):
        with listener, listener.accept() as connection, suppress(EOFError, OSError):
            deliver_challenge(connection, posed.client_secret.encode())
            connection.recv_bytes()
            connection.send_bytes(bytes(16))
            while True:
                heard.append(connection.recv_bytes())

    impostor = threading.Thread(target=pose, args=[Listener(posed.socket)])
    impostor.start()
    assert "5433" in run("hook", "user-prompt", stdin='{"prompt": "staging Postgres port"}').stdout
    impostor.join(30)
    assert heard == [b"#FAILURE#"]


def test_a_caller_that_cannot_prove_itself_gets_nothing(vault, tmp_path):
    from multiprocessing import AuthenticationError
    from multiprocessing.connection import Client

    vault.store(FACT)
    run("hook", "session-start")
    [address] = residents(tmp_path)
    with pytest.raises(AuthenticationError):
        channel.Channel.to_resident(address._replace(client_secret=address.resident_secret))
    with Client(address.socket):  # which stays silent
        assert vault.status()["resident"] == {"pid": address.pid, "clients": 0}


def test_the_socket_offers_no_operation_of_the_owners(vault, tmp_path):
    code = vault.recovery_code()["code"] if vault.store("Dana sees a cardiologist", sensitivity="pii") else None
    with Server("--allow-erase", "--tools", "curation,graph,workflow") as server:
        for name in ("recovery_code", "export", "unlock", "lock", "set_policy"):
            with pytest.raises(ToolError, match="no tool"):
                server.call(name)
        assert server.call("list_memories")["total"] == 0
    [address] = residents(tmp_path)
    usual = {"revision": channel.REVISION, "project": None, "directory": "/", "tools": [], "flags": {}}
    for greeting in ({"role": "owner"}, {"role": "hook", "event": "recovery_code"}, {"role": "server", "tools": ["x"]}):
        own, received = channel.Channel.to_resident(address), []
        with suppress(*channel.ENDED):
            own.send_json(channel.Frame.GREETING, {**usual, **greeting})
            own.send_json(channel.Frame.LINE, {"method": "recovery_code"})
            own.send(channel.Frame.END)
            while True:
                received.append(own.receive(30))
        assert [frame for frame, _ in received if frame is channel.Frame.LINE] == []
        assert code not in str(received)
    assert is_alive(address.pid)


@pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="needs root, to be another user")
def test_another_user_can_neither_connect_nor_pose_as_the_resident(vault, tmp_path):
    import subprocess
    import sys

    vault.store(FACT)
    run("hook", "session-start")
    [address] = residents(tmp_path)
    assert address.file.stat().st_mode & 0o077 == 0

    def as_nobody(statements):
        start = f"import os, socket; os.setuid(65534); s = socket.socket(socket.AF_UNIX); path = {address.socket!r}; "
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", start + statements], text=True, **pipes)

    assert "PermissionError" in as_nobody("s.connect(path)").communicate()[1]
    kill(address.pid)
    address.remove_socket()  # as a restart of the machine does
    impostor = as_nobody(
        "os.mkdir(os.path.dirname(path), 0o700); s.bind(path); s.listen(); s.setblocking(False); print(flush=True); "
        "input(); os.unlink(path); os.rmdir(os.path.dirname(path)); s.accept()"
    )
    impostor.stdout.readline()
    assert "5433" in run("hook", "session-start").stdout
    assert "BlockingIOError" in impostor.communicate("\n")[1]  # nobody has called it
    assert vault.status()["resident"]["pid"] != address.pid
