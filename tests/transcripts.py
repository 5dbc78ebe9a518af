"""Made-up transcripts and exports, in the shapes that their sources write. A turn is (user, assistant, ISO time)."""

import json
import re
import sqlite3
import uuid
import zipfile
from datetime import datetime

from vault.conversations import sources
from vault.conversations.sources.found import Skipped


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def new_id():
    return str(uuid.uuid4())


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def claude_line(kind, content, folder="/srv/shop", session="s1", time="2026-03-01T09:00:00Z", **more):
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


def codex_line(kind, time="2026-03-01T09:00:00Z", **payload):
    return {"timestamp": time, "type": kind, "payload": payload}


def codex_message(role, *texts, time="2026-03-01T09:00:00Z", **more):
    content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text} for text in texts]
    return codex_line("response_item", time, type="message", role=role, content=content, **more)


def codex(home, folder, session, turns):
    """Writes or appends, as releases did that gave no ids to messages."""
    path = home / f".codex/sessions/2026/03/01/rollout-2026-03-01T09-00-00-{session}.jsonl"
    lines = [] if path.exists() else [codex_line("session_meta", id=session, cwd=str(folder), source="cli")]
    for user, assistant, time in turns:
        lines += [] if user is None else [codex_message("user", user, time=time)]
        lines += [] if assistant is None else [codex_message("assistant", assistant, time=time)]
    return append(path, lines)


def gemini_message(kind, content, time="2026-03-01T09:00:00Z", **more):
    return {"id": new_id(), "timestamp": time, "type": kind, "content": content} | more


def gemini(home, folder, session, turns):
    own = home / ".gemini/tmp" / re.split(r"\W", str(folder))[-1]
    path = own / f"chats/session-2026-03-01T09-00-{session}.jsonl"
    lines = [] if path.exists() else [{"sessionId": session, "projectHash": "0" * 64, "kind": "main"}]
    for user, assistant, time in turns:
        lines += [] if user is None else [gemini_message("user", [{"text": user}], time)]
        lines += [] if assistant is None else [gemini_message("gemini", assistant, time, model="m")]
    append(path, lines)
    (own / ".project_root").write_text(str(folder))
    return path


def cursor_line(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def cursor(home, folder, session, turns):
    """It leaves the times out, as Cursor often does."""
    lines = []
    for user, assistant, _ in turns:
        lines += [] if user is None else [cursor_line("user", f"<user_query>\n{user}\n</user_query>")]
        lines += [] if assistant is None else [cursor_line("assistant", assistant)]
    name = "-".join(re.findall("[A-Za-z0-9]+", str(folder)))
    return append(home / f".cursor/projects/{name}/agent-transcripts/{session}/{session}.jsonl", lines)


def opencode_database(home):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript("""
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = OFF;
        CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
        CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE IF NOT EXISTS part (id INTEGER PRIMARY KEY, message_id, data);
        CREATE INDEX IF NOT EXISTS part_of_message ON part (message_id);
    """)
    return path, database


def opencode_message(database, folder, session, role, parts, time="2026-03-01T09:00:00Z", **more):
    created = round(seconds(time) * 1000)
    [(count,)] = database.execute("SELECT count(*) FROM message")
    id, data = f"msg_{count:06}{new_id()}", {"role": role, "time": {"created": created, "completed": created}} | more
    row = (session, str(folder), f"New session - {time}", created, created)
    database.execute("INSERT OR IGNORE INTO session VALUES (?, NULL, ?, ?, ?, ?)", row)
    database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (id, session, created, created, json.dumps(data)))
    for part in parts:
        data = {"type": "text", "text": part} if isinstance(part, str) else part
        database.execute("INSERT INTO part VALUES (NULL, ?, ?)", (id, json.dumps(data)))


def opencode(home, folder, session, turns):
    path, database = opencode_database(home)
    for user, assistant, time in turns:
        for role, text in (("user", user), ("assistant", assistant)):
            if text is not None:
                opencode_message(database, folder, session, role, [text], time)
    database.close()
    return path


HOSTS = {"claude-code": claude_code, "codex": codex, "gemini": gemini, "opencode": opencode, "cursor": cursor}


def found_in(path, bookmark=None):
    [transcript] = sources.at([path])
    return list(sources.read(transcript, bookmark))


def texts_in(path, bookmark=None):
    """Each turn's two sides, or the reason for a skip."""
    found = found_in(path, bookmark)
    return [each.reason if isinstance(each, Skipped) else (each.user, each.assistant) for each in found]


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
