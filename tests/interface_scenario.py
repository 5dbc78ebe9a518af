"""A quick way to run the command, and a vault in which every optional field of a reply has a value."""

import functools
import importlib.metadata
import io
import json
import shutil
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import openai_server
import pytest

from vault import Vault
from vault.errors import RemoteError

QUESTION = "when do releases go out?"
FACT = "Releases go out on Thursdays"
CHANGED_FACT = "Releases moved from Thursdays to Tuesdays"
WORKFLOW = """\
name = "release"
initial = "draft"
values = { version = "1.0" }
states.draft = { description = "Write the notes", next = ["review", "done"] }
states.review = { description = "Read the notes", next = ["draft", "done"] }
states.done = { description = "It is out", next = ["draft"] }
"""


def run_command(*arguments, stdin=""):
    """What `memseal --json` prints. It runs in this process, since starting one takes a second."""
    # The command's modules keep the vault that they opened, and each run must start without it.
    for name in [name for name in sys.modules if name.partition(".")[0] == "vault_cli"]:
        del sys.modules[name]
    printed = io.StringIO()
    with (
        mock.patch.multiple(sys, argv=["memseal", "--json", *arguments], stdin=io.StringIO(stdin)),
        redirect_stdout(printed),
        redirect_stderr(io.StringIO()),
        suppress(SystemExit),
    ):
        _console_script().load()()
    return json.loads(printed.getvalue())


@functools.cache
def _console_script():
    return importlib.metadata.entry_points(group="console_scripts")["memseal"]


def data_of(*arguments, stdin=""):
    reply = run_command(*arguments, stdin=stdin)
    assert reply["ok"], f"`memseal {' '.join(arguments)}` no longer works: {reply}"
    return reply["data"]


def tool_groups():
    """Taken from the refusal of an unknown group, so that a new group is found too."""
    remedy = run_command("serve", "--tools", "no-such-group")["error"]["help"]
    return remedy.rpartition(": ")[2].split(", ")


def every_server_option():
    return ["--allow-erase", "--tools", ",".join(tool_groups())]


class Furnished(NamedTuple):
    memory: str  # the id of one that has every optional field, and every kind of event in its history
    handoff: str
    code: str


def furnish_vault():
    """Fills the default vault, and writes the files that commands read."""
    _write_input_files()
    with Vault.open() as vault, Vault.open("laptop") as laptop:
        vault.reembed()  # fetches the model if it is not cached, without which a store finds nothing similar
        observation = vault.observe(f"We decided this: {FACT}")["id"]
        candidate = vault.propose("We release on Mondays", [observation])["id"]
        first = vault.promote(candidate, reason="agreed")["id"]
        vault.rate(first, "helpful")
        vault.add_workflow("release.toml")
        vault.sync("replica")
        code = vault.recovery_code()["code"]
        laptop.link("replica", code)

        # Two devices that change the same things while apart leave a conflict and an overtaken move.
        vault.advance_workflow("release", "review", note="Written", values={"version": "1.1"})
        laptop.advance_workflow("release", "done")
        laptop.store("Releases go out on Fridays", supersedes=first)
        laptop.sync()
        long_enough_for_passages = f"{FACT}. " + "The staging soak comes before that. " * 20
        stored = vault.store(
            long_enough_for_passages, tags=["ops"], supersedes=first, evidence="wiki", sensitivity="public", ttl_days=30
        )
        vault.sync()

        vault.store(FACT)
        vault.store(FACT, tags=["ops"], evidence="the calendar", ttl_days=30)
        lunch = vault.store("Lunch is at noon").id
        vault.forget(lunch, "wrong")
        vault.undo(lunch)
        vault.undo(vault.store("Lunch is at one", supersedes=lunch).id)
        doubted = vault.store("Releases go out from CircleCI").id
        vault.store("Releases moved from CircleCI to GitHub Actions")
        vault.pin(doubted)
        vault.rate(doubted, "outdated")
        vault.add_entity("billing", "service", memories=[stored.id])
        vault.add_relation("billing", "depends on", "Postgres", memories=[stored.id])
        vault.propose("Releases go out every Thursday", [observation])
        handoff = vault.handoff("Half done", open_questions=["Which day?"], next_steps=["Ask Dana"])["id"]
        vault.fill_vectors()
    return Furnished(stored.id, handoff, code)


def _write_input_files():
    Path("notes").mkdir()
    files = {
        "release.toml": WORKFLOW,
        "policy.toml": "observation_days = 20\n",
        "notes/tabs.md": "---\nname: tabs\ntype: user\n---\nDana prefers tabs\n",
        "notes/empty.md": "---\nname: empty\ntype: user\n---\n",  # skipped, so that a reply lists a skip
    }
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")


@contextmanager
def under_a_passphrase():
    """Yields the folder of a second vault."""
    Path("passphrase").write_text("correct horse battery staple", encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMSEAL_PASSPHRASE_FILE", "passphrase")
        with Vault.open("guarded") as vault:
            vault.init("passphrase")
        yield "guarded"


@contextmanager
def failing_endpoint():
    """Leaves the default vault halfway between two models of an endpoint that has then begun to fail."""

    def embeddings(request):
        if request["model"] == "second" and FACT in request["input"]:
            return 401  # only once it is sent a memory, since a model that fails its trial is never moved to
        return {"data": [{"index": index, "embedding": [1, 0]} for index in range(len(request["input"]))]}

    with pytest.MonkeyPatch.context() as patch, openai_server.running(embeddings, patch) as endpoint:
        with Vault.open() as vault:
            vault.choose_distiller("distiller")
            vault.reembed("openai:first")
            with suppress(RemoteError):
                vault.reembed("openai:second")
        endpoint.answer = lambda request: 401
        yield


@contextmanager
def beside_other_work_trees():
    """In a repository whose main work tree has no handoff, while two linked ones have."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MEMSEAL_PROJECT", raising=False)
        for name in ("one", "two"):
            own = Path("main/.git/worktrees", name).resolve()
            own.mkdir(parents=True)
            (own / "commondir").write_text("../..")
            Path(name).mkdir()
            Path(name, ".git").write_text(f"gitdir: {own}", encoding="utf-8")
            patch.setenv("CLAUDE_PROJECT_DIR", name)
            data_of("handoff", "Half done")
        patch.setenv("CLAUDE_PROJECT_DIR", "main")
        yield


def lose_latest_records():
    """Puts an older database in the place of the default vault's, so that a repair cannot count what is lost."""
    database = Path.home() / ".memseal" / "vault.db"
    shutil.copyfile(database, "older.db")
    with Vault.open() as vault:
        vault.handoff("This will be lost")
    shutil.copyfile("older.db", database)
