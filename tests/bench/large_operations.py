"""Long operations on vaults of many turns, each as the command, while a server stores and recalls. Needs Linux."""

import os
import secrets
import shutil
import signal
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from unittest import mock

import common
import conversations
import large_vaults
import long_operations
import speed
import support

from vault import Vault

PAUSE_SECONDS = 0.25
PRIVATE = "The locker by the side door opens with the brass key"


@contextmanager
def beside_a_server(home, results, name):
    """Adds to the result of that name how long the slowest store and recall took. No call may fail or be lost."""
    done, stored, seconds = threading.Event(), [], {"store": [], "recall": []}

    def repeat(server, what, call):
        while not done.wait(PAUSE_SECONDS):
            seconds[what].append(float("nan"))  # which stays if the call fails
            seconds[what][-1] = speed.timed(call, server)

    def store(server):
        stored.append(server.call("store_memory", content=f"Ticket {secrets.token_hex(4)} is open")["id"])

    def recall(server):
        assert server.call("recall_memory", query="weekend plans")["memories"]

    with support.Server("--home", home) as writer, support.Server("--home", home) as reader:
        recall(reader)
        jobs = (writer, "store", store), (reader, "recall", recall)
        threads = [threading.Thread(target=repeat, args=job) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()
    speed.end_resident(home)
    assert all(each >= 0 for each in seconds["store"] + seconds["recall"])
    with Vault.open(home) as vault:
        assert all(vault.explain(id) for id in stored)
    results[name] += f"; a store {max(seconds['store']):.1f} s, a recall {max(seconds['recall']):.1f} s"


def add_turn(vault, given, user):
    said = conversations.messages(user, "Noted.", conversations.iso(conversations.START + timedelta(days=400)))
    line = {"id": secrets.token_hex(4), "messages": said}
    vault.import_conversations([common.write_lines(given.scratch / "new.jsonl", [line])])


def erases(given, home):
    results = {}
    with Vault.open(home) as vault:
        unquoted, quoted = vault.store("The spare key is with the neighbour").id, vault.store(PRIVATE).id
        add_turn(vault, given, PRIVATE)
        vault.reembed()
    for name, id in {"erase a memory": unquoted, "erase a memory that a turn quotes": quoted}.items():
        with beside_a_server(home, results, name):
            results[name] = long_operations.measure("forget", id, "--erase", "--yes", "--home", home)
    return results


def expiries(home):
    """Until the resident, by itself, has left no trace. That includes up to 31 s before it next looks."""
    results, now = {}, time.time()

    def observations_expire():
        with Vault.open(home, clock=lambda: now - 2 * 86_400) as vault, support.store_of(vault).writing():
            for text in support.filler(1000):
                vault.observe(text, days=1)

    def turns_expire():
        """Past the command, which would erase them itself."""
        with Vault.open(home) as vault, mock.patch("vault.conversations.turn_erasure.erase_expired", lambda _: False):
            vault.set_policy("conversation_days", str(int((now - conversations.START.timestamp()) // 86_400) - 4))

    for name, expire in {"1,000 observations expire": observations_expire, "960 turns expire": turns_expire}.items():
        with Vault.open(home) as watcher, beside_a_server(home, results, name):
            pid, start = speed.resident_of(home), time.perf_counter()
            has_traces, count = support.store_of(watcher)._has_traces, watcher.status()["turns"]
            expire()
            while not has_traces():
                time.sleep(PAUSE_SECONDS)
            while has_traces():
                time.sleep(PAUSE_SECONDS)
            assert watcher.status()["turns"] == count - (960 if expire is turns_expire else 0)
            results[name] = f"{time.perf_counter() - start:.0f} s, {speed.mebibytes(pid, 'status', 'VmHWM'):.0f} MiB"
    return results


def care(given, work, home):
    results, at_home = {}, ["--home", home]
    code = support.data("key", "recovery", *at_home)["code"]

    def measure(name, *arguments, stdin=""):
        # With no model at hand, the figures leave out the embedding that follows a restore, link or repair.
        with mock.patch.dict(os.environ, HF_HUB_CACHE=str(work / "no-model"), HF_HUB_OFFLINE="1"):
            results[name] = long_operations.measure(*arguments, stdin=stdin)

    for name, arguments in {"verify": ["verify"], "backup": ["backup", work / "backup"]}.items():
        with beside_a_server(home, results, name):
            measure(name, *arguments, *at_home)
    measure("restore", "restore", work / "backup", "--home", work / "restored", stdin=code)
    measure("first sync", "sync", work / "replica", *at_home)
    measure("link", "link", work / "replica", "--home", work / "linked", stdin=code)
    results |= syncs(given, home, work / "linked")
    support.data("sync", "--stop", *at_home)
    for name in ("key rotate", "repair"):
        with beside_a_server(home, results, name):
            measure(name, *name.split(), "--yes", *at_home)
    return results


def syncs(given, home, other):
    """Medians, within a process that has the vault open."""
    times = {"a sync with nothing to do": [], "a sync that sends a turn": [], "a sync that gets a turn": []}
    with Vault.open(home) as sender, Vault.open(other) as receiver:
        for _ in range(11):
            add_turn(sender, given, "One more question")
            for name, vault in zip(times, (receiver, sender, receiver), strict=True):
                times[name].append(speed.timed(vault.sync))
    return {name: f"{common.spread(each)[0]:.0f} ms" for name, each in times.items()}


def filling(home, seconds=20):
    """In a vault that lacks them all: the resident is killed, and the next goes on from what that one had made."""

    def made():
        with Vault.open(home) as vault, support.store_of(vault).reading() as tx:
            return tx.value("SELECT count(*) FROM turn_sketches")

    at_kill = 0
    for _ in range(2):
        with support.Server("--home", home) as server:
            assert made() >= at_kill
            while made() == at_kill:
                time.sleep(1)
            pid, before, start = speed.resident_of(home), made(), time.perf_counter()
            cpu, recalls = cpu_seconds(pid), []
            while time.perf_counter() < start + seconds:
                recalls.append(speed.timed(server.call, "recall_memory", query="weekend plans"))
                time.sleep(PAUSE_SECONDS)
            cpu, passed = cpu_seconds(pid) - cpu, time.perf_counter() - start
            peak, at_kill = speed.mebibytes(pid, "status", "VmHWM"), made()
            os.kill(pid, signal.SIGKILL)
        speed.end_resident(home)
    rate = f"{(at_kill - before) / passed:.0f} a second on {cpu / passed:.2f} cores"
    return {"filling in vectors": f"{rate}, {peak:.0f} MiB; a recall {max(recalls):.1f} s"}


def cpu_seconds(pid):
    """With that of threads which have ended."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def operations(given, passages):
    work = given.scratch / secrets.token_hex(4)
    home = common.copy_of(large_vaults.with_passages(given, passages), work / "vault")
    results = {}
    for part in (lambda: erases(given, home), lambda: expiries(home), lambda: care(given, work, home)):
        results |= (some := part())
        print(f"At {passages:,}:", *(f"{name}: {result}" for name, result in some.items()), sep="\n  ", flush=True)
    results |= filling(home)
    shutil.rmtree(work)
    return results


if __name__ == "__main__":
    given = common.arguments(__doc__, **large_vaults.OPTIONS)
    columns = [operations(given, passages) for passages in given.passages]
    common.header("", *(f"{passages:,} passages" for passages in given.passages))
    for name in columns[0]:
        common.row(name, *(column[name] for column in columns))
