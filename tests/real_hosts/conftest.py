import os
import socket
import subprocess

import pytest
import running
from scripted_model import ScriptedModel
from support import missing


@pytest.fixture(scope="session", autouse=True)
def hosts_cannot_call_home():
    if "REAL_HOSTS" not in os.environ:
        missing("the folder of hosts that .ci/hosts makes")
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these through .ci/hosts"


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def turn(model, user_home, tmp_path):
    """Gives a host one prompt, in the test's working folder. Returns the requests that reached the model."""
    project = tmp_path / "work"
    subprocess.run(["git", "init", "-q", project], check=True)
    running.point_at(model.url, user_home, project)

    def take(host, prompt, *options, calls=(), env=None):
        model.requests, model.calls = [], list(calls)
        running.take_turn(host, prompt, options, project, running.environment(model.url, user_home) | (env or {}))
        return model.requests

    return take
