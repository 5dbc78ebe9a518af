"""Our own JSON Lines, which any tool can write: a conversation to a line, with `messages` of `role` and `content`."""

import re
from collections.abc import Iterator
from typing import Any

from vault.base import prompts
from vault.conversations.sources.found import Said
from vault.conversations.sources.gathering import Gatherer, derived_id, harmless
from vault.conversations.sources.loose_json import Object, as_objects, as_text, as_texts, as_time

HOST = "jsonl"
_USERS = ("user", "human")
_ASSISTANTS = ("assistant", "ai", "model", "bot", "gpt")
_LEFT_OUT = ("system", "developer", "tool", "function", "tool_result", "ipython", "observation")
_OPENING = re.compile(r"\s*+(?:\S++\s*+){0,80}+")
_WORDS_OF_AN_OUTLINE = 30
_TIMES = ("created", "created_at", "timestamp", "time")


def is_conversation(value: Object) -> bool:
    return any(_role(message) in _USERS and "content" in message for message in as_objects(value.get("messages")))


def has_an_unknown_role(conversation: Object) -> bool:
    roles = map(_role, as_objects(conversation.get("messages")))
    return any(role not in (*_USERS, *_ASSISTANTS, *_LEFT_OUT) for role in roles)


def turns_of(conversation: Object) -> Iterator[Said]:
    """An id such as "7" is unique in one file at most, so each key comes from all that the user has said up to it."""
    turns = Gatherer(HOST, title=as_text(conversation.get("title")))
    given = conversation.get("id")
    key = name = harmless(str(given) if isinstance(given, int) else as_text(given))
    for message, replies in _exchanges(as_objects(conversation.get("messages"))):
        prompt, written = _text(message), _time_as_written(message) or _time_as_written(conversation)
        # A reply may be added later, so it is part of a key only where nothing else tells two turns apart.
        is_told_apart = written or name
        reply = "" if is_told_apart else _outline("\n".join(replies[:1]))
        key = derived_id(key, _in_any_zone(written), harmless(prompt), reply)
        turns.conversation = turns.conversation or key
        turns.user(key, prompt, as_time(written))
        for text in replies:
            turns.reply(text)
        yield from turns.ready()
    yield from turns.close()


def _outline(reply: str) -> str:
    """Its first words, and how many it has. To mask all of it for a key would be most of the time of reading.

    Far more is masked than is used, so that a secret of several words is not cut short before it is found.
    """
    reply = prompts.without_private(reply)
    opening = found[0] if (found := _OPENING.match(reply)) else ""
    return " ".join([*harmless(opening).split()[:_WORDS_OF_AN_OUTLINE], str(len(reply.split()))])


def _exchanges(messages: list[Object]) -> list[tuple[Object, list[str]]]:
    exchanges: list[tuple[Object, list[str]]] = []
    for message in messages:
        role = _role(message)
        is_result = any(part.get("type") == "tool_result" for part in as_objects(message.get("content")))
        if role in _USERS and not is_result:
            exchanges.append((message, []))
        elif role in _ASSISTANTS and exchanges and (text := _text(message)):
            exchanges[-1][1].append(text)
    return exchanges


def _role(message: Object) -> str:
    return as_text(message.get("role")).strip().lower()


def _text(message: Object) -> str:
    return "\n".join(as_texts(message.get("content")))


def _time_as_written(holder: Object) -> Any:
    return next((holder[name] for name in _TIMES if as_time(holder.get(name)) is not None), None)


def _in_any_zone(written: Any) -> int | None:
    """The same on every device, so a time without a zone is taken for UTC here."""
    is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", str(written))
    in_utc = as_time(f"{written}T00:00Z" if is_day else f"{written}Z") if "-" in str(written) else None
    return in_utc or as_time(written)
