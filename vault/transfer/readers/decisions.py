"""Decision records, Nygard's and MADR: a memory for each section, under the record's title, status and date."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from vault.transfer.readers.markdown_blocks import Block, joined, line_of, text_of
from vault.transfer.readers.notes import MAX_LEAD, About, Notes

# "Accepted, supersedes 4" and "Partly superseded" still hold.
NO_LONGER_HOLDS = re.compile(
    r"(?i)(?:^|[^\w\s] ?|_)(?:super[sc]eded|deprecated|rejected|obsolete|withdrawn|archived|deleted"
    r"|replaced(?! (?!by)))(?![a-z])"
)
_LINK = re.compile(r"(?<!^)\[[^\[\]]{0,200}\]\([^()]{0,200}\)")  # another record's title may have any word
_LONGEST_LABEL = 60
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
        ended = NO_LONGER_HOLDS.search(_LINK.sub("", self.status))
        # A long status keeps its own lines, and one word stands for it in the title.
        word = "".join(re.findall(r"[^\W\d_]{1,20}", ended[0] if ended else self.status)[:1])
        status = self.status if len(self.status) <= _LONGEST_LABEL else word
        label = ", ".join(filter(None, [status, self.date if len(self.date) <= _LONGEST_LABEL else ""]))
        notes.heading(top.line, top.level or 1, f"{top.title} ({label})".strip() if label else top.title)
        successor = _SUCCESSOR.search(self.status) if ended else None
        marks = {"outdated": bool(ended), "replaced_by": int(successor[1]) if successor else None}
        deciding = next((section for section in self.sections if section.part == "decision"), top)
        for section in self.sections:
            text = section.text
            if section is top or section.part in ("status", "date"):
                text = "\n".join(line for line in text.split("\n") if not _repeats(line, label)).strip()
                if not text:
                    continue
            if section is not top:
                notes.heading(section.line, max(section.level, 2), section.title)
            if note := notes.add(section.line, text, [], kind="fact"):
                note.date, note.marks = self.date, marks | {"decision": self.number if section is deciding else None}


def _repeats(line: str, label: str) -> bool:
    labelled = _LABELLED.match(line)
    return bool(line) and (labelled[2].strip("*_ ") if labelled else line) in label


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
    if (
        top.part
        or len(top.title) > MAX_LEAD - 2 * _LONGEST_LABEL - 5
        or (start == 0 and not any(each.part for each in sections[1:2]))
    ):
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
    stated |= {name.lower(): value.strip("*_ ") for name, value in _LABELLED.findall(opening)}  # of a history, the last
    decides = "decision" in own or _DECISION_LINE.search(opening) or re.match(r"\W*ADR\W*\d", top.title)
    is_record = (decides and (stated["status"] or "context" in own)) or stated["status"].lower().startswith("supersed")
    number = int(numbered[1]) if (numbered := NUMBERED.match(top.title)) else about.number
    return Decision([top, *below], stated["status"], stated["date"], number) if is_record else None
