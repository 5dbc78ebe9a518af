"""Memories out of prose: each under its headings, and with the pieces that must stay together rejoined."""

import re
from dataclasses import dataclass, field

from vault.transfer.items import Found, Item, Position, Skip
from vault.transfer.readers.fields import memory
from vault.transfer.readers.file_dates import Dates

# A longer lead is not repeated. It is never cut short either, since half a secret might escape masking.
MAX_LEAD = 300
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w-]+:)(.{0,16000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
DATED = re.compile(r"\[([^\[\]\n]{1,80})\](?:\s*[-–—:])?\s+")
_NO_DATE = re.compile(r"(?i)date|unknown|unknown date|date unknown|no date|undated|n/a")
_LIKE_A_DATE = re.compile(
    r"(?i)^\d{4}[./-]\d|^\d\d?[./-]\d\d?[./-]\d\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\b(19|20)\d\d\b"
)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*:?")
_STATEMENT_WORDS = 4
_KEY_EDGE = re.compile(r"-----(BEGIN|END) ")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/=]+$|-----END |(Proc-Type|DEK-Info|Version|Comment): ", re.MULTILINE)


@dataclass
class _Note:
    place: Position
    context: list[str]
    pieces: list[str] = field(default_factory=list)


class Notes:
    def __init__(self, file_name: str | None = None) -> None:
        self._file_name = file_name
        self._notes: list[_Note] = []
        self._headings: dict[int, str] = {}
        self._open: _Note | None = None
        self._in_key = False
        self._bare_heading: tuple[int, int] | None = None  # its line and level, while nothing stands under it
        self._skips: list[Skip] = []

    def heading(self, line: int, level: int, text: str) -> None:
        if len(text) > MAX_LEAD or _KEY_EDGE.search(text) or self._continues_key(text):
            self.add(line, text, [])
            return
        self._close_sections(level)
        if text and not re.fullmatch(r"\w+(\.local)?\.md", text):
            self._headings[level], self._bare_heading = text, (line, level)

    def skip(self, line: int, reason: str) -> None:
        self._skips.append(Skip(Position(line, self._file_name), reason))

    def _close_sections(self, level: int) -> None:
        """A heading with nothing under it is a note itself, if it is long enough to say something."""
        if self._bare_heading and self._bare_heading[1] >= level:
            line, text = self._bare_heading[0], self._headings.pop(self._bare_heading[1])
            if len(text.split()) >= _STATEMENT_WORDS:
                self.add(line, text, [])
        self._headings = {above: title for above, title in self._headings.items() if above < level}
        self._open = self._bare_heading = None

    def add(self, line: int, text: str, leads: list[str], *, attached: bool = False) -> None:
        """`attached` text goes with the note before it, if its section has one."""
        if not text.strip():
            return
        self._bare_heading = None
        if self._open is None or not (attached or self._continues_key(text)):
            context = [lead.rstrip(":") for lead in (*self._headings.values(), *leads) if 0 < len(lead) <= MAX_LEAD]
            self._open = _Note(Position(line, self._file_name), context)
            self._notes.append(self._open)
            self._in_key = False
        self._open.pieces.append(text)
        if edges := _KEY_EDGE.findall(text):
            self._in_key = edges[-1] == "BEGIN"

    def introduces(self) -> bool:
        return self._open is not None and self._open.pieces[-1].rstrip("*_").endswith((":", "="))

    def take_lead(self) -> str:
        """Withdraws a short note such as `Before a release:`, which means something only with the list below it."""
        note = self._open
        if note is None or len(note.pieces) > 1 or len(note.pieces[0]) > MAX_LEAD:
            return ""
        title = _BOLD.fullmatch(note.pieces[0])
        if not (title or self.introduces()):
            return ""
        self._open = None
        self._notes.pop()
        return title[1] if title else note.pieces[0]

    def found(self, dates: Dates) -> list[Found]:
        self._close_sections(0)
        return [*(_item(note, dates) for note in self._notes), *self._skips]

    def _continues_key(self, text: str) -> bool:
        return self._in_key and bool(_KEY_BODY.match(text))


def _item(note: _Note, dates: Dates) -> Found:
    fields = {"text": "\n".join(note.pieces)}
    if dated := DATED.match(fields["text"]):
        if _LIKE_A_DATE.search(dated[1]):
            fields = {"text": fields["text"][dated.end() :], "date": dated[1]}
        elif _NO_DATE.fullmatch(dated[1]):
            fields = {"text": fields["text"][dated.end() :]}
    item = memory(fields, note.place, dates)
    if isinstance(item, Item) and note.context:
        separator = "\n" if item.text.startswith(("```", "~~~")) else " "
        item.text = f"{' > '.join(note.context)}:{separator}{item.text}"
    return item
