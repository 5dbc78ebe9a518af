"""Writers are killed at random, 1,000 times by default. Every acknowledged write must be there. Needs POSIX.

Four use the library, and a fifth stores through a server, whose resident is killed as well. In half of the four, traces
are cleared in steps, as in a large vault.
"""

import io
import json
import os
import random
import signal
import sys
import time
import uuid
from contextlib import suppress

import common
import support

from vault import Vault
from vault.search import vectors  # noqa: F401 - imported once here, and not after each fork
from vault.store import rewriting, traces

KILLS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
WRITERS, KILLS_OF_THE_RESIDENT, MANY = 4, 0.03, 5


def note(what, *texts):
    os.write(log, "".join(f"{what} {text}\n" for text in texts).encode())


def import_turns(vault, texts):
    """Returns the id of their conversation."""
    said = [{"role": role, "content": text} for text in texts for role in ("user", "assistant")]
    file = common.write_lines(scratch / f"{os.getpid()}.jsonl", [{"id": texts[0], "messages": said}])
    vault.import_conversations([file])
    [found] = vault.search_conversations(texts[0], 1).turns
    assert found.user == texts[0]
    return found.conversation


def erase_one(vault, texts):
    vault.erase(vault.store(texts[0]).id)
    note("gone", texts[0])


def keep_turns(vault, texts):
    import_turns(vault, texts)
    note("kept", *texts)


def erase_turns(vault, texts):
    vault.erase_conversations([import_turns(vault, texts)])
    note("gone", *texts)


def move_many(vault, texts):
    ids = [vault.store(text).id for text in texts]
    note("kept", *texts)
    vault.move(ids, to_project="elsewhere")
    note("moved", *texts)


def erase_many(vault, texts):
    vault.erase_many([vault.store(text).id for text in texts])
    note("gone", *texts)


def take_care(vault, _):
    report = random.choice([vault.rotate_key, vault.repair, lambda: vault.backup(scratch / "backup")])()
    assert not report.get("lost"), report["warnings"]


def write_for_ever():
    """Mostly stores, and now and then something longer, so that kills land in those too."""
    random.seed()
    if random.random() < 0.5:
        traces.MOST_BYTES_AT_ONCE, traces.STEP_SECONDS, rewriting._ROWS_AT_ONCE = 0, 0.03, 50
    vault, longer = Vault.open(), [erase_one, keep_turns, erase_turns, move_many, erase_many, take_care]
    while True:
        vault.store(text := f"fact {uuid.uuid4()}")
        note("kept", text)
        if random.random() < 0.06:
            random.choice(longer)(vault, [f"other {uuid.uuid4()}" for _ in range(MANY)])


def serve_for_ever():
    with support.Server() as server:
        while True:
            with suppress(support.ToolError):  # a write that was under way at a kill is not acknowledged
                server.call("store_memory", content=(text := f"served {uuid.uuid4()}"))
                note("kept", text)
            time.sleep(0.1)


def spawn(work):
    if (child := os.fork()) == 0:
        try:
            work()
        except Exception as error:  # noqa: BLE001 - any failure is the result
            note("failed", repr(error))
        os._exit(1)
    return child


def kill(child):
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def kill_the_resident():
    """Returns whether there was one."""
    running = [each.pid for each in support.residents(scratch) if support.is_alive(each.pid)]
    support.end_residents(scratch)
    return bool(running)


scratch = common.isolate()
os.environ.update(HF_HUB_CACHE=str(scratch / "no-model"), HF_HUB_OFFLINE="1")  # so that the time goes to writing
log = os.open(scratch / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
writers, client, pick = [spawn(write_for_ever) for _ in range(WRITERS)], spawn(serve_for_ever), random.Random(1)
residents_killed = 0
try:
    for _ in range(KILLS):
        time.sleep(pick.uniform(0, 0.6))
        if pick.random() < KILLS_OF_THE_RESIDENT and kill_the_resident():
            residents_killed += 1
        else:
            kill(writers.pop(pick.randrange(WRITERS)))
            writers.append(spawn(write_for_ever))
finally:
    for writer in [*writers, client]:
        kill(writer)
    Vault.open().lock()
said = {"kept": set(), "gone": set(), "moved": set(), "failed": set()}
for line in (scratch / "log").read_text().splitlines():
    said[line.partition(" ")[0]].add(line.partition(" ")[2])
os.chdir(scratch)
with Vault.open() as vault:
    vault.verify()
    vault.export(exported := io.StringIO())
    in_any_page = support.decrypted(vault)
everything = json.loads(exported.getvalue())
active = [memory for memory in everything["memories"] if memory["state"] == "active"]
turns = [record["content"] for record in everything["records"] if record["type"] == "turn"]
present = {memory["text"] for memory in active} | {turn["user"] for turn in turns}
lost = (said["kept"] - present) | (said["moved"] - {each["text"] for each in active if each["project"] == "elsewhere"})
back = {text for text in said["gone"] if text[-12:].encode() in in_any_page}
kinds = {kind: sum(text.startswith(kind) for text in said["kept"]) for kind in ("fact", "served", "other")}
print(f"{KILLS} kills, {residents_killed} of them of the resident. Acknowledged: {kinds},", end=" ")
print(f"{len(said['moved'])} moved, {len(said['gone'])} erased.", end=" ")
print(f"{len(lost)} lost, {len(back)} back in any page, {len(said['failed'])} errors", *said["failed"])
sys.exit(bool(lost or back or said["failed"]))
