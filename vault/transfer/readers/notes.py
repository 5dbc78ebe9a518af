"""Memories out of prose: each under its headings, and with the pieces that must stay together rejoined."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from vault.masking.passwords import names_a_secret
from vault.transfer.items import Found, Item, Position, Skip
from vault.transfer.readers import note_kinds
from vault.transfer.readers.fields import memory
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.textfile import MAX_PROSE, too_many

# A longer lead is not repeated. It is never cut short either, since half a secret might escape masking.
MAX_LEAD = 300
MAX_WRITTEN = 4 * MAX_PROSE  # what is repeated in each piece could otherwise multiply a file's size
RULE_FILES = (".mdc", ".cursorrules", ".windsurfrules", ".clinerules")
FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?=[\w-]+(?: [\w-]+){0,2}:|(?:#[^\n]*\n|\n)++[a-z][\w-]*:)(.{0,16000}?)\n---[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
DATED = re.compile(r"\[([^\[\]\n]{1,80})\](?:\s*[-–—:])?\s+")
_NO_DATE = re.compile(r"(?i)date|unknown|unknown date|date unknown|no date|undated|n/a")
_LIKE_A_DATE = re.compile(
    r"(?i)^\d{4}[./-]\d|^\d\d?[./-]\d\d?[./-]\d\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\b(19|20)\d\d\b"
)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*:?")
_UNFINISHED = re.compile(r".*[\w)]")
_STATEMENT_WORDS = 4
_UNSPACED_WORDS = re.compile(r"[\u2e80-\u9fff]{8}")  # as many in Chinese or Japanese
_KEY_EDGE = re.compile(r"-----(BEGIN|END) ")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/=]+$|-----END |(Proc-Type|DEK-Info|Version|Comment): ", re.MULTILINE)


@dataclass
class About:
    """What a file's name and front matter say of all that is in it."""

    title: str = ""
    name: str = ""  # stands in for a title, unless the text has a top heading of its own
    condition: str = ""  # where its rules apply
    kind: str | None = None
    is_note: bool = False  # a person's note on a subject, in which "keep it cool" instructs no agent
    number: int | None = None  # that its name begins with, as a decision record's does
    status: str = ""
    date: str = ""
    properties: dict[str, str] = field(default_factory=dict)  # the rest of the front matter


@dataclass
class Note:
    place: Position
    context: list[str]
    pieces: list[str] = field(default_factory=list)
    kind: str | None = None
    date: str = ""
    marks: dict[str, Any] = field(default_factory=dict)  # further fields of its item


class Notes:
    def __init__(self, about: About, top_headings: list[str]) -> None:
        self.about = about
        self._subject = top_headings[0] if len(top_headings) == 1 else ""
        self._title = about.title or ("" if self._subject else about.name)
        self._notes: list[Note] = []
        self._headings: dict[int, str] = {}
        self._open: Note | None = None
        self._in_key = False
        self._bare_heading: tuple[int, int] | None = None  # its line and level, while nothing stands under it
        self._skips: list[Skip] = []

    def heading(self, line: int, level: int, text: str) -> None:
        if len(text) > MAX_LEAD or _KEY_EDGE.search(text) or self._continues_key(text):
            self.add(line, text, [])
            return
        self._close_sections(level)
        if text and not (level == 1 and re.fullmatch(r"\w+(\.local)?\.md", text)):
            self._headings[level], self._bare_heading = text, (line, level)

    def headings(self) -> list[str]:
        """Those that speak of the text here. A title such as "Guidelines" says little once there are sections."""
        return [text for level, text in self._headings.items() if level > 1 or len(self._headings) == 1]

    def skip(self, line: int, reason: str, *, on_purpose: bool = False) -> None:
        self._bare_heading = None
        self._skips.append(Skip(Position(line), reason, on_purpose))

    def _close_sections(self, level: int) -> None:
        """A heading with nothing under it is a note itself, if it is long enough to say something."""
        if self._bare_heading and self._bare_heading[1] >= level:
            line, own_level = self._bare_heading
            if is_a_statement(text := self._headings.pop(own_level)):
                self.add(line, text, [])
            elif own_level > 1:
                self.skip(line, "it is a short heading with nothing under it", on_purpose=True)
        self._headings = {above: title for above, title in self._headings.items() if above < level}
        self._open = self._bare_heading = None

    def add(
        self, line: int, text: str, leads: list[str], *, attached: bool = False, kind: str | None = None
    ) -> Note | None:
        """`attached` text goes with the note before it, if its section has one."""
        if not text.strip():
            return None
        self._bare_heading = None
        if self._open is None or not (attached or self._continues_key(text)):
            leads = [lead for lead in leads if 0 < len(lead) <= MAX_LEAD]
            context = [lead.rstrip(":") for lead in (*self._headings.values(), *leads)]
            kind = kind or self.about.kind or note_kinds.of(text, self.headings(), leads, self.about.is_note)
            self._open = Note(Position(line), context)
            self._notes.append(self._open)
            self._in_key = False
        self._open.pieces.append(text)
        self._open.kind = kind or self._open.kind
        if edges := _KEY_EDGE.findall(text):
            self._in_key = edges[-1] == "BEGIN"
        return self._open

    def last_line(self) -> str:
        return self._open.pieces[-1] if self._open else ""

    def introduces(self) -> bool:
        return self.last_line().rstrip("*_").endswith((":", "="))

    def take_lead(self, *, bare: bool = False) -> str:
        """Withdraws a short note such as `Before a release:`, which means something only with the list below it.

        With `bare`, it needs no colon: any line that is not a whole sentence will do.
        """
        note = self._open
        if note is None or len(note.pieces) > 1 or len(note.pieces[0]) > MAX_LEAD:
            return ""
        title = _BOLD.fullmatch(note.pieces[0])
        if not (title or self.introduces() or (bare and _UNFINISHED.fullmatch(note.pieces[0]))):
            return ""
        self._open = None
        if not (title and title[1].endswith((".", "!"))):  # a sentence in bold also holds by itself
            self._notes.pop()
        return title[1] if title else note.pieces[0]

    def found(self, dates: Dates, completed: Callable[[str], str] = str) -> list[Found]:
        self._close_sections(0)
        if self.about.properties:
            text = "; ".join(stated(name, value) for name, value in self.about.properties.items())
            self._notes.insert(0, Note(Position(1), [self._subject or self._title], [text], "fact"))
        found, written = [], 0
        for note in self._notes:
            found.append(item := self._item(note, dates))
            if isinstance(item, Item):
                item.text = completed(item.text)
                written += len(item.text)
            if written > MAX_WRITTEN:
                raise too_many(MAX_WRITTEN, "characters, once each piece has its headings and links")
        return [*found, *self._skips]

    def _continues_key(self, text: str) -> bool:
        return self._in_key and bool(_KEY_BODY.match(text))

    def _item(self, note: Note, dates: Dates) -> Found:
        fields = {"text": "\n".join(note.pieces)}
        if dated := DATED.match(fields["text"]):
            if _LIKE_A_DATE.search(dated[1]):
                fields = {"text": fields["text"][dated.end() :], "date": dated[1]}
            elif _NO_DATE.fullmatch(dated[1]):
                fields = {"text": fields["text"][dated.end() :]}
        item = memory(fields, note.place, dates)
        if isinstance(item, Skip):
            return item
        title = "" if mentions(" ".join([*note.context, item.text]), self._title) else self._title
        item.text = under([self.about.condition, title, *note.context], item.text)
        created = dates.read(note.date, note.place) if note.date else item.created
        return replace(item, kind=note.kind, created=created, **note.marks)


def is_a_statement(text: str) -> bool:
    return len(text.split()) >= _STATEMENT_WORDS or bool(_UNSPACED_WORDS.search(text))


def stated(name: str, value: str) -> str:
    """A secret gets back the quotes by which masking knows where it ends."""
    return f"{name}: {json.dumps(value, ensure_ascii=False) if names_a_secret(name) else value}"


def under(context: list[str], text: str) -> str:
    path = " > ".join(filter(None, context))
    separator = "\n" if text.startswith(("```", "~~~", "1. ", "- ", "#")) and "\n" in text else " "
    return f"{path}:{separator}{text}" if path else text


def mentions(text: str, title: str) -> bool:
    """Whether its first line has the title as words of their own, and not as a part of a path or an address."""
    first_line = text.partition("\n")[0].casefold()
    return not title or bool(re.search(rf"(?<![\w/-]){re.escape(title.casefold())}(?![\w/-])", first_line))
