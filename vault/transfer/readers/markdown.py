"""Markdown such as CLAUDE.md: a memory for each bullet, paragraph and table row."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from vault.transfer.items import Found
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.notes import FRONT_MATTER, MAX_LEAD, Notes
from vault.transfer.readers.textfile import MAX_DEPTH, too_deep, too_many

_CODE_OR_COMMENT = re.compile(r"`[^`]*`|<!--.*?(?:(-->)|\Z)", re.DOTALL)
_ONLY_TAGS = re.compile(r"(?:</?[A-Za-z][\w-]*+(?:[\s/][^<>]*+)?>\s*+)++")
_NEXT_MEMORY = re.compile(r"\n(?=• |\[[^\[\]\n]{1,80}\]\s*[-–—]\s)")
_MARKER = re.compile(r"^[ \xa0]*+(?:#{1,6}|[-*+]|\d{1,9}[.)])[ \xa0]+", re.MULTILINE)
_PARSER = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 2}).enable("table")
MAX_BLOCKS = 500_000
MAX_LINE_READINGS = 2_000_000


class _Tokens(list[Token]):
    """Stops the parser as soon as a limit is passed. One character can open a block, and a block takes a kilobyte."""

    blocks = 0

    def append(self, token: Token) -> None:
        if token.level > MAX_DEPTH:  # the parser silently drops what lies deeper
            raise too_deep()
        self.blocks += token.nesting != -1 and token.type != "inline"
        if self.blocks > MAX_BLOCKS:
            raise too_many(MAX_BLOCKS, "paragraphs, bullets, cells and other blocks")
        super().append(token)


def _count_reading(state: StateBlock, *_: object) -> bool:
    """A rule that matches nothing. The parser reads a line again for each quote that it may continue."""
    state.env["readings"] += 1
    if state.env["readings"] > MAX_LINE_READINGS:
        raise too_many(MAX_LINE_READINGS, "lines, if each counts once for every block around it")
    return False


_PARSER.block.ruler.before("table", "count", _count_reading, {"alt": ["blockquote", "reference"]})


def read(text: str, dates: Dates, file_name: str | None = None) -> list[Found]:
    if front_matter := FRONT_MATTER.match(text):
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    notes = Notes(file_name)
    _gather(_blocks(text), [], notes)
    return notes.found(dates)


def without_comments(text: str) -> str:
    pieces = re.split(r"(?ms)(^ *```.*?(?:^ *```|\Z))", text)
    return "".join(piece if i % 2 else _uncommented(piece) for i, piece in enumerate(pieces)).strip()


def _uncommented(text: str) -> str:
    return _CODE_OR_COMMENT.sub(lambda found: "" if found[1] else found[0], text)


def _blocks(text: str) -> list[SyntaxTreeNode]:
    # Text copied from a web page has no-break spaces, after which Markdown sees no heading or bullet.
    text, tokens = _MARKER.sub(lambda marker: marker[0].replace("\xa0", " "), text), _Tokens()
    _PARSER.block.parse(text, _PARSER, {"readings": 0}, tokens)
    return SyntaxTreeNode(tokens).children


def _gather(blocks: list[SyntaxTreeNode], leads: list[str], notes: Notes, *, in_bullet: bool = False) -> None:
    previous = ""
    for block in blocks:
        line, text = _line(block), ""
        match block.type:
            case "heading":
                notes.heading(line, int(block.tag[1]), _text(block))
            case "html_block" if _text(block).startswith("<!--"):
                notes.skip(line, "a comment is never closed, and hides all that follows: end it with -->")
            case "html_block" if _ONLY_TAGS.fullmatch(_text(block)):
                pass
            case "paragraph" | "html_block":
                text = _text(block)
                attached = bool(previous) and (in_bullet or notes.introduces())
                for piece in _NEXT_MEMORY.split(text):
                    notes.add(line, piece.removeprefix("• "), leads, attached=attached)
                    line, attached = line + piece.count("\n") + 1, False
            case "fence" | "code_block":
                fence = block.markup or "```"
                code = f"{fence}{block.info}\n{block.content.rstrip()}\n{fence}" if block.content.strip() else ""
                notes.add(line, code, leads, attached=True)
            case "bullet_list" | "ordered_list":
                lead = (notes.take_lead() if previous else "") or (previous if in_bullet else "")
                for bullet in block.children:
                    _gather(bullet.children, [*leads, lead], notes, in_bullet=True)
                previous = previous if in_bullet else ""
            case "table":
                lead = notes.take_lead() if previous else ""
                for row_line, row in _table_rows(block):
                    notes.add(row_line, row, [*leads, lead])
            case "blockquote":
                _gather(block.children, [*leads, notes.take_lead() if previous else ""], notes)
        previous = text or previous


def _table_rows(table: SyntaxTreeNode) -> Iterator[tuple[int, str]]:
    header, *rows = (row for section in table.children for row in section.children)
    names = [name if len(name := _text(cell)) <= MAX_LEAD else "" for cell in header.children]
    for row in rows:
        cells = zip(names, map(_text, row.children), strict=False)
        yield _line(row), "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)


def _line(block: SyntaxTreeNode) -> int:
    return block.map[0] + 1 if block.map else 1


def _text(block: SyntaxTreeNode) -> str:
    text = _uncommented((block.children[0] if block.children else block).content)
    return "\n".join(line.rstrip() for line in text.split("\n")).strip()
