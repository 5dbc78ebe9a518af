"""Writes a small sample vault for the current format, with the published test key. Run it once for each sample.

    python tests/formats/make.py               N/: a vault whose key is in a file, and its backup
    python tests/formats/make.py passphrase    N-passphrase/: the same vault, with its key under PASSPHRASE

A sample that exists is never overwritten.
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from vault import Vault
from vault.custody.master_key import MasterKey
from vault.store import database

# NFKC changes both the combining accent and the full-width letters, so the sample pins that step too.
PASSPHRASE = "correct horse cafe\u0301 ｓｔａｐｌｅ"

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("custody", nargs="?", choices=["file", "passphrase"], default="file")
custody = parser.parse_args().custody
suffix = "" if custody == "file" else f"-{custody}"
target = Path(__file__).parent.resolve() / f"{len(database.MIGRATIONS)}{suffix}"
target.mkdir()
with tempfile.TemporaryDirectory() as folder, mock.patch("platform.node", lambda: "laptop"):
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    os.environ.update(HOME=folder, USERPROFILE=folder, MEMSEAL_PASSPHRASE_FILE="passphrase")
    os.chdir(folder)
    Path("passphrase").write_text(PASSPHRASE, encoding="utf-8")
    with Vault.open("vault", project="draft", clock=lambda: 1_798_000_000) as vault:
        vault._context.store.create(custody, MasterKey(bytes(range(32))), "00112233445566778899aabbccddeeff")
        old = vault.store("The database is on port 5432", tags=["db"], evidence="compose.yaml").id
        new = vault.store("The database is on port 5433", supersedes=old).id
        vault.store("The database is on port 5433")
        vault.rate(new, "helpful")
        tea = vault.store("Zoé prefers 绿茶", kind="preference").id
        vault.forget(tea, "a mistake")
        vault.undo(tea)
        vault.erase(vault.store("An erased memory").id)
        vault.add_relation("billing", "uses", "database", memories=[new])
        vault.add_entity("billing", "service", memories=[new])
        vault.handoff("Halfway through", next_steps=["Finish"])
        vault.set_policy("mask", "email")
        vault.add_workflow({"name": "release", "initial": "a", "states": {"a": {"next": ["b"]}, "b": {}}})
        vault.advance_workflow("release", "b", note="Done", values={"version": 1})
        vault.rename_project("draft", "shop")
        if custody == "file":  # a sync leaves the path of the temporary folder in a local row
            vault.sync("replica")
            vault.stop_sync()
        vault.create_token("build-box")
        if custody == "file":  # a backup is the same under any custody
            vault.backup(target / "backup")
    shutil.copy("vault/vault.db", target)
    manifest = json.loads(Path("vault/vault.json").read_text()) | {"home": "vault"}
    (target / "vault.json").write_text(json.dumps(manifest, indent=1))
    os.chdir(target)
