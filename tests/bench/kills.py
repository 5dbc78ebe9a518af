"""Four writers are killed at random, 1,000 times by default. Every acknowledged write must be there. Needs POSIX."""

import io
import json
import os
import random
import signal
import sys
import time
import uuid

import common

from vault import Vault
from vault.search import vectors  # noqa: F401 - imported once here, and not after each fork

KILLS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000


def write_for_ever(log):
    """Mostly stores; now and then an erase, a rotation, a repair or a backup, so that kills land in those too."""
    vault, pick = Vault.open(), random.Random()
    while True:
        text = f"fact {uuid.uuid4()}"
        vault.store(text)
        os.write(log, f"kept {text}\n".encode())
        if (roll := pick.random()) < 0.01:
            vault.erase(vault.store(f"private {text}").id)
            os.write(log, f"gone private {text}\n".encode())
        elif roll < 0.025:
            report = pick.choice([vault.rotate_key, vault.repair, lambda: vault.backup(scratch / "backup")])()
            assert not report.get("lost"), report["warnings"]


def spawn(log):
    if (child := os.fork()) == 0:
        try:
            write_for_ever(log)
        except Exception as error:  # noqa: BLE001 - any failure is the result
            os.write(log, f"failed {error!r}\n".encode())
        os._exit(1)
    return child


def kill(child):
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


scratch = common.isolate()
os.environ["HF_HUB_CACHE"] = str(scratch / "no-model")  # so that the time goes to writing
log = os.open(scratch / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
writers, pick = [spawn(log) for _ in range(4)], random.Random(1)
try:
    for _ in range(KILLS):
        time.sleep(pick.uniform(0, 0.25))
        kill(writers.pop(pick.randrange(4)))
        writers.append(spawn(log))
finally:
    for writer in writers:
        kill(writer)
said = {"kept": set(), "gone": set(), "failed": set()}
for line in (scratch / "log").read_text().splitlines():
    said[line.partition(" ")[0]].add(line.partition(" ")[2])
with Vault.open() as vault:
    vault.verify()
    vault.export(exported := io.StringIO())
present = {memory["text"] for memory in json.loads(exported.getvalue())["memories"]}
lost, back = said["kept"] - present, said["gone"] & present
print(f"{KILLS} kills, {len(said['kept'])} acknowledged writes, {len(said['gone'])} erases:", end=" ")
print(f"{len(lost)} lost, {len(back)} back, {len(said['failed'])} errors", *said["failed"])
sys.exit(bool(lost or back or said["failed"]))
