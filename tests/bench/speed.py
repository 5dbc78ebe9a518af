"""Speed and memory over stdio, against the floor, in one run. Needs Linux for memory and CPU time."""

import itertools
import json
import re
import shutil
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import common
import numpy as np
import support

from vault import Vault
from vault.memories import indexing
from vault.search import query
from vault.search.embedding import default

BLOCK, BLOCKS, SPAWNS = 25, 16, 11
FLOOR = [sys.executable, str(Path(__file__).with_name("floor.py")), *(str(default.path_of(f)) for f in default.FILES)]


def timed(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def spawn(*arguments, **options):
    start = time.perf_counter()
    with support.Server(*arguments, **options) as server:
        server.tools()
        return time.perf_counter() - start


def resident_of(home):
    with Vault.open(home) as vault:
        return vault.status()["resident"]["pid"]


def end_resident(home):
    Vault.open(home).lock()


def cpu_seconds(pids):
    """From the scheduler, since the clock ticks in `stat` are too coarse for an idle process."""
    threads = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def mebibytes(pid, file, name):
    return int(re.search(rf"(?m)^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1]) / 1024


def eight_servers(given, home):
    """Their memory and the resident's after a recall each, and their CPU time while idle."""
    end_resident(home)
    with ExitStack() as stack:
        servers = [stack.enter_context(support.Server("--home", home)) for _ in range(8)]
        for server, question in zip(servers, common.questions(given.locomo), strict=False):
            server.call("recall_memory", query=question)
        pids = [resident_of(home), *(server.process.pid for server in servers)]
        time.sleep(4)
        before = cpu_seconds(pids)
        time.sleep(5)
        return sum(mebibytes(pid, "smaps_rollup", "Pss") for pid in pids), cpu_seconds(pids) - before


def calls(given, home):
    """Medians and p95s by name. Blocks alternate, since ONNX Runtime's threads spin after a call."""
    asked = itertools.cycle(common.questions(given.locomo))
    fresh = iter(common.corpus(given.locomo, 2 * BLOCK * BLOCKS, seed=7))
    with support.Server(command=FLOOR) as floor, support.Server("--home", home) as server:

        def recall(query=None, **filters):
            return timed(server.call, "recall_memory", query=query or next(asked), **filters)

        def store():
            return timed(server.call, "store_memory", content=next(fresh))

        measures = {
            "floor": lambda: timed(floor.call, "embed", query=next(asked)),
            "recall": recall,
            "recall, filtered": lambda: recall(tags=[f"topic{time.time_ns() % 7}"], since="2024-06-01"),
            "recall, just after a write": lambda: store() and recall(),
            "recall, common words": lambda: recall(f"great time John team service like {time.time_ns() % 97}"),
            "store, durable": store,
            "briefing": lambda: timed(server.call, "get_briefing"),
        }
        measures["floor"]()
        recall()
        times = {name: [] for name in measures}
        for _, (name, measure) in itertools.product(range(BLOCKS), measures.items()):
            times[name] += [measure() for _ in range(BLOCK)]
            time.sleep(0.2)
        peak = mebibytes(resident_of(home), "status", "VmHWM")
    return {name: common.spread(each) for name, each in times.items()}, peak


def hook(home, event, prompt, resident="on"):
    payload = json.dumps({"prompt": prompt, "session_id": str(time.time_ns())})
    return timed(support.run, "hook", event, "--home", home, stdin=payload, env={"MEMSEAL_RESIDENT": resident})


def start_ups(given, home):
    prompts = iter(common.questions(given.locomo))

    def first_window():
        end_resident(home)
        seconds = spawn("--home", home)
        time.sleep(4)  # as a person takes to type a prompt
        return seconds

    measures = {
        "floor": lambda: spawn(command=FLOOR),
        "spawn to tool list, the first window": first_window,
        "spawn to tool list, a later window": lambda: spawn("--home", home),
        "hook session-start": lambda: hook(home, "session-start", next(prompts)),
        "hook user-prompt": lambda: hook(home, "user-prompt", next(prompts)),
        "hook user-prompt, with no resident": lambda: hook(home, "user-prompt", next(prompts), resident="off"),
    }
    rounds = [[measure() for measure in measures.values()] for _ in range(SPAWNS)]
    return {name: common.spread(each) for name, each in zip(measures, zip(*rounds, strict=True), strict=True)}


def index_recall(given, home):
    """The share of the exact top ten, by stored vectors, that the bit scan passes on."""
    with Vault.open(home) as vault, support.store_of(vault).reading() as tx:
        index = indexing.index(tx)
        stored = np.frombuffer(b"".join(tx.column("SELECT vector FROM vectors")), np.int8).reshape(index.size, -1)
        stored = default.unit(stored.astype(np.float32))
        embedder, everything, kept = vault._context.models.embedder(index.model), np.ones(index.size, bool), []
        for text in common.questions(given.locomo)[::2]:
            vector = query.Query(text, embedder.query(text), index, index.corpus(("1", ())), everything, 0).vector
            near = index.nearest(vector, everything, query.vector_candidates(index.size))
            kept.append(np.isin(np.argsort(-(stored @ vector))[:10], near).mean())
    return np.mean(kept)


def bare_rate(texts):
    """Texts a second through ONNX Runtime as it comes, in sorted batches of 32."""
    import onnxruntime
    from tokenizers import Tokenizer

    session, tokenizer = onnxruntime.InferenceSession(FLOOR[2]), Tokenizer.from_file(FLOOR[3])
    tokenizer.enable_padding()
    start, texts = time.perf_counter(), sorted(texts, key=len)
    for first in range(0, len(texts), 32):
        ids = np.array([encoding.ids for encoding in tokenizer.encode_batch(texts[first : first + 32])])
        session.run(None, {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": np.zeros_like(ids)})
    return len(texts) / (time.perf_counter() - start)


def import_rate(given, size=5000):
    bare = bare_rate(common.corpus(given.locomo, size))
    shutil.rmtree(given.scratch / "import", ignore_errors=True)
    with Vault.open(given.scratch / "import") as vault:
        ours = size / timed(vault.import_file, common.corpus_file(given, size))
    print(f"\nImport: {ours:.0f} a second, {ours / bare:.0%} of the bare model's {bare:.0f}.")


def main():
    sizes = {"type": int, "nargs": "+", "default": [1_000, 10_000, 100_000]}
    given = common.arguments(__doc__, sizes=sizes, model={}, observations={"type": int, "default": 0})
    for size in given.sizes:
        home = common.copy_of(common.vault_of(given, size), given.scratch / "running")
        with Vault.open(home) as vault:
            if given.model:
                vault.reembed(given.model)
            with support.store_of(vault).writing():
                for text in common.corpus(given.locomo, given.observations, seed=3):
                    vault.observe(text)
        results, peak = calls(given, home)
        common.header(f"{size:,} memories", "median ms", "p95 ms", "median / floor")
        common.against_floor(results, start_ups(given, home))
        common.keep_for_plot(given, "memories", size, results)
        in_all, idle = eight_servers(given, home)
        end_resident(home)
        print(f"\nThe resident's peak: {peak:.0f} MiB. With eight servers: {in_all:.0f} MiB in all,", end=" ")
        print(f"and {1000 * idle:.1f} ms of CPU in 5 idle seconds.", end=" ")
        print(f"The bit scan keeps {index_recall(given, home):.1%} of the exact top 10.")
    import_rate(given)


if __name__ == "__main__":
    main()
