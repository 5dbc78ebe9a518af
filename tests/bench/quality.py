"""Evidence recall on LoCoMo through the public interface, what each signal adds, and the weak-match warning."""

import os
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import common

from vault import Vault
from vault.base.inputs import folded
from vault.memories import suspects
from vault.search import query, ranking
from vault.search.embedding.embedder import unit

TOP = {"fact": 5, "event": 10}
WITHOUT = {
    "pooling by rarity": lambda: mock.patch.object(query, "pooled_by_rarity", lambda _, q: unit(q.vectors.mean(0))),
    "common direction": lambda: mock.patch.object(query, "without_common_direction", lambda _, vector: vector),
    "guessing what is replaced": lambda: mock.patch.object(suspects, "successor", lambda *_: None),
    **{
        name: lambda name=name: mock.patch.dict(ranking.WEIGHTS, {name: 0})
        for name in ("keywords", "literal", "verbatim", "nearby", "sitting", "date", "question")
    },
}
UNRELATED = [
    "which port does the staging database use?",
    "how do I rotate the TLS certificate?",
    "what is our policy on force pushes?",
    "why does the linker fail on ARM?",
    "what is the boiling point of ethanol?",
    "who signs off expense reports?",
    "when is the VAT return due?",
    "how are feature flags named?",
    "what timeout does the load balancer have?",
    "which compiler version does CI pin?",
]


def build(folder, conversation, kind):
    vault, evidence = Vault.open(tempfile.mkdtemp(dir=folder)), {}
    for text, _, ids in conversation[kind]:
        evidence.setdefault(folded(text), set()).update(ids)
    lines = ({"text": text, "kind": kind, "created": created} for text, created, _ in conversation[kind])
    vault.import_file(common.write_lines(Path(folder) / "lines.jsonl", lines))
    carried = set().union(*evidence.values())
    return vault, evidence, [(text, ids & carried) for text, ids in conversation["questions"] if ids & carried]


def recall_at(built, kind, **options):
    shares = []
    for vault, evidence, questions in built[kind]:
        for question, wanted in questions:
            found = vault.recall(question, TOP[kind], **options).memories
            shares.append(len(wanted & set().union(*(evidence[folded(each.text)] for each in found))) / len(wanted))
    return f"{statistics.mean(shares):.3f}"


def warned(built, kind, questions_for):
    replies = [vault.recall(text) for i, (vault, *_) in enumerate(built[kind]) for text in questions_for(kind, i)]
    return f"{statistics.mean(any('weak' in text for text in reply.warnings) for reply in replies):.0%}"


def main():
    flag = {"action": "store_true"}
    given = common.arguments(__doc__, signals=flag, rerank=flag, model={})
    if given.model:
        os.environ["MEMSEAL_MODEL"] = given.model
    with tempfile.TemporaryDirectory() as folder:
        built = {kind: [build(folder, each, kind) for each in common.conversations(given.locomo)] for kind in TOP}
        common.header("Ranking", "facts, recall@5", "turns, recall@10")
        common.row("Default", *(recall_at(built, kind) for kind in TOP))
        if given.rerank:
            common.row("With `--rerank`", *(recall_at(built, kind, rerank=True) for kind in TOP))
        ablations = {f"Without {name}": [patch] for name, patch in WITHOUT.items()} if given.signals else {}
        for name, patches in {**ablations, "Cosine alone": WITHOUT.values()}.items():
            with ExitStack() as stack:
                for patch in patches:
                    stack.enter_context(patch())
                common.row(name, *(recall_at(built, kind) for kind in TOP))
        common.header("Warned of weak matches", "facts", "turns")
        for name, questions_for in {
            "The conversation's own questions (wrong)": lambda kind, i: [text for text, _ in built[kind][i][2]],
            "Another conversation's questions (right)": lambda kind, i: [text for text, _ in built[kind][i - 1][2]],
            "Questions on other subjects (right)": lambda kind, i: UNRELATED,
        }.items():
            common.row(name, *(warned(built, kind, questions_for) for kind in TOP))


if __name__ == "__main__":
    main()
