"""The speed of importing conversations, and of searching many of them over stdio against the floor. Needs Linux."""

import itertools
import shutil
import time
from unittest import mock

import common
import conversations
import large_vaults
import numpy as np
import speed
import support
import transcripts

from vault import Vault
from vault.conversations import turn_indexing
from vault.search.embedding.embedder import unit
from vault.search.index import Index
from vault.search.query import best_of

NEW_RESIDENTS = 5


def import_rate(given):
    """The best of three, with no vectors made. BEAM as it is, and its text cut into Claude Code's shorter turns."""
    text = " ".join(text for turn in large_vaults.turns(given) for text in turn)
    sources = {"BEAM, 4 KB a turn": (sorted(given.beam.glob("*.jsonl")), len(text.encode()))}
    for size in (1000, 300):
        folder, pieces = (
            given.scratch / f"transcripts-{size}",
            [text[at : at + size] for at in range(0, 5000 * size, size)],
        )
        shutil.rmtree(folder, ignore_errors=True)
        for first in range(0, len(pieces), 10):
            said = [
                (each[: size // 5], each[size // 5 :], "2026-03-01T09:00:00Z") for each in pieces[first : first + 10]
            ]
            transcripts.claude_code(folder, "/gone", str(first), said)
        sources[f"{size:,} bytes a turn"] = [folder], len("".join(pieces).encode())
    common.header("Import", "MB of kept text a second")
    for name, (paths, size) in sources.items():
        common.row(name, f"{size / 1e6 / min(seconds_to_import(given, paths) for _ in range(3)):.2f}")


def seconds_to_import(given, paths):
    shutil.rmtree(given.scratch / "import", ignore_errors=True)
    with Vault.open(given.scratch / "import") as vault:
        vault.init()
        return speed.timed(vault.import_conversations, paths)


def questions(given):
    return [each["question"] for _, asked in large_vaults.chats(given) for each in asked]


def calls(given, home, home_without_turns):
    """Each question is asked once before the others come round again, so the first round has every word new."""
    asked, fresh = itertools.cycle(questions(given)), iter(large_vaults.turns(given))
    lines = conversations.lines_of_replies(large_vaults.chats(given)[0][0])
    pasted = itertools.cycle([each["question"] for each in lines])
    with (
        support.Server(command=speed.FLOOR) as floor,
        support.Server("--home", home) as server,
        support.Server("--home", home_without_turns) as other,
        Vault.open(home) as vault,
    ):

        def search(query=None, **filters):
            return speed.timed(server.call, "search_conversations", query=query or next(asked), **filters)

        def after_a_new_turn():
            said = conversations.messages(*next(fresh), conversations.iso(conversations.START))
            line = {"id": str(time.time_ns()), "messages": said}
            vault.import_conversations([common.write_lines(given.scratch / "new.jsonl", [line])])
            seconds = search()
            vault.reembed()  # or else the server's background would embed during the other measures
            return seconds

        measures = {
            "floor": lambda: speed.timed(floor.call, "embed", query=next(asked)),
            "search": search,
            "search, filtered": lambda: search(since="2025-01-05", until=f"2025-06-{10 + time.time_ns() % 9}"),
            "search, a pasted line": lambda: search(next(pasted)),
            "search, just after a new turn": after_a_new_turn,
        }
        beside, alone = of_memories(given, server, home), of_memories(given, other, home_without_turns)
        for name in beside:
            measures |= {f"{name}, beside the turns": beside[name], f"{name}, with no turns": alone[name]}
        for measure in measures.values():
            measure()
        times = {"search, each question for the first time": [search() for _ in questions(given)[1:]]}
        for _, (name, measure) in itertools.product(range(given.blocks), measures.items()):
            is_slow = measure is after_a_new_turn or "hook" in name
            times.setdefault(name, []).extend(measure() for _ in range(speed.BLOCK // (5 if is_slow else 1)))
            time.sleep(1.5 if measure is after_a_new_turn else 0.2)
        peak = speed.mebibytes(speed.resident_of(home), "status", "VmHWM")
    return {name: common.spread(each) for name, each in times.items()}, peak


def of_memories(given, server, home):
    asked = itertools.cycle(common.questions(given.locomo))
    fresh = iter(common.corpus(given.locomo, 2 * speed.BLOCK * given.blocks, seed=7))
    return {
        "recall": lambda: speed.timed(server.call, "recall_memory", query=next(asked)),
        "store": lambda: speed.timed(server.call, "store_memory", content=next(fresh)),
        "briefing": lambda: speed.timed(server.call, "get_briefing"),
        "hook session-start": lambda: speed.hook(home, "session-start", next(asked)),
        "hook user-prompt": lambda: speed.hook(home, "user-prompt", next(asked)),
    }


def new_residents(given, home):
    """From the spawn of a server, when no resident runs, to the answer."""
    asked = iter(questions(given))

    def first(tool):
        speed.end_resident(home)
        start = time.perf_counter()
        with support.Server("--home", home) as server:
            server.call(tool, query=next(asked))
            return time.perf_counter() - start

    measures = {
        "floor": lambda: speed.spawn(command=speed.FLOOR),
        "a new resident's first recall": lambda: first("recall_memory"),
        "a new resident's first search": lambda: first("search_conversations"),
    }
    rounds = [[measure() for measure in measures.values()] for _ in range(NEW_RESIDENTS)]
    return {name: common.spread(each) for name, each in zip(measures, zip(*rounds, strict=True), strict=True)}


def kept_of_exact(given, home):
    """Of the top ten turns of a search that has the true cosine of every passage, the share that ours finds too."""
    with Vault.open(home) as vault:
        with support.store_of(vault).reading() as tx:
            index = turn_indexing.index(tx)
            stored = np.frombuffer(b"".join(tx.column("SELECT vector FROM turn_vectors")), np.int8)
            stored = unit(stored.reshape(index.size, -1).astype(np.float32))
        nearest, of_passages = Index.nearest, []

        def truly_nearest(index, vector, allowed, count):
            best = best_of((2 + stored @ vector) * allowed, count)
            if len(best):
                first_ten = best[np.argsort(-(stored[best] @ vector))[:10]]
                of_passages.append(np.isin(first_ten, nearest(index, vector, allowed, count)).mean())
            return best

        def top_ten():
            return [{turn.id for turn in vault.search_conversations(each, 10).turns} for each in questions(given)]

        ours = top_ten()
        exactly = {"nearest": truly_nearest, "rough_cosines": lambda _, vector, positions: stored[positions] @ vector}
        with mock.patch.multiple(Index, **exactly):
            of_turns = [len(exact & found) / len(exact) for exact, found in zip(top_ten(), ours, strict=True)]
    return np.mean(of_passages), np.mean(of_turns)


def at_size(given, passages):
    source = large_vaults.with_passages(given, passages)
    home = common.copy_of(source, given.scratch / "running")
    home_without_turns = common.copy_of(common.vault_of(given, given.memories), given.scratch / "without-turns")
    try:
        results, peak = calls(given, home, home_without_turns)
        speed.end_resident(home_without_turns)
        start_ups = new_residents(given, home)
    finally:
        speed.end_resident(home)
        speed.end_resident(home_without_turns)
    common.header(f"{passages:,} passages, {given.memories:,} memories", "median ms", "p95 ms", "median / floor")
    common.against_floor(results, start_ups)
    common.keep_for_plot(given, "passages", passages, results)
    of_passages, of_turns = kept_of_exact(given, source)
    print(f"\nThe resident's peak: {peak:.0f} MiB.", end=" ")
    print(f"Of the exact top 10, the scan keeps {of_passages:.1%} of passages, and a search {of_turns:.1%} of turns.")


def main():
    given = common.arguments(__doc__, **large_vaults.OPTIONS, blocks={"type": int, "default": speed.BLOCKS})
    for passages in given.passages:
        at_size(given, passages)
    import_rate(given)


if __name__ == "__main__":
    main()
