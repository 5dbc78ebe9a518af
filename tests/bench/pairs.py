"""Whether the current fact comes first, and whether look-alike facts that both hold are left alone."""

import random
from collections import defaultdict

import common
from diary import DAY, HERE, Diary, comes_first, lines_of, share


def of_pairs(path):
    worlds, outcomes = defaultdict(list), defaultdict(list)
    for line in lines_of(path):
        worlds[line["world"]].append(line)
    for lines in worlds.values():
        older = [(line["older"], line["kind"]) for line in lines]
        newer = [(line["newer"], line.get("newer_kind", line["kind"])) for line in lines if "newer" in line]
        diary, pick = Diary(days_back=100), random.Random(1)
        agent = diary.agent("bench")
        for text, kind in pick.sample(older, len(older)) + pick.sample(newer, len(newer)):
            agent.store(text, kind=kind)
            diary.now += DAY
        listed = {memory.text: memory for memory in agent.list_memories(limit=1000).memories}
        for line in lines:
            # A memory is moved only where it is marked, so one that is not marked is not demoted either.
            mark = listed[line["older"]].perhaps_replaced_by
            if line["relation"] == "replaces":
                found = agent.recall(line["question"]).memories
                outcomes["first"].append(comes_first(found, line["newer"], line["older"]))
                outcomes["named"].append(mark == listed[line["newer"]].id)
            else:
                outcomes[line["relation"]].append(not mark)
    return [share(outcomes[name]) for name in ("first", "named", "both", "alone")]


def main():
    common.isolate()
    common.header("Pairs", "Current first", "Successor named", "Look-alikes left alone", "Other facts left alone")
    for name in ("tuning", "held_out"):
        common.row(name, *of_pairs(HERE / f"pairs_{name}.jsonl"))


if __name__ == "__main__":
    main()
