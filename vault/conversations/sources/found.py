"""What the readers of transcripts and exports yield. None of it is masked yet."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

Bookmark = dict[str, Any]  # JSON by which a reader goes on in a transcript. It holds nothing that was said.


class Transcript(NamedTuple):
    """A file of conversations: a host's transcript or database, an export, or our own JSON Lines."""

    path: Path
    host: str
    size: int
    modified: int  # in nanoseconds since the epoch


@dataclass
class Said:
    """One message of the user's, and all that the assistant said in reply."""

    host: str
    conversation: str  # the source's name for it
    key: str  # the same wherever and whenever this turn is read, and different for every other turn of its host
    user: str
    assistant: str  # with a line for each command that it ran and each file that it changed
    created: int | None  # when the user spoke, if the source tells
    title: str = ""  # only one that the source gives
    folder: str = ""  # where it ran, if in any
    is_finished: bool = True  # False while the assistant is at work on it, or was stopped in the middle
    bookmark: Bookmark | None = None  # from which this turn, and all that follows it, can be read again


class Skipped(NamedTuple):
    """A line, a conversation or a whole file that could not be used."""

    path: Path
    line: int  # or the number of a conversation in an export; 0 for a whole file
    reason: str  # it never quotes the file


Found = Said | Skipped
