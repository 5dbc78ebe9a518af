"""The speed of importing and indexing conversations, and of searching them over stdio against the floor.

The large vault holds BEAM's chats over and over, each copy at other times. Copies share their vectors.
"""

import itertools
import shutil
import time
from datetime import timedelta
from pathlib import Path
from unittest import mock

import common
import conversations
import numpy as np
import speed
import support
import transcripts

from vault import Vault
from vault.conversations import turn_indexing
from vault.search.embedding.default import DefaultEmbedder

CONVERSATIONS_APART = timedelta(hours=1)


def chats(given):
    return [conversations.beam_chat(given.beam, int(path.stem)) for path in sorted(given.beam.glob("*.jsonl"))]


def turns(given):
    """Each turn of BEAM as the user's message and the reply."""
    said = [message for chat, _ in chats(given) for each in chat for message in each["messages"]]
    pairs = itertools.pairwise(said)
    return [(first["content"], then["content"]) for first, then in pairs if first["role"] == "user" != then["role"]]


def repeated(given):
    """Conversations of ten turns, with as many passages as were asked for."""
    passages, source = 0, itertools.cycle(turns(given))
    for number in itertools.count():
        if passages >= given.passages:
            return
        said = list(itertools.islice(source, 10))
        passages += sum(len(turn_indexing.passages_of({"user": user, "assistant": reply})) for user, reply in said)
        start = conversations.START + number * CONVERSATIONS_APART
        times = (conversations.iso(start + timedelta(minutes=minute)) for minute in itertools.count())
        yield {"id": str(number), "messages": [m for turn in said for m in conversations.messages(*turn, next(times))]}


def embedding_each_text_once():
    known, embed = {}, DefaultEmbedder.passages

    def passages(embedder, texts, *, patient=False):
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, embed(embedder, new), strict=True))
        return np.array([known[text] for text in texts])

    return mock.patch.object(DefaultEmbedder, "passages", passages)


def copy_of(source, home):
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(source, home)
    with Vault.open(home) as vault:
        vault.init()  # accepts it, though another vault was at this path before
    return home


def large_vault(given):
    home = given.scratch / f"turns-{given.passages}-{given.memories}"
    if not home.exists():
        copy_of(common.vault_of(given, given.memories), home)
    with Vault.open(home) as vault, embedding_each_text_once():
        if not vault.status()["turns"]:
            vault.import_conversations([common.write_lines(given.scratch / "turns.jsonl", repeated(given))])
        vault.reembed()
    return home


def import_rate(given):
    """The best of three, with no vectors made. BEAM as it is, and its text cut into Claude Code's shorter turns."""
    text = " ".join(text for turn in turns(given) for text in turn)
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


def calls(given, home, home_without_turns):
    asked = itertools.cycle([each["question"] for _, questions in chats(given) for each in questions])
    pasted = itertools.cycle([each["question"] for each in conversations.lines_of_replies(chats(given)[0][0])])
    of_memories = common.questions(given.locomo)
    with_turns, without_turns, fresh = itertools.cycle(of_memories), itertools.cycle(of_memories), iter(turns(given))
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
            "search, filtered": lambda: search(since="2025-01-05", until=f"2025-01-{10 + time.time_ns() % 9}"),
            "search, a pasted line": lambda: search(next(pasted)),
            "recall, with no turns": lambda: speed.timed(other.call, "recall_memory", query=next(without_turns)),
            "recall, beside the turns": lambda: speed.timed(server.call, "recall_memory", query=next(with_turns)),
            "briefing, with no turns": lambda: speed.timed(other.call, "get_briefing"),
            "briefing, beside the turns": lambda: speed.timed(server.call, "get_briefing"),
            "search, just after a new turn": after_a_new_turn,
        }
        first = {name: measure() for name, measure in measures.items()}["search"]
        times = {name: [] for name in measures}
        for _, (name, measure) in itertools.product(range(given.blocks), measures.items()):
            times[name] += [measure() for _ in range(speed.BLOCK // (5 if measure is after_a_new_turn else 1))]
            time.sleep(1.5 if measure is after_a_new_turn else 0.2)
        peak = speed.mebibytes(speed.resident_of(home), "status", "VmHWM")
    return {name: common.spread(each) for name, each in times.items()}, first, peak


def main():
    given = common.arguments(
        __doc__,
        beam={"type": Path, "required": True, "help": "a folder of BEAM chats"},
        passages={"type": int, "default": 100_000},
        memories={"type": int, "default": 10_000},
        blocks={"type": int, "default": speed.BLOCKS},
    )
    import_rate(given)
    home = copy_of(large_vault(given), given.scratch / "running")
    home_without_turns = copy_of(common.vault_of(given, given.memories), given.scratch / "running-without-turns")
    try:
        results, first, peak = calls(given, home, home_without_turns)
    finally:
        speed.end_resident(home)
        speed.end_resident(home_without_turns)
    common.header(f"{given.passages:,} passages, {given.memories:,} memories", "median ms", "p95 ms", "median / floor")
    for name, (median, p95) in results.items():
        common.row(name, f"{median:.1f}", f"{p95:.1f}", f"{median / results['floor'][0]:.2f}")
    print(
        f"\nThe first search, which loads the model and the index: {first:.1f} s. The resident's peak: {peak:.0f} MiB."
    )


if __name__ == "__main__":
    main()
