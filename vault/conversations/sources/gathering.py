"""From the messages of a conversation, in their order, to its turns. Every reader goes through this."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from vault.base import prompts
from vault.conversations.sources.found import Bookmark, Said
from vault.conversations.sources.loose_json import as_text

LONGEST_LINE = 400  # for a command or a changed file, in characters
MAX_REPLY = 16_000_000  # in characters; what an assistant goes on to say in the same turn is left out
_SHORTEST_RANDOM_ID = 20
_TEXT, _COMMAND, _CHANGE = "", "$ ", "changed: "


class Gatherer:
    """A turn is ready when the next one begins, or when `close` is called."""

    def __init__(self, host: str, conversation: str = "", folder: str = "", title: str = "") -> None:
        self.host, self.conversation, self.folder, self.title = host, conversation, folder, title
        self.has_private = False  # hosts make a title from what the user said, so it is then left out
        self._ready: list[Said] = []
        self._open: Said | None = None
        self._pieces: list[tuple[str, str]] = []
        self._length = 0

    def user(self, key: str, prompt: str, created: int | None, bookmark: Bookmark | None = None) -> None:
        """A message with no text, such as a picture, begins a turn too. A host's notice does not."""
        words, is_private = prompts.persons_words(prompt), prompts.has_private(prompt)
        if not words and prompt.strip() and (prompts.is_notice(prompt) or not is_private):
            return
        self.at_work(False)
        self._end_turn()
        self.has_private |= is_private
        if words or not is_private:
            self._open = Said(self.host, self.conversation, key, words, "", created, "", self.folder, False, bookmark)

    def reply(self, text: str) -> None:
        if text.strip():
            self._add(_TEXT, text)
            self.at_work(False)

    def ran(self, command: Any) -> None:
        self._add(_COMMAND, as_text(command))

    def changed(self, path: Any) -> None:
        self._add(_CHANGE, as_text(path))

    def at_work(self, is_at_work: bool = True) -> None:
        if self._open:
            self._open.is_finished = not is_at_work

    def ready(self) -> Iterator[Said]:
        ready, self._ready = self._ready, []
        return iter(ready)

    def close(self) -> Iterator[Said]:
        self._end_turn()
        return self.ready()

    def _add(self, kind: str, text: str) -> None:
        if self._open and text and self._length <= MAX_REPLY:
            self._pieces.append((kind, text))
            self._length += len(text)

    def _end_turn(self) -> None:
        if said := self._open:
            said.assistant = _whole_reply(self._pieces)
            said.title = "" if self.has_private else prompts.without_private(self.title).strip()
            if said.user or said.assistant:
                self._ready.append(said)
        self._open, self._pieces, self._length = None, [], 0


def derived_id(*parts: str | int | None) -> str:
    """For what its source gives no id. Any said text among the parts must come from `harmless`."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def unique_id(given: str, conversation: str) -> str:
    """A random id names its message in every copy of a conversation. A short one may be used in others too."""
    return given if len(given) >= _SHORTEST_RANDOM_ID else derived_id(conversation, given)


def harmless(text: str) -> str:
    """A text of which a hash confirms no guess at a secret, and which is the same with any line ends."""
    return " ".join(_masked(prompts.without_private(text).replace("\r\n", "\n")).split())


def _masked(text: str) -> str:
    from vault.masking.engine import mask

    return mask(text).text


def _whole_reply(pieces: list[tuple[str, str]]) -> str:
    lines, changed = [], set()
    for (kind, _), text in zip(pieces, prompts.pieces_without_private([text for _, text in pieces]), strict=True):
        if (text := text.strip()) and not (kind == _CHANGE and text in changed):
            lines.append(kind + _one_line(text) if kind else text)
        if kind == _CHANGE:
            changed.add(text)
    return "\n".join(lines)


def _one_line(text: str) -> str:
    if len(text) <= LONGEST_LINE and text.isprintable():
        return text
    # The masker would not know a secret that has lost its end or its line breaks.
    line = " ".join(_masked(text).split())
    # Nor would the owner's own rules, which run later, so no word is cut either.
    return line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE].rpartition(' ')[0]} …".lstrip()
