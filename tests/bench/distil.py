"""Precision and recall of the distilling rules on model-labelled messages, and how often they fire on chats.

A message counts as picked when it yields any statement. Only the tuning set's mistakes can be printed: tuning on those
of a held-out set would spoil it.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from vault.curation.statements import statements

HERE = Path(__file__).parent
TUNING = HERE / "distil_tuning.jsonl"
HELD_OUT = [HERE / "distil_labels.jsonl", HERE / "distil_held_out.jsonl"]


class Message(NamedTuple):
    text: str
    keep: bool


def labelled(path: Path) -> list[Message]:
    """Reads JSON lines with `text` and `keep`, or plain lines that start with `+` (keep) or `-`."""
    lines = path.read_text(encoding="utf-8").splitlines()
    if path.suffix == ".jsonl":
        return [Message(row["text"], row["keep"]) for row in map(json.loads, lines)]
    return [Message(line[1:].strip(), line[0] == "+") for line in lines if line.startswith(("+", "-"))]


def beam_messages(folder: Path, role: str) -> Iterator[str]:
    for path in sorted(folder.glob("*.jsonl")):
        for line in path.read_text(encoding="utf-8").splitlines():
            yield from (each["content"] for each in json.loads(line)["messages"] if each["role"] == role)


def locomo_turns(folder: Path) -> Iterator[str]:
    for path in sorted(folder.glob("*.json")):
        for name, turns in json.loads(path.read_text(encoding="utf-8")).items():
            if name.removeprefix("session_").isdigit():
                yield from (turn["text"] for turn in turns)


def report_accuracy(path: Path) -> None:
    outcomes = Counter((message.keep, bool(statements(message.text))) for message in labelled(path))
    right, wrong, missed = outcomes[True, True], outcomes[False, True], outcomes[True, False]
    print(
        f"{path.name:24}{outcomes.total():5} messages  {right} of {right + missed} caught, {wrong} picked wrongly  "
        f"precision {right / max(right + wrong, 1):.3f}  recall {right / max(right + missed, 1):.3f}"
    )


def report_rate(name: str, picked: list[bool]) -> None:
    print(f"{name:24}{len(picked):5} messages  {sum(picked)} picked ({sum(picked) / max(len(picked), 1):.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("typed", type=Path, nargs="?", help="one more set: a message a line, after + (keep) or -")
    parser.add_argument("--beam", type=Path, help="a folder of BEAM chats, one JSON lines file each")
    parser.add_argument("--locomo", type=Path, help="a folder of LoCoMo conversations, one JSON file each")
    parser.add_argument("--mistakes", action="store_true", help="print what the rules get wrong in the tuning set")
    given = parser.parse_args()

    for path in filter(None, [TUNING, *HELD_OUT, given.typed]):
        report_accuracy(path)
    if given.beam:
        report_rate("BEAM, the user", [bool(statements(text)) for text in beam_messages(given.beam, "user")])
        # Distilling takes only facts from an assistant's reply.
        replies = map(statements, beam_messages(given.beam, "assistant"))
        report_rate("BEAM, the assistant", [any(each.kind == "fact" for each in found) for found in replies])
    if given.locomo:
        report_rate("LoCoMo", [bool(statements(text)) for text in locomo_turns(given.locomo)])
    if given.mistakes:
        for message in labelled(TUNING):
            if message.keep != bool(statements(message.text)):
                print("missed" if message.keep else "picked", message.text)


if __name__ == "__main__":
    main()
