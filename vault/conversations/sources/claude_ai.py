"""A conversation in Claude.ai's export."""

from collections.abc import Iterator

from vault.conversations.sources.found import Said
from vault.conversations.sources.gathering import Gatherer, derived_id, harmless, unique_id
from vault.conversations.sources.loose_json import Object, as_objects, as_text, as_texts, as_time

HOST = "claude.ai"


def turns_of(conversation: Object) -> Iterator[Said]:
    turns = Gatherer(HOST, as_text(conversation.get("uuid")), title=as_text(conversation.get("name")))
    for number, message in enumerate(as_objects(conversation.get("chat_messages"))):
        # Beside blocks, `text` also has the reasoning, and a stand-in for each call of a tool.
        text = "\n".join(as_texts(message.get("content") or message.get("text")))
        if message.get("sender") == "human":
            text = text or as_text(message.get("text"))
            created = as_time(message.get("created_at")) or as_time(conversation.get("created_at"))
            turns.conversation = turns.conversation or derived_id(created, harmless(text))
            turns.user(unique_id(as_text(message.get("uuid")) or str(number), turns.conversation), text, created)
        elif message.get("sender") == "assistant":
            turns.reply(text)
    yield from turns.close()
