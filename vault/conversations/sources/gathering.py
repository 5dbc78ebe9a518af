"""From the messages of a conversation, in their order, to its turns. Every reader goes through this."""

import hashlib
import json
from collections.abc import Iterator
from typing import NamedTuple

from vault.base import prompts
from vault.conversations.sources import limits
from vault.conversations.sources.found import Bookmark, Said

TEXT, COMMAND, CHANGE = "", "$ ", "changed: "
_SHORTEST_RANDOM_ID = 20


class Piece(NamedTuple):
    """A part of a reply: some text, or a deed, which is a command that was run or a file that was changed."""

    kind: str  # with which its line starts
    text: str
    id: str = ""  # of the call or message, if a later line may say that it came to nothing


class Gatherer:
    """A turn is ready when the next one begins, or when `close` is called."""

    def __init__(self, host: str, conversation: str = "", folder: str = "", title: str = "") -> None:
        self.host, self.conversation, self.folder, self.title = host, conversation, folder, title
        self.has_private = False  # hosts make a title from what the user said, so it is then left out
        self._ready: list[Said] = []
        self._open: Said | None = None
        self._pieces: list[Piece] = []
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

    def reply(self, text: str, id: str = "") -> None:
        if text.strip():
            self._add(Piece(TEXT, text, id))
            self.at_work(False)

    def used_tool(self, deeds: list[Piece]) -> None:
        for deed in deeds:
            self._add(deed)
        self.at_work()

    def move_to(self, folder: str) -> None:
        """For later turns, and for one that has only just begun."""
        self.folder = folder or self.folder
        if self._open and not self._pieces:
            self._open.folder = self.folder

    def take_back(self, id: str, *kinds: str) -> None:
        if id:
            self._pieces = [piece for piece in self._pieces if piece.id != id or piece.kind not in kinds]

    def at_work(self, is_at_work: bool = True) -> None:
        if self._open:
            self._open.is_finished = not is_at_work

    def ready(self) -> Iterator[Said]:
        ready, self._ready = self._ready, []
        return iter(ready)

    def close(self) -> Iterator[Said]:
        self._end_turn()
        return self.ready()

    def _add(self, piece: Piece) -> None:
        if self._open and piece.text and self._length <= limits.MAX_HELD:
            self._pieces.append(piece)
            self._length += len(piece.text)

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
    return given if is_random(given) else derived_id(conversation, given)


def is_random(id: str) -> bool:
    return len(id) >= _SHORTEST_RANDOM_ID


def harmless(text: str) -> str:
    """A text of which a hash confirms no guess at a secret, and which is the same with any line ends."""
    return " ".join(_masked(prompts.without_private(text).replace("\r\n", "\n")).split())


def _masked(text: str) -> str:
    from vault.masking.engine import mask

    return mask(text).text


def _whole_reply(pieces: list[Piece]) -> str:
    lines, changed = [], set()
    for piece, text in zip(pieces, prompts.pieces_without_private([each.text for each in pieces]), strict=True):
        if (text := text.strip()) and not (piece.kind == CHANGE and text in changed):
            lines.append(text if piece.kind == TEXT else piece.kind + _one_line(text))
        if piece.kind == CHANGE:
            changed.add(text)
    return "\n".join(lines)


def _one_line(text: str) -> str:
    if len(text) <= limits.LONGEST_DEED and text.isprintable():
        return text
    # The masker would not know a secret that has lost its end or its line breaks.
    line = " ".join(_masked(text).split())
    # Nor would the owner's own rules, which run later, so no word is cut either.
    return line if len(line) <= limits.LONGEST_DEED else f"{line[: limits.LONGEST_DEED].rpartition(' ')[0]} …".lstrip()
