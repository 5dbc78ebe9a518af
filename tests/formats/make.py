"""Writes a small vault and its backup for the current format, with the published test key. Run it once for each."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from vault import Vault
from vault.custody.master_key import MasterKey
from vault.store import database

target = Path(__file__).parent.resolve() / str(len(database.MIGRATIONS))
target.mkdir()
with tempfile.TemporaryDirectory() as folder, mock.patch("platform.node", lambda: "laptop"):
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ.update(HOME=folder, USERPROFILE=folder)
    os.chdir(folder)
    with Vault.open("vault", project="draft", clock=lambda: 1_798_000_000) as vault:
        vault._context.store.create("file", MasterKey(bytes(range(32))), "00112233445566778899aabbccddeeff")
        old = vault.store("The database is on port 5432", tags=["db"], evidence="compose.yaml").id
        new = vault.store("The database is on port 5433", supersedes=old).id
        vault.store("The database is on port 5433"), vault.rate(new, "helpful")
        tea = vault.store("Zoé prefers 绿茶", kind="preference").id
        vault.forget(tea, "a mistake"), vault.undo(tea)
        vault.erase(vault.store("An erased memory").id)
        (
            vault.add_relation("billing", "uses", "database", memories=[new]),
            vault.add_entity("billing", "service", memories=[new]),
        )
        vault.handoff("Halfway through", next_steps=["Finish"]), vault.set_policy("mask", "email")
        vault.add_workflow({"name": "release", "initial": "a", "states": {"a": {"next": ["b"]}, "b": {}}})
        vault.advance_workflow("release", "b", note="Done", values={"version": 1})
        vault.rename_project("draft", "shop"), vault.sync("replica"), vault.stop_sync()
        vault.create_token("build-box")
        vault.backup(target / "backup")
    shutil.copy("vault/vault.db", target)
    manifest = json.loads(Path("vault/vault.json").read_text()) | {"home": "vault"}
    (target / "vault.json").write_text(json.dumps(manifest, indent=1))
    os.chdir(target)
