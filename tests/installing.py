"""For the tests of `install`: the command in this process, and the hosts' files in the test's home folder."""

import io
import json
import os
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest

from vault.internal import InternalVault
from vault_cli import app, client
from vault_cli.hosts import entry, json_text, table
from vault_cli.hosts.plan import Plan
from vault_cli.options import Options
from vault_cli.session import Session, session

PROGRAM = client.own_command()
LAUNCH = entry.Launch(["/opt/memseal"], ["--home", "/v"], {"MEMSEAL_CUSTODY": "file"})
CLAUDES_SETTINGS = ".claude/settings.json"


@pytest.fixture
def handshakes(monkeypatch):
    started = []
    monkeypatch.setattr(client, "handshake", lambda command, env: started.append((command, env)) or "It answers.")
    return started


@pytest.fixture
def model_left_unloaded(monkeypatch):
    monkeypatch.setattr(InternalVault, "fetch_model", lambda _: [])


@pytest.fixture
def say(handshakes, capsys, monkeypatch):
    """Runs a command in this process, with no real handshake. `typed` gives it a terminal."""

    def run(*arguments, typed=None):
        monkeypatch.setattr(Session, "can_ask", typed is not None)
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed or ""))
        with mock.patch.dict(os.environ):
            app.run(Options.split([*map(str, arguments)]))
        vars(session).pop("vault", None)
        return capsys.readouterr()

    return run


@pytest.fixture
def ask(say):
    def run(*arguments):
        reply = json.loads(say("--json", *arguments).out)
        return reply["data"] if reply["ok"] else reply["error"]

    return run


def write(path, content):
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(content).encode() if isinstance(content, dict) else os.fsencode(content))
    return path


def read(path):
    text = (Path.home() / path).read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if str(path).endswith(".toml") else json_text.parse(text)


def apply(name, launch, platform="linux", *, hooks=False):
    """Without `launch`, all that is ours is removed."""
    plan = Plan(table.HOSTS[name], platform)
    if not launch:
        plan.remove_all()
    else:
        (plan.add_hooks if hooks else plan.add_entries)(launch)
    for file in plan.differences:
        if file.changed:
            file.save()


def snapshot(but=None):
    paths = [path for path in Path.home().rglob("*") if but not in path.parents]
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}
