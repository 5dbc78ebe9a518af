"""The demo: a real server on a throw-away vault and key."""

import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path

import typer

from vault.base.replies import Reply
from vault.internal import InternalVault

from . import client, demo_transcripts, render
from .session import session

_QUESTION = "when do we ship new versions?"
_MEMORIES = [
    {"content": "Releases go out on Thursdays, after the staging soak", "kind": "rule"},
    {"content": "Dana prefers tabs over spaces", "kind": "preference"},
    {"content": "The billing service talks to Postgres on port 5433"},
    {"content": "Dana prefers tabs over spaces", "kind": "preference"},
]
_ABOUT_THE_PAST = "how did we fix the failing checkout test in March?"
_PAST_MESSAGES = [
    "The checkout test fails every night",
    "It compared local time with UTC. I froze the clock in conftest.py.",
    "Add an index on orders.customer_id",
    "Done, with CREATE INDEX CONCURRENTLY.",
]


def _import_a_transcript(user_home: Path, vault: Path, env: dict[str, str]) -> None:
    """One as Claude Code writes it, from the last March."""
    from mcp.client.stdio import get_default_environment

    today = date.today()
    start = datetime(today.year - (today.month < 4), 3, 12, 12, tzinfo=UTC).timestamp()
    transcript = user_home / "transcript.jsonl"
    demo_transcripts.write(transcript, "claude-code", "demo", user_home, _PAST_MESSAGES, start)
    command = [*client.own_command(), "conversations", "import", str(transcript), "--home", str(vault)]
    subprocess.run(command, env=get_default_environment() | env, capture_output=True, check=True)


def run() -> Reply:
    with tempfile.TemporaryDirectory(prefix="memseal-demo-") as folder:
        home = Path(folder).resolve() / "vault"
        with InternalVault(session.settings._replace(home=home, home_as_named=None), "cli") as empty:
            warnings = empty.fetch_model()
        from huggingface_hub.constants import HF_HUB_CACHE

        env = {name: value for name, value in os.environ.items() if name.startswith("HF_")}
        env |= {"HOME": folder, "USERPROFILE": folder, "HF_HUB_CACHE": HF_HUB_CACHE, "MEMSEAL_CUSTODY": "file"}
        env["MEMSEAL_RESIDENT"] = "off"  # nothing of the demo may outlast it
        if warnings:  # the servers must not wait for a stalled download again
            env["HF_HUB_OFFLINE"] = "1"
        command = [*client.own_command(), "serve", "--home", str(home), "--project", "demo"]
        token = f"ghp_{secrets.token_hex(18)}"
        stores = [*_MEMORIES, {"content": f"CI pushes images with {token}"}]
        client.converse(command, env, [("store_memory", arguments) for arguments in stores])
        recalls = [("recall_memory", {"query": query, "topK": 1}) for query in ("CI images", _QUESTION)]
        _import_a_transcript(Path(folder), home, env)
        search = ("search_conversations", {"query": _ABOUT_THE_PAST, "topK": 1})
        _, past, masked, found, briefing = client.converse(command, env, [search, *recalls, ("get_briefing", {})])
        stored = (home / "vault.db").read_bytes()
    texts = [*(arguments["content"] for arguments in stores), *_PAST_MESSAGES]
    words = {word for text in texts for word in text.split() if len(word) > 5}
    return {
        "conversation": {"query": _ABOUT_THE_PAST, **past["turns"][0]},
        "sent": f"CI pushes images with {token[:8]}...",
        "masked": masked["memories"][0]["text"],
        "query": _QUESTION,
        "found": found["memories"][0]["text"] if found["memories"] else None,
        "briefing": briefing["text"],
        "file": {
            "start": stored[:48].hex(" "),
            "size": len(stored),
            "words_found": sum(w.encode() in stored for w in words),
        },
        "warnings": warnings,
    }


def lines(reply: Reply) -> Iterator[str]:
    past = reply["conversation"]
    where = f"({past['host']}, {past['created'][:10]})"
    yield render.bold("1. Past conversations are imported, and any agent can search them.")
    yield f"   {render.dim('asked')}  {past['query']}"
    yield f"   {render.dim('found')}  {past['user']} {render.dim(where)}"
    yield f"          {typer.style(past['assistant'], fg='green')}\n"
    yield render.bold("2. An agent stores five things over MCP. Secrets are masked first.")
    yield f"   {render.dim('sent')}   {reply['sent']}"
    yield f"   {render.dim('kept')}   {typer.style(reply['masked'], fg='green')}\n"
    yield render.bold("3. Another process finds them by meaning.")
    yield f"   {render.dim('asked')}  {reply['query']}"
    yield f"   {render.dim('found')}  {typer.style(reply['found'] or 'nothing, without the model', fg='green')}\n"
    yield render.bold("4. A new conversation starts with a briefing.")
    yield from (f"   {line}" for line in reply["briefing"].splitlines() if line)
    yield "\n" + render.bold("5. On disk there is only ciphertext.")
    yield from (f"   {render.dim(reply['file']['start'][start : start + 71])}" for start in (0, 72))
    yield "   {words_found} of the stored words occur in the {size:,} bytes of vault.db.\n".format(**reply["file"])
    yield "The demo's vault and key are gone. To connect your own client: memseal install"
