"""A conversation in ChatGPT's export: a tree, of which the branch that the user last saw is kept."""

import re
from collections.abc import Iterator

from vault.conversations.sources.found import Said
from vault.conversations.sources.gathering import Gatherer, derived_id, harmless, unique_id
from vault.conversations.sources.loose_json import Object, as_object, as_text, as_texts, as_time

HOST = "chatgpt"
_HIDDEN = ("is_visually_hidden_from_conversation", "is_user_system_message", "is_thinking_preamble_message")
# Between characters of private use stand a citation or a widget, or an entity with its name in second place.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_MARKUP = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]")


def turns_of(conversation: Object) -> Iterator[Said]:
    if conversation.get("is_do_not_remember"):
        return
    title, began = as_text(conversation.get("title")), as_time(conversation.get("create_time"))
    turns = Gatherer(HOST, as_text(conversation.get("conversation_id") or conversation.get("id")), title=title)
    for node, message in _branch(as_object(conversation.get("mapping")), as_text(conversation.get("current_node"))):
        content, role = as_object(message.get("content")), as_object(message.get("author")).get("role")
        if content.get("content_type") not in ("text", "multimodal_text") or not _is_shown(message):
            continue
        text = "\n".join(as_texts(content.get("parts")))  # of the objects among them, only speech has a text
        if role == "user":
            key, created = as_text(message.get("id")) or as_text(node), as_time(message.get("create_time")) or began
            turns.conversation = turns.conversation or derived_id(key, created, harmless(text))
            turns.user(unique_id(key, turns.conversation), text, created)
        elif role == "assistant":
            turns.reply(_MARKUP.sub("", _ENTITY.sub(r"\1", text)))
    yield from turns.close()


def _is_shown(message: Object) -> bool:
    return message.get("recipient") in ("all", None) and not any(map(as_object(message.get("metadata")).get, _HIDDEN))


def _branch(mapping: Object, last: str) -> list[tuple[str, Object]]:
    def message(node: str) -> Object:
        return as_object(as_object(mapping[node]).get("message"))

    if last not in mapping:
        last = max(reversed(mapping), key=lambda node: as_time(message(node).get("create_time")) or 0, default="")
    branch: dict[str, Object] = {}
    while last in mapping and last not in branch:
        branch[last] = message(last)
        last = as_text(as_object(mapping[last]).get("parent"))
    return list(reversed(branch.items()))
