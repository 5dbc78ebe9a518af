"""Markdown such as CLAUDE.md: a memory for each bullet, paragraph, table row and list of steps."""

import re

from vault.base import inputs
from vault.transfer.items import Found
from vault.transfer.readers import decisions, markdown_blocks, note_kinds
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.markdown_blocks import Block, first_number, joined, line_of, table_rows, text_of
from vault.transfer.readers.notes import DATED, MAX_LEAD, About, Notes

_ONLY_TAGS = re.compile(r"(?:</?[A-Za-z][\w-]*+(?:[\s/][^<>]*+)?>\s*+)++")
_NEXT_MEMORY = re.compile(r"\n(?=• |\[[^\[\]\n]{1,80}\]\s*[-–—]\s)")
_EMPHASISED_TITLE = re.compile(r"(\*\*?)([^*\n]{1,60}(?<![.!?:=]))\1")
_TOPIC = re.compile(r"\W*+(?:(?:[A-Z][^\s]*+|and|of|&)(?: |$)){1,4}")  # "Package Management"
QUERIES = ("dataview", "dataviewjs", "base", "query", "tasks")  # Obsidian and its plugins show their results
_MOST_STEPS = 50


def read(text: str, dates: Dates, about: About) -> list[Found]:
    blocks, links = markdown_blocks.parse(text)
    notes = Notes(about, [text_of(block) for block in blocks if block.type == "heading" and block.tag == "h1"])
    for part in decisions.parts(blocks, about):
        if isinstance(part, decisions.Decision):
            part.add_to(notes)
        else:
            _gather(part, [], notes)
    return notes.found(dates, lambda text: markdown_blocks.with_addresses(text, links))


def _gather(blocks: list[Block], leads: list[str], notes: Notes, *, in_bullet: bool = False) -> None:
    previous, taken = "", 0
    for index, block in enumerate(blocks):
        line, text = line_of(block), ""
        match block.type:
            case _ if index < taken:
                continue
            case "heading":
                notes.heading(line, int(block.tag[1]), text_of(block))
            case "html_block" if text_of(block).startswith("<!--"):
                notes.skip(line, "a comment is never closed, and hides all that follows: end it with -->")
            case "html_block" if _ONLY_TAGS.fullmatch(text_of(block)):
                pass
            case "paragraph" if not leads and (title := _title(block)) and not notes.introduces():
                # Above paragraphs it is a heading, below the six levels of real ones. Above a list it leads only that.
                heads_prose = index + 1 < len(blocks) and blocks[index + 1].type == "paragraph"
                notes.heading(line, 7 if title[1] == "**" else 8, title[2] if heads_prose else "")
                text = previous = "" if heads_prose else title[0]
                notes.add(line, text, leads)
            case "paragraph" | "html_block":
                text = text_of(block)
                attached = bool(previous) and (in_bullet or notes.introduces())
                for piece in _NEXT_MEMORY.split(text):
                    notes.add(line, piece.removeprefix("• "), leads, attached=attached)
                    line, attached = line + piece.count("\n") + 1, False
            case "definition":
                notes.add(line, text_of(block), leads)
            case "fence" if block.info.strip() in QUERIES and notes.about.is_note:
                notes.skip(line, "it is a query, whose results only Obsidian shows", on_purpose=True)
            case "fence" | "code_block":
                notes.add(line, text_of(block), leads, attached=True)
            case "bullet_list" | "ordered_list":
                steps = _steps(blocks, index, [*notes.headings(), *leads, previous])
                is_label = in_bullet and len(previous) < MAX_LEAD and bool(_TOPIC.fullmatch(previous))
                lead = notes.take_lead(bare=bool(steps) or is_label) if previous else ""
                lead = lead or (previous if in_bullet else "")
                if steps:
                    attached = bool(previous) and not lead and notes.introduces()
                    notes.add(line, joined(steps), [*leads, lead], attached=attached, kind="procedure")
                    taken = index + len(steps)
                for bullet in () if steps else block.children:
                    _gather(bullet.children, [*leads, lead], notes, in_bullet=True)
                previous = previous if in_bullet else ""
            case "table":
                lead = notes.take_lead() if previous else ""
                for row_line, row in table_rows(block):
                    notes.add(row_line, row, [*leads, lead])
            case "blockquote":
                _gather(block.children, [*leads, notes.take_lead() if previous else ""], notes)
        previous = text or previous


def _title(block: Block) -> re.Match[str] | None:
    """A short line in bold or italics, unless that only stresses a rule."""
    title = _EMPHASISED_TITLE.fullmatch(text_of(block))
    return None if title and note_kinds.is_command(title[2]) else title


def _steps(blocks: list[Block], start: int, context: list[str]) -> list[Block]:
    """The blocks that make up a procedure, or none if this list is not one."""
    if blocks[start].type != "ordered_list":
        return []
    end, items = start + 1, list(blocks[start].children)
    for index in range(start + 1, len(blocks)):  # text or code that is not indented splits one list into several
        block = blocks[index]
        if block.type == "ordered_list" and first_number(block) == first_number(blocks[start]) + len(items):
            end = index + 1
            items += block.children
        elif block.type in ("heading", "ordered_list"):
            break
        if len(items) > _MOST_STEPS:
            return []
    openings = [text_of(item.children[0]) if item.children else "" for item in items]
    if not 1 < len(items) <= _MOST_STEPS or all(map(DATED.match, openings)):
        return []
    is_outline = all(len(item.children) > 1 and item.children[-1].type == "bullet_list" for item in items)
    only_numbered = (is_outline and all(map(_TOPIC.fullmatch, openings))) or note_kinds.are_rules(openings, context)
    if only_numbered and not note_kinds.names_steps(context):
        return []
    return blocks[start:end] if len(joined(blocks[start:end])) < inputs.MAX_CONTENT // 2 else []
