"""Decision records, Nygard's and MADR: a memory for each section, under the record's title, status and date."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from vault.transfer.readers.markdown_blocks import Block, joined, line_of, text_of
from vault.transfer.readers.notes import MAX_LEAD, About, Notes

# "Accepted, supersedes 4" and "Partly superseded" still hold.
NO_LONGER_HOLDS = re.compile(
    r"(?i)(?:^|[^\w\s] ?|_)(?:super[sc]eded|deprecated|rejected|obsolete|replaced|withdrawn|archived|deleted)(?![a-z])"
)
_PART = re.compile(
    r"(?i)[\W\d]*+(status|date|context|decision|consequences)(?:\soutcome|\sand\sproblem\sstatement)?\W*"
)
_LABELLED = re.compile(r"(?im)^[-*_ \xa0]*+(status|date)[*_ \xa0]*+:[*_ \xa0]*+(\S.*)\n?")
_SUCCESSOR = re.compile(r"(?i)\bby\b(?:\s\[[^\]]{0,200}\]\((?=[^)]{0,200}\d)[^)\d]*|\W*+(?:ADR\W*+)?)(\d{1,6})\b")
NUMBERED = re.compile(r"(?i)\W*+(?:ADR\W*+)?(\d{1,6})\b(?!-\d)")
_DECISION_LINE = re.compile(r"(?im)^[-*_ \xa0]*+decision[*_ \xa0]*+:")


@dataclass
class _Section:
    line: int
    level: int
    title: str
    blocks: list[Block] = field(default_factory=list)  # its heading first, if it has one

    @property
    def part(self) -> str:
        return name[1].lower() if (name := _PART.fullmatch(self.title)) else ""

    @property
    def text(self) -> str:
        return joined([block for block in self.blocks if block.type != "heading"])


@dataclass
class Decision:
    sections: list[_Section]  # the first has its title
    status: str
    date: str
    number: int | None

    def add_to(self, notes: Notes) -> None:
        top = self.sections[0]
        notes.about.properties.pop("status", None)  # each piece states it
        label = ", ".join(filter(None, [self.status, self.date]))
        is_in_title = len(top.title) + len(label) < MAX_LEAD - 3
        if not is_in_title:  # then the status keeps its own lines, and its first word stands for it
            label = "".join(re.findall(r"\b[^\W\d]{1,20}\b", self.status)[:1])
        notes.heading(top.line, top.level or 1, f"{top.title} ({label})".strip() if label else top.title)
        successor = _SUCCESSOR.search(self.status)
        outdated = bool(NO_LONGER_HOLDS.search(self.status))
        marks = {"outdated": outdated, "replaced_by": int(successor[1]) if successor and outdated else None}
        deciding = next((section for section in self.sections if section.part == "decision"), top)
        for section in self.sections:
            text = section.text
            if section is not top:
                notes.heading(section.line, max(section.level, 2), section.title)
            if is_in_title and (section is top or section.part in ("status", "date")):
                text = _LABELLED.sub("", text).strip() if section is top else ""
            if note := notes.add(section.line, text, [], kind="fact"):
                note.date, note.marks = self.date, marks | {"decision": self.number if section is deciding else None}


def parts(blocks: list[Block], about: About) -> Iterator[Decision | list[Block]]:
    """The decisions in a file, and the blocks between them. A log may hold many, each under its own heading."""
    sections = [_Section(1, 0, about.title or about.name)]
    for block in blocks:
        if block.type == "heading":
            sections.append(_Section(line_of(block), int(block.tag[1]), text_of(block)))
        sections[-1].blocks.append(block)
    start = 0
    between: list[Block] = []
    while start < len(sections):
        if decision := _decision(sections, start, about if start <= 1 else About()):
            yield from (between, decision)
            between = []
        else:
            between += sections[start].blocks
        start += len(decision.sections) if decision else 1
    yield between


def _decision(sections: list[_Section], start: int, about: About) -> Decision | None:
    top, end = sections[start], start + 1
    if top.part or len(top.title) > MAX_LEAD - 30 or (start == 0 and not any(each.part for each in sections[1:2])):
        return None
    while end < len(sections) and (sections[end].level > top.level or sections[end].part):
        end += 1
    below = sections[start + 1 : end]
    own = {section.part: section for section in below if section.level <= below[0].level}
    stated = {"status": about.status, "date": about.date}
    opening = top.text
    for name in stated.keys() & own.keys():
        stated[name] = _LABELLED.sub("", own[name].text).strip().replace("\n", "; ")
        opening += f"\n{own[name].text}"
    stated |= {name.lower(): value.strip("*_ ") for name, value in reversed(_LABELLED.findall(opening))}
    decides = "decision" in own or _DECISION_LINE.search(opening) or re.match(r"\W*ADR\W*\d", top.title)
    is_record = (decides and (stated["status"] or "context" in own)) or stated["status"].lower().startswith("supersed")
    number = int(numbered[1]) if (numbered := NUMBERED.match(top.title)) else about.number
    return Decision([top, *below], stated["status"], stated["date"], number) if is_record else None
