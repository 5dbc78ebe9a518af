"""One resident for a vault's servers and hooks: whom it serves, and when it leaves."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from support import (
    MEMSEAL,
    ROOT,
    Server,
    ToolError,
    data,
    is_alive,
    is_left_behind,
    posix_only,
    residents,
    run,
    wait_for,
)

from vault import Vault
from vault.base.settings import Settings
from vault.contact import addresses, starting
from vault.resident import stay

PORT, ASKS_PORT = "The staging Postgres listens on port 5433", "Which port is the staging database on?"


def prompt_hook(*arguments, **options):
    done = run("hook", "user-prompt", *arguments, stdin=json.dumps({"prompt": ASKS_PORT}), **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_twenty_clients_that_start_at_once_get_one_resident_and_keep_their_own_settings(tmp_path, home, open_vault):
    def start(number):
        folder = tmp_path / f"app{number}"
        (folder / ".git").mkdir(parents=True)
        project = ["--project", f"named{number}"] if number % 2 else []
        flags = [["--allow-erase"], ["--tools", "graph"], [], []][number % 4]
        return stack.enter_context(Server(*project, *flags, name=f"host{number}", cwd=folder))

    with ExitStack() as stack, ThreadPoolExecutor(20) as pool:
        servers = list(pool.map(start, range(20)))
        ids = list(pool.map(lambda n: servers[n].call("store_memory", content=f"Fact {n}")["id"], range(20)))
        vault = open_vault()
        wait_for(lambda: vault.status()["resident"]["clients"] == 20)
        running = psutil.process_iter(["cmdline"])
        ours = [each for each in running if {"vault.resident", str(home)} <= set(each.info["cmdline"] or [])]
        ours = [each for each in ours if each.pid not in map(psutil.Process.ppid, ours)]  # Windows' venv starts two
        assert [each.pid for each in ours] == [vault.status()["resident"]["pid"]]
        assert ours[0].ppid() not in [server.process.pid for server in servers]  # or a host's tree kill would take it
        for number, server in enumerate(servers):
            listing = json.dumps(server.tools())
            assert ('"erase"' in listing, "query_graph" in listing) == (number % 4 == 0, number % 4 == 1)
            assert [memory["text"] for memory in server.call("list_memories")["memories"]] == [f"Fact {number}"]
            assert server.call("explain_memory", id=ids[number])["chain"][0]["source"] == f"host{number}"
    projects = {memory.text: memory.project for memory in vault.list_memories(all_projects=True).memories}
    assert (projects["Fact 2"], projects["Fact 3"]) == ((tmp_path / "app2").as_posix(), "named3")


def test_a_server_and_a_hook_import_only_the_standard_library_and_share_the_resident(vault):
    vault.store(PORT)
    traced = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    assert "5433" in prompt_hook()
    pid = vault.status()["resident"]["pid"]
    with Server(env=traced) as server:
        assert server.call("recall_memory", query=ASKS_PORT)["memories"][0]["text"] == PORT
        assert vault.status()["resident"] == {"pid": pid, "clients": 1}
    hook = run("hook", "user-prompt", stdin=json.dumps({"prompt": ASKS_PORT}), env=traced)
    assert "5433" in hook.stdout
    for trace in (server.stderr, hook.stderr):
        since_start = trace.partition("| site\n")[2]
        imported = {line.rpartition("|")[2].strip() for line in since_start.splitlines()}
        assert "vault.contact.calling" in imported
        assert "vault.api" not in imported
        # The `copy` module looks for Jython's `org`.
        assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names <= {"vault", "vault_cli", "org"}


def test_with_the_resident_off_every_process_works_alone(vault, tmp_path, monkeypatch):
    vault.store(PORT)
    monkeypatch.setenv("MEMSEAL_RESIDENT", "off")
    with Server() as server:
        assert server.call("list_memories")["total"] == 1
        assert "5433" in prompt_hook()
        assert data("status")["resident"] is None
    assert residents(tmp_path) == []


def test_status_and_doctor_show_it_and_an_agent_is_not_told(vault):
    vault.store(PORT)
    assert vault.status()["resident"] is None
    with Server("--tools", "curation") as server:
        assert "resident" not in server.call("memory_status")
        resident = data("status")["resident"]
        assert resident["clients"] == 1
        assert "vault.resident" in psutil.Process(resident["pid"]).cmdline()
        [line] = [check for check in data("doctor")["checks"] if check["name"] == "resident"]
        assert (line["status"], str(resident["pid"]) in line["detail"]) == ("ok", True)


def test_a_client_with_other_key_settings_is_not_served_with_the_first_ones_key(vault, user_home):
    vault.store(PORT)
    [key] = user_home.rglob("*.key")
    moved = key.rename(user_home / "moved")
    assert "5433" in prompt_hook("--env", f"MEMSEAL_KEY_FILE={moved}")
    assert prompt_hook() == ""
    assert vault.lock()["ended"] == 2


def test_hosts_that_spell_the_same_surroundings_differently_share_it(vault, tmp_path):
    vault.store(PORT)
    cache = os.environ.get("HF_HUB_CACHE") or Path(os.environ["HF_HOME"], "hub")
    with suppress(ValueError):  # on Windows it may be on another drive
        cache = os.path.relpath(cache)
    assert prompt_hook(env={"OPENAI_API_KEY": "unused", "TMPDIR": str(tmp_path)})
    assert prompt_hook("--project", "other", env={"HF_HOME": None, "HF_HUB_CACHE": str(cache)})
    assert len(residents(tmp_path)) == 1


@posix_only
def test_it_holds_neither_a_hosts_pipes_nor_its_folder(vault):
    vault.store(PORT)
    ours, inherited = os.pipe()
    done = subprocess.run([*MEMSEAL, "serve"], input="", capture_output=True, pass_fds=[inherited], timeout=30)
    os.close(inherited)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert os.read(ours, 1) == b""
    os.close(ours)
    resident = psutil.Process(vault.status()["resident"]["pid"])
    assert resident.cwd() == "/"
    assert os.getsid(resident.pid) != os.getsid(0)


@posix_only
def test_clients_that_have_gone_leave_no_descriptor_open(vault):
    vault.store(PORT)
    with Server() as staying:
        staying.call("list_memories")
        resident = psutil.Process(vault.status()["resident"]["pid"])
        before = resident.num_fds()
        for _ in range(5):
            with Server() as passing:
                passing.call("list_memories")
        wait_for(lambda: resident.num_fds() <= before, 10)


def test_a_model_in_a_relative_folder_does_not_keep_clients_from_their_resident(vault):
    Path("model").mkdir()
    with Server(env={**os.environ, "MEMSEAL_MODEL": "model"}):
        assert vault.status()["resident"]["clients"] == 1


def test_a_key_file_in_a_relative_folder_does_not_either(open_vault, monkeypatch):
    monkeypatch.setenv("MEMSEAL_KEY_FILE", "keys")
    vault = open_vault()
    vault.store(PORT)
    with Server() as server:
        assert server.call("list_memories")["total"] == 1
        assert vault.status()["resident"]["clients"] == 1


def start_resident(home, *statements):
    program = "; ".join(["from vault.resident import __main__, stay", *statements, "__main__.main()"])
    command = [sys.executable, "-c", program, home, addresses.file_for_settings(Settings.from_environment()).name]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    with process.stdout:
        assert process.stdout.readline() == starting.LISTENING
    return process


def test_it_stays_for_its_clients_then_lingers_and_leaves_nothing_behind(vault, home, tmp_path):
    assert stay.LINGER_SECONDS + stay._LOOK_SECONDS + stay._SECONDS_TO_CLOSE < 60
    vault.store(PORT)
    resident = start_resident(home, "stay.LINGER_SECONDS = 2", "stay._LOOK_SECONDS = 0.1")
    [address] = residents(tmp_path)
    with Server() as server:
        with pytest.raises(subprocess.TimeoutExpired):
            resident.wait(2.2)
        server.call("list_memories")
    assert vault.status()["resident"]["pid"] == address.pid
    wait_for(lambda: vault.status()["resident"] is None)  # so being asked does not keep it
    assert resident.wait(30) == 0
    assert residents(tmp_path) == []
    assert not is_left_behind(address)


@posix_only
def test_it_leaves_when_its_folder_is_deleted_though_a_client_is_there(home, tmp_path):
    with Server() as server:
        server.call("store_memory", content=PORT)
        [address] = residents(tmp_path)
        shutil.rmtree(home)
        wait_for(lambda: not is_alive(address.pid), 20)
        assert server.call("list_memories")["total"] == 0


@posix_only
def test_a_vault_that_is_moved_from_under_it_is_not_made_anew(vault, home):
    vault.store(PORT)
    vault.close()
    with Server() as server:
        server.call("list_memories")
        home.rename(home.with_name("elsewhere"))
        with pytest.raises(ToolError, match="moved away"):
            server.call("store_memory", content="Another")
    assert not home.exists()


def test_after_a_rotation_or_a_repair_clients_carry_on_and_no_process_has_the_old_key(vault):
    vault.store(PORT)
    with Server() as server:
        assert server.call("list_memories")["total"] == 1
        before = vault.status()["resident"]["pid"]
        vault.rotate_key()
        wait_for(lambda: not is_alive(before), 20)
        server.call("store_memory", content="After the rotation")
        vault.repair()
        server.call("store_memory", content="After the repair")
    with Vault.open() as fresh:
        assert fresh.list_memories().total == 3


def test_after_an_upgrade_neither_old_nor_new_clients_are_served_by_the_old_code(vault, tmp_path):
    vault.store(PORT)
    for source, name in (("vault", "vault"), ("cli", "vault_cli")):
        shutil.copytree(ROOT / source, tmp_path / "site" / name)
    installed = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}

    def change(path, old, new):
        file = tmp_path / "site" / "vault" / path
        file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def describes_briefing(server):
        return next(tool["description"] for tool in server.tools() if tool["name"] == "get_briefing")

    with Server(env=installed) as old_client:
        first = vault.status()["resident"]["pid"]
        change("server/memory_tools.py", "The last handoff and", "Pulled:")
        with Server(env=installed) as new_client:
            assert describes_briefing(new_client).startswith("Pulled:")
        assert describes_briefing(old_client).startswith("Pulled:")
        wait_for(lambda: not is_alive(first), 20)
        # As an installer does, with no new client to notice, and with frames that the old client does not know.
        change("server/memory_tools.py", "Pulled:", "Installed:")
        change("contact/channel.py", "REVISION = 1", "REVISION = 1001")
        change("__init__.py", '__version__ = "', '__version__ = "9')
        assert describes_briefing(old_client).startswith("Installed:")
        assert old_client.call("list_memories")["total"] == 1


def test_a_hook_has_the_resident_capture_once_and_distil(vault):
    vault.set_policy("capture", True)
    assert run("hook", "user-prompt", stdin='{"prompt": "I prefer tabs over spaces"}').stdout == ""
    assert vault.status()["pending_observations"] == 1
    run("hook", "pre-compact")
    wait_for(lambda: vault.status()["candidates"] == 1)
    assert psutil.Process(vault.status()["resident"]["pid"]).children() == []
