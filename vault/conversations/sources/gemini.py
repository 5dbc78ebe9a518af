"""Gemini CLI's sessions: a log in which later lines rewrite or take back earlier ones, and once a single object."""

import hashlib
import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from vault.base import prompts
from vault.conversations.sources import limits, tool_calls
from vault.conversations.sources.found import Bookmark, Found, Said, Skipped
from vault.conversations.sources.gathering import COMMAND, Gatherer, Piece, unique_id
from vault.conversations.sources.growing_file import GrowingFile
from vault.conversations.sources.loose_json import Object, as_object, as_objects, as_text, as_texts, as_time, parsed

HOST = "gemini"
_KINDS = ("user", "gemini", "info", "warning", "error")
_HOSTS_OWN = re.compile(
    r"\s*(?:<session_context>|This is the Gemini CLI\. We are setting up|I ran the following shell command:"
    r"|Here is (?:the user's editor context|a summary of changes in the user's editor)|System: (?:Potential|Please)"
    r"|(?:Please continue\.|Got it\. Thanks for the (?:additional )?context!)\Z"
    r"|\[The previous response was interrupted)"
)
_END_OF_SUMMARY = "</state_snapshot>"


class _Logged(NamedTuple):
    """What is kept of a message. One that is left out has no kind, and holds its place for a rewind."""

    kind: str = ""
    text: str = ""
    time: int | None = None
    deeds: list[Piece] | None = None  # None if it called no tool
    is_from_model: bool = False  # and not copied from the history
    bookmark: Bookmark | None = None


def read(file: GrowingFile) -> Iterator[Found]:
    session = _Log(file)
    for record in [file.whole()] if file.is_spread() else file.records():
        if isinstance(record, Skipped):
            yield record
        elif not session.take(record):
            yield file.skipped()
        if session.is_subagents:
            return
        if session.held > limits.MAX_HELD:  # a rewind that reaches further back than this is not honoured
            yield from session.give_out(keeps_last=True)
    yield from session.give_out(keeps_last=False)
    yield from session.turns.close()


class _Log:
    def __init__(self, file: GrowingFile) -> None:
        self._file = file
        self._messages: dict[str, _Logged] = {}
        self.held, self.is_subagents = 0, False
        self.turns = Gatherer(HOST, as_text(file.noted.get("conversation")), _folder_of(file.path))
        self.turns.has_private = bool(file.noted.get("has_private"))

    def take(self, record: Object) -> bool:
        """False for a line of an unknown kind."""
        if "$rewindTo" in record:
            first = as_text(record["$rewindTo"])  # if it is not here, it lies before all that is
            kept = takewhile(lambda id: id != first, self._messages) if first in self._messages else ()
            self._messages = {id: self._messages[id] for id in kept}
        elif "$patch" in record:
            self._leave_out_copies(as_texts(as_object(record["$patch"]).get("removeIds")))
        elif "$set" in record or "sessionId" in record:
            self._set(as_object(record.get("$set", record)))
        elif record.get("type") in _KINDS:
            self._add(record)
        else:
            return False
        return True

    def give_out(self, *, keeps_last: bool) -> Iterator[Said]:
        turns, messages = self.turns, list(self._messages.items())
        turns.conversation = turns.conversation or as_text(self._file.path.stem)
        turns.has_private |= any(prompts.has_private(message.text) for _, message in messages)
        first = self._file.noted.get("first")  # one line may hold many turns
        start = next((number for number, (id, _) in enumerate(messages) if id == first), 0)
        end = len(messages) - keeps_last
        for id, message in messages[start:end]:
            if message.kind == "user":
                noted = {"conversation": turns.conversation, "has_private": turns.has_private, "first": id}
                bookmark = {**(message.bookmark or {}), "noted": noted}
                turns.user(unique_id(id, turns.conversation), message.text, message.time, bookmark)
            elif message.kind == "gemini":
                turns.at_work()
                turns.reply(message.text)
                if message.deeds is not None:
                    turns.used_tool(message.deeds)
            elif message.kind == "error":
                turns.at_work(False)
            yield from turns.ready()
        self._messages, self.held = dict(messages[end:]), 0

    def _set(self, fields: Object) -> None:
        self.turns.conversation = as_text(fields.get("sessionId")) or self.turns.conversation
        self.turns.title = as_text(fields.get("summary")) or self.turns.title
        self.is_subagents |= fields.get("kind") == "subagent"
        if isinstance(fields.get("messages"), list):
            self._replace(as_objects(fields["messages"]))

    def _replace(self, history: list[Object]) -> None:
        """What a compaction drops was said all the same, as is a prompt that a resume drops for our hook's text."""
        before = self._messages
        if before and any(_is_summary(_text_of(message)) for message in history):
            self._messages |= {id: _Logged() for each in history if (id := as_text(each.get("id"))) not in before}
            return
        prompt_of = {reply: id for id, reply in pairwise(before) if "<hook_context>" in before[id].text}
        self._messages = {}
        for message in history:
            if (prompt := prompt_of.get(as_text(message.get("id")))) and prompt not in self._messages:
                self._messages[prompt] = before[prompt]
            self._add(message, before)

    def _add(self, message: Object, before: dict[str, _Logged] | None = None) -> None:
        id = as_text(message.get("id")) or f"{self._file.line} {len(self._messages)}"
        kind, text, parts = as_text(message.get("type")), _text_of(message), as_objects(message.get("content"))
        earlier = (self._messages if before is None else before).get(id)
        if _HOSTS_OWN.match(text) or _is_summary(text) or any("functionResponse" in part for part in parts):
            self._messages[id] = _Logged()
            return
        calls = as_objects(message.get("toolCalls"))
        deeds = [deed for call in calls for deed in _deeds(call)] if calls else None
        bookmark = earlier.bookmark if earlier else self._file.bookmark() if kind == "user" else None
        is_from_model = kind == "gemini" and ("model" in message or not parts)
        self._messages[id] = _Logged(kind, text, as_time(message.get("timestamp")), deeds, is_from_model, bookmark)
        self.held += len(text) + sum(len(deed.text) for deed in deeds or [])

    def _leave_out_copies(self, removed: list[str]) -> None:
        """A compaction logs the latest messages again under new ids, and then removes all the old ones.

        The removal itself is not followed: it says what the model is sent from now on, and not what was said.
        """
        old = set(removed)
        last = list(
            takewhile(lambda id: id not in old and not self._messages[id].is_from_model, reversed(self._messages))
        )
        if removed and any(self._messages[id].kind == "gemini" for id in last):
            self._messages |= dict.fromkeys(last, _Logged())


def _text_of(message: Object) -> str:
    """`displayContent` is what the user typed, before a command or a file's name was expanded."""
    parts = as_texts(message.get("displayContent")) or as_texts(message.get("content"))
    return ("\n" if message.get("type") == "user" else "").join(parts)


def _is_summary(text: str) -> bool:
    return text.rstrip().endswith(_END_OF_SUMMARY)


def _deeds(call: Object) -> list[Piece]:
    status = call.get("status")
    deeds = [] if status == "cancelled" else tool_calls.deeds(call.get("name"), call.get("args"))
    return [deed for deed in deeds if deed.kind == COMMAND or status != "error"]


def _folder_of(session: Path) -> str:
    """A project's own folder is named by a word from projects.json, or in older releases by a hash of its path."""
    own = session.parent.parent
    if root := _small_file(own / ".project_root").strip():
        return root
    registry = as_object(parsed(_small_file(own.parent.parent / "projects.json")))
    for root, word in as_object(registry.get("projects")).items():
        if own.name in (word, hashlib.sha256(as_text(root).encode()).hexdigest()):
            return as_text(root) or HOST
    return as_text(own.name) or HOST


def _small_file(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > limits.MAX_HELD:
            return ""
        return as_text(path.read_text("utf-8-sig", "replace"))
    except OSError:
        return ""
