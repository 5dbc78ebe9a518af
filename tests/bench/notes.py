"""What a recall, the prompt hook and a briefing make of two weeks of an agent's notes."""

import argparse
import re
import statistics
from collections import Counter, defaultdict
from pathlib import Path

import common
from diary import DAY, HERE, Diary, comes_first, lines_of, share
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from vault.base.replies import as_reply
from vault.base.vocabulary import BRIEFING_TOKENS
from vault.server import compact

DAYS = 14


def of_questions(questions, diary):
    changed, others, beyond_text = [], [], []
    for line in questions:
        recalled = diary.agent(line["project"]).recall(line["question"])
        found = recalled.memories
        if "outdated" in line:
            changed.append(comes_first(found, line["answer"], line["outdated"]))
        else:
            others.append(found[0].text == line["answer"])
        reply = compact.reply_text("recall_memory", as_reply(recalled), int(diary.now * 1000))
        beyond_text.append(len(reply) - sum(len(memory.text) for memory in found))
    return share(changed), share(others), round(statistics.mean(beyond_text)), max(beyond_text)


def of_days(notes, diary):
    """Whether the first answer to a question about a day dates from that day."""
    outcomes = []
    for project, day in dict.fromkeys((note["project"], note["day"]) for note in notes):
        when = "yesterday" if day == DAYS - 1 else f"{DAYS - day} days ago"
        first = diary.agent(project).recall(f"What did we do {when}?").memories[0]
        outcomes.append(any(note["text"] == first.text and note["day"] == day for note in notes))
    return share(outcomes)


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


def of_briefing(briefing):
    tokens = len(Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json")).encode(briefing.text))
    lines = re.findall(r"(?m)^- \[(\w+).*?\] (?:(Decision|Gotcha):)?", briefing.text)
    sorts = Counter(label.lower() or kind for kind, label in lines)
    return f"{tokens / BRIEFING_TOKENS:.0%}", ", ".join(f"{count} {sort}" for sort, count in sorts.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notes", type=Path, help="a folder with notes.jsonl and questions.jsonl")
    folder = parser.parse_args().notes
    common.isolate()
    notes, diary, ids = lines_of(folder / "notes.jsonl"), Diary(days_back=DAYS), []
    for number, note in enumerate(notes):
        diary.now = diary.start + note["day"] * DAY + number
        ids.append(diary.agent(note["project"]).store(note["text"], kind=note["kind"]).id)
    diary.now = diary.start + DAYS * DAY + len(notes)

    common.header("Current first", "Other answers first", "Characters beyond the text", "At most", "That day first")
    common.row(*of_questions(lines_of(folder / "questions.jsonl"), diary), of_days(notes, diary))
    common.header("Prompts", "Rightly silent", "Rightly speaks", "Injected memories that fit")
    for name in ("tuning", "held_out"):
        common.row(name, *of_prompts(HERE / f"prompts_{name}.jsonl", diary, ids))
    common.header("Briefing", "Of the budget", "Lines")
    for project in dict.fromkeys(note["project"] for note in notes):
        common.row(project, *of_briefing(diary.agent(project).briefing()))


if __name__ == "__main__":
    main()
