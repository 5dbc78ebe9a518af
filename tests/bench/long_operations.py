"""Time and peak memory of each long operation, run as the command, and what sync sends. Needs Linux or macOS."""

import os
import secrets
import shutil
import subprocess
import sys
import time
from collections import Counter
from unittest import mock

import common
import support

from vault import Vault
from vault.sync.replica import Replica

# A child's peak starts at the size of its parent, so a small process stands in between.
THEN_PRINT_THE_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(*arguments, stdin=""):
    command = [sys.executable, "-ISc", THEN_PRINT_THE_PEAK, *support.MEMSEAL, "--json", *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 0, done.stdout
    peak = int(done.stdout.split()[-1]) >> (20 if sys.platform == "darwin" else 10)
    return f"{time.perf_counter() - start:.1f} s, {peak} MiB"


def operations(given, size):
    work = given.scratch / secrets.token_hex(4)  # at a path used before, a fresh copy would be a rollback
    home = ["--home", shutil.copytree(common.vault_of(given, size), work / "vault")]
    code, rare = support.data("key", "recovery", *home)["code"], secrets.token_hex(6)
    private = support.data("store", "A private memory", *home)["id"]
    support.data("store", f"The one match is {rare}", "--tag", "rare", *home)
    assert rare in support.data("recall", "weekend plans", "--tag", "rare", *home)["memories"][0]["text"]
    # With no model at hand, the figures leave out the embedding that follows a restore, link or repair.
    without_model = mock.patch.dict(os.environ, HF_HUB_CACHE=str(work / "no-model"), HF_HUB_OFFLINE="1")
    with without_model:
        results = {
            "verify": measure("verify", *home),
            "backup": measure("backup", work / "backup", *home),
            "restore": measure("restore", work / "backup", "--home", work / "restored", stdin=code),
            "first sync": measure("sync", work / "replica", *home),
            "link": measure("link", work / "replica", "--home", work / "linked", stdin=code),
        }
        assert rare in support.data("recall", rare, "--home", work / "linked")["memories"][0]["text"]
        traffic = sync_traffic(work)
        results["forget --erase"] = measure("forget", private, "--erase", "--yes", *home)
        results["key rotate"] = measure("key", "rotate", "--yes", *home)
        results["repair"] = measure("repair", "--yes", *home)
        results |= changes_to_all(given, size, work)
    shutil.rmtree(work)
    return results | traffic


def changes_to_all(given, size, work):
    """Each on a copy of its own, in which one import has brought every memory."""
    changes = {
        "forget all": ["forget", "--since", "2000", "--yes"],
        "move all": ["move", "--since", "2000", "--to-project", "other", "--yes"],
        "erase all": ["forget", "--since", "2000", "--erase", "--yes"],
    }
    results = {}
    for name in [*changes, "imports undo"]:
        home = ["--home", shutil.copytree(common.vault_of(given, size), work / name)]
        [listed] = support.data("imports", *home)["imports"]
        results[name] = measure(*changes.get(name, ["imports", "undo", listed["batch"]]), *home)
        assert support.data("list", *home)["total"] == 0
        shutil.rmtree(work / name)
    return results


def sync_traffic(work):
    calls, sent = Counter(), []

    def counted(real):
        def call(replica, *arguments):
            calls[real.__name__] += 1
            sent.extend(len(content) for content in arguments[1:])
            return real(replica, *arguments)

        return call

    methods = {name: counted(getattr(Replica, name)) for name in ("names", "get", "put", "delete")}
    with Vault.open(work / "vault") as vault, mock.patch.multiple(Replica, **methods):
        vault.sync()
        calls.clear()
        vault.sync()
        idle, most = calls.total(), 0
        for text in support.filler(300, seed=5):
            vault.store(text)
            vault.sync()
            most = max(most, len(list((work / "replica").rglob("*.seg"))))
    return {
        "requests of an idle sync": idle,
        "upload for one memory": f"{sent[0] / 1024:.1f} KiB",
        "mean over 300, with compaction": f"{sum(sent) / 300 / 1024:.1f} KiB",
        "most objects over those 300": most,
    }


if __name__ == "__main__":
    given = common.arguments(__doc__, sizes={"type": int, "nargs": "+", "default": [10_000, 100_000]})
    columns = [operations(given, size) for size in given.sizes]
    common.header("", *(f"{size:,} memories" for size in given.sizes))
    for name in columns[0]:
        common.row(name, *(column[name] for column in columns))
