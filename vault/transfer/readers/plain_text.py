"""One memory a line, as a chat assistant lists them."""

import re

from vault.transfer.items import Found
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.notes import DATED, Notes

BULLET = re.compile(r"(?:[-*+•◦▪–]|\d{1,6}[.)])(?:\s+|$)")
HEADING = re.compile(r"(#{1,6})\s+(.*)")
FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`]*+$")
PREAMBLE = re.compile(r"(?i)(?=.{,200}$).*\b(memories|I remember|I know about you)\b.*:")
_RULE = re.compile(r"[-*_=]{3,}")


def read(text: str, dates: Dates) -> list[Found]:
    notes, lead, margin = Notes(), "", len(text)
    for number, raw in enumerate(text.split("\n"), 1):
        line, indent = raw.strip(), len(raw) - len(raw.lstrip())
        if not line or _RULE.fullmatch(line) or FENCE.match(line) or (number <= 3 and PREAMBLE.fullmatch(line)):
            continue
        if heading := HEADING.match(line):
            lead = ""
            notes.heading(number, len(heading[1]), heading[2])
        elif (bullet := BULLET.match(line)) or DATED.match(line):
            lead, margin = notes.take_lead() or lead, indent
            notes.add(number, line[bullet.end() if bullet else 0 :], [lead])
        elif indent >= margin + 2:
            notes.add(number, line, [lead], attached=True)
        else:
            lead, margin = "", indent
            notes.add(number, line, [], attached=notes.introduces())
    return notes.found(dates)
