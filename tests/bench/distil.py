"""Precision and recall of the distilling rules on held-out, model-labelled messages.

A message counts as picked when it yields any statement. Misses are not printed: tuning on them would spoil the set.
"""

import json
from collections import Counter
from pathlib import Path

from vault.curation.statements import statements

LABELS = Path(__file__).with_name("distil_labels.jsonl")


def main() -> None:
    messages = [json.loads(line) for line in LABELS.read_text(encoding="utf-8").splitlines()]
    outcomes = Counter((message["keep"], bool(statements(message["text"]))) for message in messages)
    right, wrong, missed = outcomes[True, True], outcomes[False, True], outcomes[True, False]
    print(f"messages   {len(messages)} model-labelled, {right + missed} to keep")
    print(f"picked     {right} rightly, {wrong} wrongly; {missed} missed")
    print(f"precision  {right / max(right + wrong, 1):.3f}")
    print(f"recall     {right / (right + missed):.3f}")


if __name__ == "__main__":
    main()
