"""A throw-away vault for `demo --ui`, filled with what is made up in `demo_vault.toml`."""

import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vault.base.settings import Settings
from vault.internal import InternalVault
from vault.types import Check

from . import demo_transcripts

_DAY = 86_400
_SITE = "example.com"

Entry = dict[str, Any]


@contextmanager
def filled(own: Settings) -> Iterator[Settings]:
    """Its settings name nothing of the owner's: no vault, key, transcript or endpoint."""
    with tempfile.TemporaryDirectory(prefix="memseal-demo-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        settings = own._replace(
            home=folder / "vault",
            home_as_named=None,
            config=folder / "config",
            custody="file",
            key_file=None,
            passphrase_file=None,
            model=None,
            endpoint_url=None,
            endpoint_key=None,
            project=None,
            directory=_repository(folder, "shop"),
            host_folders={host: folder / host for host in own.host_folders},
        )
        _fill(settings, folder, tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")))
        yield settings


def check_hosts() -> list[Check]:
    return [{"name": "Hosts", "status": "ok", "detail": "None is connected to the demo."}]


def _fill(settings: Settings, folder: Path, made_up: Entry) -> None:
    now = then = time.time()
    with InternalVault(settings._replace(clock=lambda: then), "cli") as vault:
        vault.fetch_model()
        for number, conversation in enumerate(made_up["conversations"]):
            _write_transcript(folder, f"demo-{number}", conversation, now - conversation["days_ago"] * _DAY)
        vault.import_conversations()
        ids: dict[str, str] = {}
        for memory in sorted(made_up["memories"], key=lambda memory: -memory["days_ago"]):
            then = now - memory["days_ago"] * _DAY + 600  # during any conversation of that day
            ids[memory["text"]] = _store(vault, memory, supersedes=ids.get(memory.get("replaces", "")))
        then = now - 40 * _DAY
        notes = folder / "onboarding.md"
        notes.write_text(made_up["notes"], encoding="utf-8")
        vault.import_file(notes)
        then = now
        vault.distill(conversations=True)
        vault.add_workflow(made_up["workflow"])
        vault.advance_workflow(None, "staging", note="The soak began this morning.")
        vault.fill_vectors(download=False)


def _store(vault: InternalVault, memory: Entry, supersedes: str | None) -> str:
    project = f"{_SITE}/acme/{memory['project']}" if "project" in memory else None
    id = (
        vault.as_agent(memory["by"], project=project)
        .store(
            memory["text"],
            kind=memory.get("kind"),
            tags=memory.get("tags", []),
            scope="project" if project else "global",
            supersedes=supersedes,
            evidence=memory.get("evidence"),
            sensitivity=memory.get("sensitivity"),
        )
        .id
    )
    if memory.get("pinned"):
        vault.pin(id)
    for relation in memory.get("relations", []):
        vault.add_relation(*relation, memories=[id])
    return id


def _repository(folder: Path, name: str) -> Path:
    (git := folder / name / ".git").mkdir(parents=True, exist_ok=True)
    (git / "config").write_text(f'[remote "origin"]\n\turl = https://{_SITE}/acme/{name}\n', encoding="utf-8")
    return git.parent


def _write_transcript(folder: Path, id: str, conversation: Entry, start: float) -> None:
    """Where its host keeps them."""
    host, repository = conversation["host"], _repository(folder, conversation["project"])
    path = folder / (
        f"codex/sessions/rollout-{id}.jsonl" if host == "codex" else f"claude-code/projects/demo/{id}.jsonl"
    )
    demo_transcripts.write(path, host, id, repository, conversation["messages"], start)
