"""Made-up transcripts and exports, in the shapes that their sources write. A turn is (user, assistant, ISO time)."""

import json
import re
import uuid
import zipfile
from datetime import datetime


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def new_id():
    return str(uuid.uuid4())


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def claude_line(kind, content, folder="/work/shop", session="s1", time="2026-03-01T09:00:00Z", **more):
    line = {"parentUuid": None, "isSidechain": False, "type": kind, "message": {"role": kind, "content": content}}
    return line | {"uuid": new_id(), "timestamp": time, "cwd": str(folder), "sessionId": session} | more


def claude_code(home, folder, session, turns):
    """Writes or appends. A user of None adds to the last turn's reply, and an assistant of None has not answered."""
    lines = []
    for user, assistant, time in turns:
        if user is not None:
            lines.append(claude_line("user", user, folder, session, time))
        if assistant is not None:
            lines.append(claude_line("assistant", [{"type": "text", "text": assistant}], folder, session, time))
    return append(home / ".claude/projects" / re.sub(r"\W", "-", str(folder)) / f"{session}.jsonl", lines)


def own_conversation(turns, **fields):
    messages = []
    for user, assistant, time in turns:
        messages.append({"role": "user", "content": user} | ({"created": time} if time else {}))
        messages += [] if assistant is None else [{"role": "assistant", "content": assistant}]
    return fields | {"messages": messages}


def chatgpt_message(role, *parts, time=None, **more):
    content = {"content_type": "text", "parts": list(parts)}
    message = {"id": new_id(), "author": {"role": role}, "create_time": time and seconds(time), "content": content}
    return message | {"recipient": "all", "metadata": {}} | more


def chatgpt_tree(messages, **fields):
    mapping, last = {"root": {"id": "root", "message": None, "parent": None}}, "root"
    for message in messages:
        mapping[message["id"]] = {"id": message["id"], "message": message, "parent": last}
        last = message["id"]
    return {"title": None, "mapping": mapping, "current_node": last, "conversation_id": new_id()} | fields


def chatgpt_conversation(turns, **fields):
    messages = []
    for user, assistant, time in turns:
        messages += [chatgpt_message("user", user, time=time), chatgpt_message("assistant", assistant, time=time)]
    return chatgpt_tree(messages, **fields)


def claude_ai_conversation(turns, **fields):
    messages = [
        {"uuid": new_id(), "text": text, "content": [{"type": "text", "text": text}], "sender": by, "created_at": time}
        for user, assistant, time in turns
        for by, text in (("human", user), ("assistant", assistant))
    ]
    return {"uuid": new_id(), "name": "", "chat_messages": messages} | fields


def export_zip(path, conversations, name="conversations.json"):
    """Writes the zip, or adds a file to it."""
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, json.dumps(conversations))
    return path
