"""Cursor's agent transcripts, whose lines have no ids, and whose folder is known only by a name made from its path."""

import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path

from vault.base import times
from vault.conversations.sources import tool_calls
from vault.conversations.sources.gathering import derived_id, harmless
from vault.conversations.sources.growing_file import GrowingFile, LineReader
from vault.conversations.sources.loose_json import Object, as_object, as_objects, as_text, as_texts

_QUERY, _END_OF_QUERY = "<user_query>", "</user_query>"
_CONTEXT = re.compile(r"\s*(?:<(?:timestamp|rules|[a-z]+(?:_[a-z]+)+)[\s>]|\[Previous conversation summary)")
_TIME = re.compile(r"<timestamp>\w+, (\w{3})\w* (\d+, \d{4}, \d+:\d\d [AP]M) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)")
_WHERE_REASONING_WAS = re.compile(r"^\[REDACTED\]$|\[REDACTED\]\s*\Z", re.MULTILINE)


class CursorReader(LineReader):
    host = "cursor"

    def __init__(self, file: GrowingFile) -> None:
        super().__init__(file)
        self._prompts = count if isinstance(count := file.noted.get("prompts"), int) else 0
        path = file.path
        self.turns.conversation = as_text(path.parent.name if path.stem == "transcript" else path.stem)
        self.turns.folder = self.turns.folder or as_text(_folder_of(path))

    def take(self, record: Object) -> bool:
        role, content = record.get("role"), as_object(record.get("message")).get("content")
        blocks = as_objects(content) or [{"text": content}]
        if role == "user":
            if not any(block.get("type") == "tool_result" for block in blocks):
                self._user("\n".join(as_texts(blocks)))
        elif role == "assistant":
            for block in blocks:
                if block.get("type") == "tool_use":
                    self.turns.used_tool(tool_calls.deeds(block.get("name"), block.get("input")))
                else:
                    self.turns.reply(_WHERE_REASONING_WAS.sub("", "".join(as_texts(block))))
        elif record.get("type") == "turn_ended":
            self.turns.at_work(False)
        else:
            return role in ("system", "tool")
        return True

    def _user(self, text: str) -> None:
        context, has_query, query = text.rpartition(_QUERY)  # the last, since an attached file could hold the tag
        if has_query or not _CONTEXT.match(text):
            prompt = query.rpartition(_END_OF_QUERY)[0] if _END_OF_QUERY in query else query
            key = derived_id(self.turns.conversation, self._prompts, harmless(prompt))
            self.turns.user(key, prompt, _time_in(context), self.bookmark(prompts=self._prompts))
            self._prompts += 1


def _time_in(context: str) -> int | None:
    if not (found := _TIME.search(context)):
        return None
    month, rest, sign, hours, minutes = found.groups()
    ahead = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    try:
        moment = datetime.strptime(f"{month} {rest}", "%b %d, %Y, %I:%M %p")
        return times.milliseconds(moment.replace(tzinfo=timezone(-ahead if sign == "-" else ahead)))
    except (ValueError, OverflowError):
        return None


def _folder_of(transcript: Path) -> str:
    """Where two folders fit the name and git does not decide, the name stands in: a guess could mix two projects."""
    name = next((each.parent.name for each in transcript.parents if each.name == "agent-transcripts"), "") or "cursor"
    words = _words(name)
    if os.name == "nt" and words:
        fitting = list(_fitting(Path(f"{words[0].upper()}:/"), words[1:]))
    else:
        fitting = list(_fitting(Path("/"), words)) if words else []
    if len(fitting) > 1:
        fitting = [folder for folder in fitting if os.path.lexists(folder / ".git")]
    return str(fitting[0]) if len(fitting) == 1 else name


def _words(name: str) -> list[str]:
    return re.findall("[a-z0-9]+", name.lower())


def _fitting(folder: Path, words: list[str]) -> Iterator[Path]:
    try:
        if not words:
            yield from [folder] if folder.is_dir() else []
            return
        for entry in folder.iterdir():
            if (own := _words(entry.name)) and own == words[: len(own)]:
                yield from _fitting(entry, words[len(own) :])
    except OSError:
        return
