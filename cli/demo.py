"""The demo: a real server on a throw-away vault and key."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

import typer

from vault.base.replies import Reply
from vault.internal import InternalVault

from . import client, render
from .session import session

_QUESTION = "when do we ship new versions?"
_MEMORIES = [
    {"content": "Releases go out on Thursdays, after the staging soak", "kind": "rule"},
    {"content": "Dana prefers tabs over spaces", "kind": "preference"},
    {"content": "The billing service talks to Postgres on port 5433"},
    {"content": "Dana prefers tabs over spaces", "kind": "preference"},
]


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
        _, masked, found, briefing = client.converse(command, env, [*recalls, ("get_briefing", {})])
        stored = (home / "vault.db").read_bytes()
    words = {word for arguments in stores for word in arguments["content"].split() if len(word) > 5}
    return {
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
    yield render.bold("1. An agent stores five things over MCP. Secrets are masked first.")
    yield f"   {render.dim('sent')}   {reply['sent']}"
    yield f"   {render.dim('kept')}   {typer.style(reply['masked'], fg='green')}\n"
    yield render.bold("2. Another process finds them by meaning.")
    yield f"   {render.dim('asked')}  {reply['query']}"
    yield f"   {render.dim('found')}  {typer.style(reply['found'] or 'nothing, without the model', fg='green')}\n"
    yield render.bold("3. A new conversation starts with a briefing.")
    yield from (f"   {line}" for line in reply["briefing"].splitlines() if line)
    yield "\n" + render.bold("4. On disk there is only ciphertext.")
    yield from (f"   {render.dim(reply['file']['start'][start : start + 71])}" for start in (0, 72))
    yield "   {words_found} of the stored words occur in the {size:,} bytes of vault.db.\n".format(**reply["file"])
    yield "The demo's vault and key are gone. To connect your own client: memseal install"
