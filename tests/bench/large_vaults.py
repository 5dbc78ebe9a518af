"""Vaults with as many passages of conversations as are asked for, beside some memories. They are kept between runs.

The text is BEAM's chats over and over. In each copy the numbers are new, and half of the sentences of a message are
others from its chat, so that hardly two passages are alike. The model embeds the first 100,000 passages. Each later
vector is the sum of the model's vectors for the passage's sentences, weighed by their lengths.
"""

import itertools
import random
import re
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from unittest import mock

import common
import conversations
import numpy as np

from vault import Vault
from vault.conversations import turn_indexing
from vault.search.embedding.default import DefaultEmbedder
from vault.search.embedding.embedder import unit

EMBEDDED_WHOLE = 100_000
TURNS_IN_A_CONVERSATION, CONVERSATIONS_APART = 10, timedelta(hours=1)
OPTIONS = {
    "beam": {"type": Path, "required": True, "help": "a folder of BEAM chats"},
    "passages": {"type": int, "nargs": "+", "default": [100_000, 1_000_000]},
    "memories": {"type": int, "default": 10_000},
}


def chats(given):
    return [conversations.beam_chat(given.beam, int(path.stem)) for path in sorted(given.beam.glob("*.jsonl"))]


def turns_of(chat):
    """Each as the user's message and the reply."""
    pairs = itertools.pairwise(message for each in chat for message in each["messages"])
    return [(first["content"], then["content"]) for first, then in pairs if first["role"] == "user" != then["role"]]


def turns(given):
    return [turn for chat, _ in chats(given) for turn in turns_of(chat)]


def sentences(text):
    return re.findall(r".*?(?:[.!?]\s+|\n\s*|$)", text)[:-1]


def varied_turns(given):
    """Without end. The first copy is BEAM as it is."""
    yield from turns(given)
    pick, of_chats = random.Random(1), [turns_of(chat) for chat, _ in chats(given)]

    def varied(text, others):
        mixed = "".join(pick.choice(others) if pick.random() < 0.5 else each for each in sentences(text))
        return re.sub(r"\d", lambda _: pick.choice("0123456789"), mixed)

    for its_turns in itertools.cycle(of_chats):
        sides = [[each for text in side for each in sentences(text + "\n")] for side in zip(*its_turns, strict=True)]
        yield from (tuple(map(varied, turn, sides)) for turn in its_turns)


def made_conversations(given, first_passage, last_passage):
    passages, source = 0, varied_turns(given)
    for number in itertools.count():
        if passages >= last_passage:
            return
        said = list(itertools.islice(source, TURNS_IN_A_CONVERSATION))
        start = conversations.START + number * CONVERSATIONS_APART
        times = (conversations.iso(start + timedelta(minutes=minute)) for minute in itertools.count())
        if passages >= first_passage:
            messages = [message for turn in said for message in conversations.messages(*turn, next(times))]
            yield {"id": str(number), "title": said[0][0][:60], "messages": messages}
        passages += sum(len(turn_indexing.passages_of({"user": user, "assistant": reply})) for user, reply in said)


def embedding_by_sentences():
    known, embed = {}, DefaultEmbedder.passages

    def passages(embedder, texts, *, patient=False):
        parts = [[re.sub(r"\d", "1", each).strip() for each in sentences(text)] for text in texts]
        if new := list({part: None for each in parts for part in each if part not in known}):
            known.update(zip(new, embed(embedder, new), strict=True))
        return unit(np.array([sum(known[part] * len(part) for part in each) for each in parts]))

    return mock.patch.object(DefaultEmbedder, "passages", passages)


def with_passages(given, passages):
    home, is_small = given.scratch / f"turns-{passages}-{given.memories}", passages <= EMBEDDED_WHOLE
    if (done := home.with_suffix(".done")).exists():
        return home
    common.copy_of(common.vault_of(given, given.memories) if is_small else with_passages(given, EMBEDDED_WHOLE), home)
    lines = made_conversations(given, 0 if is_small else EMBEDDED_WHOLE, passages)
    with Vault.open(home) as vault:
        vault.import_conversations([common.write_lines(given.scratch / "turns.jsonl", lines)])
        with nullcontext() if is_small else embedding_by_sentences():
            vault.reembed()
    done.touch()
    return home
