"""One memory a line, as a chat assistant lists them."""

import re

from vault.transfer.items import Found
from vault.transfer.readers import note_kinds
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.notes import DATED, About, Notes

BULLET = re.compile(r"(?:[-*+•◦▪–]|\d{1,6}[.)])(?:\s+|$)")
HEADING = re.compile(r"(#{1,6})\s+(.*)")
FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`]*+$")
_PREAMBLE = re.compile(r"(?i)(?=.{,200}$).*\b(memories|I\sremember|I\sknow\sabout\syou)\b.*:")
_RULE = re.compile(r"[-*_=]{3,}")
_PROSE_FENCES = ("", "text", "txt", "plaintext", "markdown", "md")


def is_fenced_list(text: str) -> bool:
    """Whether it is an assistant's reply, with all that it remembers in one code block."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    fences = [number for number, line in enumerate(lines) if FENCE.match(line)]
    if len(fences) != 2 or fences[0] > 2 or lines[fences[0]].strip("`~ ") not in _PROSE_FENCES:
        return False
    return any(map(_PREAMBLE.fullmatch, lines[: fences[0]])) if fences[0] else 2 * fences[1] >= len(lines)


def is_dated_list(text: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip()]
    return 2 * sum(bool(DATED.match(line)) for line in lines) > len(lines)


def read(text: str, dates: Dates, kind: str | None) -> list[Found]:
    notes, lead, margin, step = Notes(About(kind=kind, is_note=True), []), "", len(text), 0
    for number, raw in enumerate(text.split("\n"), 1):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if not line or _RULE.fullmatch(line) or FENCE.match(line) or (number <= 3 and _PREAMBLE.fullmatch(line)):
            continue
        if heading := HEADING.match(line):
            lead, step = "", 0
            notes.heading(number, len(heading[1]), heading[2])
        elif line.startswith(("1. ", "1) ")) and note_kinds.names_steps([*notes.headings(), notes.last_line()]):
            # Assistants number plain facts too, so here steps must be announced as such.
            lead, margin, step = notes.take_lead(bare=True), indent, 1
            notes.add(number, line, [lead], kind="procedure")
        elif step and (line.startswith((f"{step + 1}. ", f"{step + 1}) ")) or indent > margin):
            step += indent <= margin
            notes.add(number, line, [], attached=True)
        elif (bullet := BULLET.match(line)) or DATED.match(line):
            lead, margin, step = notes.take_lead() or lead, indent, 0
            notes.add(number, line[bullet.end() if bullet else 0 :], [lead])
        elif indent >= margin + 2:
            notes.add(number, line, [lead], attached=True)
        else:
            lead, margin, step = "", indent, 0
            notes.add(number, line, [], attached=notes.introduces())
    return notes.found(dates)
