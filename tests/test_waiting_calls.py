"""Calls that wait for a lock hold up no others."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Server

from vault import errors
from vault.base import files
from vault.workflows import one_at_a_time

APPLICATION = """
from vault.workflow import Workflow
from vault.workflows import one_at_a_time
one_at_a_time.STOPPED_SECONDS = 20
flow = Workflow("flow", initial="a", states={"a": []})

@flow.tool()
def work(step):
    return "done"

flow.serve()
"""


def test_reads_are_answered_while_more_calls_wait_than_there_are_threads(home):
    with Server(command=[sys.executable, "-c", APPLICATION]) as server:
        server.call("work")
        with files.locked(home / "workflow.lock", 5, "testing"):
            for number in range(60):
                server.send({"id": f"waits {number}", "method": "tools/call", "params": {"name": "work"}})
            assert server.call("inspect_workflow")["state"] == "a"
            assert "flow" in server.read("memseal://state/current")
        replies = [json.loads(server.process.stdout.readline()) for _ in range(60)]
    assert [reply["result"]["structuredContent"]["result"] for reply in replies] == ["done"] * 60


def test_an_application_that_starts_again_reads_without_the_write_lock(vault, home):
    definition = {"name": "flow", "initial": "a", "states": {"a": {}}}
    vault.add_workflow(definition)
    with ThreadPoolExecutor(1) as pool, files.locked(home / "write.lock", 5, "testing"):
        assert pool.submit(vault.add_workflow, definition).result(20)["state"] == "a"


def test_a_slow_tool_is_waited_for_and_a_stopped_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(one_at_a_time, "STOPPED_SECONDS", 0.8)
    monkeypatch.setattr("vault.base.files._BEAT_SECONDS", 0.05)
    had_turn = threading.Event()

    def take_turn():
        with one_at_a_time.taken(tmp_path):
            had_turn.set()

    with ThreadPoolExecutor(1) as pool:
        with files.locked(tmp_path / "workflow.lock", 5, "testing"), pytest.raises(errors.BusyError, match="stopped"):
            pool.submit(take_turn).result(20)
        with one_at_a_time.taken(tmp_path):
            waiting = pool.submit(take_turn)
            assert not had_turn.wait(2)
        waiting.result(20)
