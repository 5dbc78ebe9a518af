"""How well a search of conversations finds turns: on BEAM, on coding conversations and, if given, on LoCoMo."""

import argparse
import json
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

import common

from vault import Vault
from vault.base import inputs
from vault.base.replies import as_reply

ABILITIES = (
    "information_extraction",
    "knowledge_update",
    "multi_session_reasoning",
    "temporal_reasoning",
    "contradiction_resolution",
)
TUNED_ON = (1, 5, 9, 13, 17)
CODING = Path(__file__).with_name("conversations_coding.jsonl")
CHATS_ABOUT_CODE = (1, 3)
START = datetime(2025, 1, 1, tzinfo=UTC)
LINES_PER_CHAT = 20


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def iso(time):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def messages(user, assistant, created):
    return [{"role": "user", "content": user, "created": created}, {"role": "assistant", "content": assistant}]


def beam_chat(folder, number):
    """Its conversations and its questions. Turns are named by the time of the user's message."""
    questions = json.loads((folder / f"{number}.questions.json").read_text(encoding="utf-8"))
    return lines_of(folder / f"{number}.jsonl"), questions


def coding_chat():
    conversations, questions = defaultdict(list), []
    for number, turn in enumerate(lines_of(CODING)):
        created = iso(START + timedelta(hours=number))
        conversations[turn["conversation"]] += messages(turn["user"], turn["assistant"], created)
        questions += [{**each, "question": each["query"], "evidence": [created]} for each in turn["questions"]]
    return [{"id": id, "messages": said} for id, said in conversations.items()], questions


def locomo_chats(folder):
    """Whoever opens a session stands for the user, and the other speaker for the assistant."""
    for source in common.conversations(folder):
        sessions, conversations, times = defaultdict(list), [], {}
        for text, created, ids in source["event"]:
            sessions[created].append((text, ids))
        for start, said in sessions.items():
            conversations.append({"id": start, "messages": []})
            for first in range(0, len(said), 2):
                (user, ids), (assistant, more_ids) = [*said[first : first + 2], ("", set())][:2]
                created = iso(datetime.fromisoformat(start) + timedelta(minutes=first))
                conversations[-1]["messages"] += messages(user, assistant, created)
                times |= dict.fromkeys(ids | more_ids, created)
        asked = [(text, {times[id] for id in ids if id in times}) for text, ids in source["questions"]]
        yield conversations, [{"question": text, "evidence": list(found)} for text, found in asked if found]


def lines_of_replies(conversations):
    """Questions that quote a line which only one reply has, and no message of the user's."""
    holders, everything = {}, []
    for conversation in conversations:
        for message in conversation["messages"]:
            everything.append(inputs.folded(message["content"]))
            if message["role"] == "user":
                created = message["created"]
            else:
                holders |= {line.strip(): created for line in message["content"].split("\n") if 30 < len(line) < 120}
    lines = random.Random(1).sample(sorted(holders), 3 * LINES_PER_CHAT)
    unique = [line for line in lines if sum(inputs.folded(line) in text for text in everything) == 1]
    return [{"question": line, "evidence": [holders[line]]} for line in unique[:LINES_PER_CHAT]]


def vault_with(scratch, name, conversations):
    vault = Vault.open(scratch / name)
    vault.import_conversations([common.write_lines(scratch / f"{name}.jsonl", conversations)])
    vault.reembed()
    return vault


def found(vault, question, count):
    return [turn.created for turn in vault.search_conversations(question["question"], count).turns]


def recall(vault, questions, count):
    return [
        len(set(found(vault, each, count)) & set(each["evidence"])) / len(set(each["evidence"])) for each in questions
    ]


def is_warned(vault, question):
    result = vault.search_conversations(question["question"])
    return not result.turns or any("weak" in warning for warning in result.warnings)


def measure_beam(given):
    figures = defaultdict(dict)
    numbers = sorted(int(path.stem) for path in given.beam.glob("*.jsonl"))
    for number in numbers:
        conversations, questions = beam_chat(given.beam, number)
        scored = [each for each in questions if each["ability"] in ABILITIES and each["evidence"]]
        current = [each for each in questions if each.get("current")]
        with vault_with(given.scratch, f"beam-{number}", conversations) as vault:
            replies = [inputs.json_text(as_reply(vault.search_conversations(each["question"]))) for each in questions]
            figures[number] = {
                "recall@5": recall(vault, scored, 5),
                "recall@10": recall(vault, scored, 10),
                "current@5": [bool(set(found(vault, each, 5)) & set(each["current"])) for each in current],
                "a reply's line first": recall(vault, lines_of_replies(conversations), 1),
                "warned of weak matches": [is_warned(vault, each) for each in scored],
                "warned, asked about code": [
                    is_warned(vault, each) for each in coding_chat()[1][::4] if number not in CHATS_ABOUT_CODE
                ],
                "within 4,000 characters": [len(reply) <= 4000 for reply in replies],
            }
    common.header("BEAM", *figures[numbers[0]])
    others = [number for number in numbers if number not in TUNED_ON]
    for name, chats in {"Tuned on": set(numbers) - set(others), "The others": others, "All": numbers}.items():
        if chats:
            columns = ([value for chat in chats for value in figures[chat][column]] for column in figures[numbers[0]])
            common.row(name, *(f"{mean(values):.3f} of {len(values)}" for values in columns))


def measure_coding(given):
    conversations, questions = coding_chat()
    chats = [each for number in CHATS_ABOUT_CODE for each in beam_chat(given.beam, number)[0]]
    common.header("Coding conversations", "questions", "first", "in the top 5", "answer in its excerpt")
    for name, others in {"alone": [], "among BEAM's": chats}.items():
        with vault_with(given.scratch, f"coding-{len(others)}", conversations + others) as vault:
            for kind in ("exact", "cause", "said"):
                asked, shown = [each for each in questions if each["kind"] == kind], []
                for each in asked:
                    turns = vault.search_conversations(each["question"]).turns
                    shown += [each["answer"] in t.user + t.assistant for t in turns if t.created in each["evidence"]]
                first = round(sum(recall(vault, asked, 1)))
                common.row(f"{kind}, {name}", len(asked), first, len(shown), sum(shown))


def measure_locomo(given):
    at_five, at_ten = [], []
    for number, (conversations, questions) in enumerate(locomo_chats(given.locomo)):
        with vault_with(given.scratch, f"locomo-{number}", conversations) as vault:
            at_five += recall(vault, questions, 5)
            at_ten += recall(vault, questions, 10)
    common.header("", "questions", "recall@5", "recall@10")
    common.row("LoCoMo as turns", len(at_five), f"{mean(at_five):.3f}", f"{mean(at_ten):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("beam", type=Path, help="a folder of BEAM chats, N.jsonl and N.questions.json")
    parser.add_argument("--locomo", type=Path, help="a folder of LoCoMo conversations")
    parser.add_argument("--scratch", type=Path, help="keeps the vaults, and so their vectors, between runs")
    given = parser.parse_args()
    given.scratch = common.isolate(given.scratch)
    measure_beam(given)
    measure_coding(given)
    if given.locomo:
        measure_locomo(given)


if __name__ == "__main__":
    main()
