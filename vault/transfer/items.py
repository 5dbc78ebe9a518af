"""What a reader makes of a file, whatever its format. Nothing here is masked or checked against limits yet."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

MARKDOWN_TITLE = "# memseal export"
EXPORT_VERSION = 1
WHOLE_FILE = 0


@dataclass(frozen=True)
class Position:
    line: int  # from 1; in a JSON document, the item's number; WHOLE_FILE for a file that is left out
    file: str | None = None  # only when a folder is imported: the path from there, with forward slashes


@dataclass
class Item:
    place: Position
    text: str
    kind: str | None = None
    tags: list[str] = field(default_factory=list)
    created: int | None = None
    # sensitivity and, where JSON Lines gives them, scope, evidence and ttl_days
    options: dict[str, Any] = field(default_factory=dict)
    expires: int | None = None  # a time, like `created`; it may have passed
    summary: str | None = None  # the file's own description of it, which stands for a long text in a briefing
    outdated: bool = False  # the file says that it no longer holds, as of a superseded decision: to be rated so
    # Decision records go by numbers within their folder. A successor may have no word in common with what it replaces.
    decision: int | None = None  # the record's number, on the piece that states what was decided
    replaced_by: int | None = None  # the number of the record that its status names as its successor
    person: str | None = None  # whose it is; where a file has several people, the reader has put it in the text


@dataclass
class Relation:
    place: Position
    subject: str
    relation: str
    object: str


@dataclass
class Entity:
    """Its observations are items that name it. A reader yields them here only, and not on their own."""

    place: Position
    name: str
    type: str | None
    observations: list[Item]


@dataclass
class Skip:
    place: Position
    reason: str  # never quotes the file's text
    on_purpose: bool = False  # it was understood and is not wanted, like a deleted record: the file is not at fault


@dataclass
class History:
    """One record of memseal's own export, as it stands there."""

    place: Position
    record: Any


Found = Item | Relation | Entity | Skip | History


@dataclass
class Reading:
    format: str
    found: Iterable[Found]  # can be gone through once
    total: int | None  # about how many there are, for a progress bar
    unused_columns: list[str] = field(default_factory=list)
