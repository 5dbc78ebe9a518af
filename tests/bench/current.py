"""Whether the current fact comes first, what a briefing holds, and when the prompt hook speaks."""

import argparse
import json
import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import common

from vault.internal import InternalVault

HERE = Path(__file__).parent
DAY = 86_400


class Diary:
    """A fresh vault whose clock is set by hand."""

    def __init__(self, days_back):
        self.home, self.start = tempfile.mkdtemp(dir=Path.home()), time.time() - days_back * DAY
        self.now, self._vaults = self.start, {}

    def agent(self, project):
        if project not in self._vaults:
            self._vaults[project] = InternalVault.open(self.home, project=project, clock=lambda: self.now)
        return self._vaults[project].as_agent("bench")


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def share(outcomes):
    return f"{sum(outcomes)} of {len(outcomes)} ({statistics.mean(outcomes):.0%})"


def comes_first(found, current, outdated):
    texts = [memory.text for memory in found]
    return current in texts and outdated not in texts[: texts.index(current)]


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


def of_prompts(path, diary, ids):
    outcomes = defaultdict(list)
    for line in lines_of(path):
        text = diary.agent(line["project"]).text_for_prompt(line["prompt"])
        shown = set(re.findall(r"(?m)^- \[\w+ (\w{8}) [\d-]+\]", text))  # leaves out one shown under its successor
        helps, harmless = ({ids[number - 1][:8] for number in line[name]} for name in ("helps", "harmless"))
        if helps:
            outcomes["speaks"].append(bool(shown & helps))
        else:
            outcomes["silent"].append(not text)
        outcomes["fitting"] += [id in helps | harmless for id in shown]
    return [share(outcomes[name]) for name in ("silent", "speaks", "fitting")]


def of_notes(folder):
    diary, ids = Diary(days_back=14), []
    for number, note in enumerate(lines_of(folder / "notes.jsonl")):
        diary.now = diary.start + note["day"] * DAY + number * 60
        ids.append(diary.agent(note["project"]).store(note["text"], kind=note["kind"]).id)
    diary.now = diary.start + 14 * DAY
    changed, others = [], []
    for line in lines_of(folder / "questions.jsonl"):
        found = diary.agent(line["project"]).recall(line["question"]).memories
        if "outdated" in line:
            changed.append(comes_first(found, line["answer"], line["outdated"]))
        else:
            others.append(found[0].text == line["answer"])
    common.header("Notes", "Current first", "Other answers first")
    common.row(folder.name, share(changed), share(others))
    common.header("Prompts", "Rightly silent", "Rightly speaks", "Injected memories that fit")
    for name in ("tuning", "held_out"):
        common.row(name, *of_prompts(HERE / f"prompts_{name}.jsonl", diary, ids))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path, nargs="?", help="a folder with notes.jsonl and questions.jsonl")
    notes = parser.parse_args().notes
    common.isolate()
    common.header("Pairs", "Current first", "Successor named", "Look-alikes left alone", "Other facts left alone")
    for name in ("tuning", "held_out"):
        common.row(name, *of_pairs(HERE / f"pairs_{name}.jsonl"))
    if notes:
        of_notes(notes)


if __name__ == "__main__":
    main()
