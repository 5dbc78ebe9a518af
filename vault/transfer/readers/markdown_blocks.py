"""Markdown parsed into blocks, within limits, and a block as text again."""

import re
from collections.abc import Iterable, Iterator
from textwrap import indent

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from vault.masking import mask
from vault.masking.passwords import names_a_secret
from vault.transfer.readers.notes import MAX_LEAD
from vault.transfer.readers.textfile import MAX_DEPTH, too_deep, too_many

Block = SyntaxTreeNode
MAX_BLOCKS = 500_000
MAX_LINE_READINGS = 2_000_000
_CODE_OR_COMMENT = re.compile(r"`[^`]*`|<!--.*?(?:(-->)|\Z)", re.DOTALL)
_MARKER = re.compile(r"^[ \xa0]*+(?:#{1,6}|[-*+]|\d{1,9}[.)])[ \xa0]+", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_LINK_LABEL = re.compile(r"`[^`]*`|(?<!\[)\[([^\[\]]{1,200})\](?!\()")
_PARSER = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 2, "inline_definitions": True}).enable("table")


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


def parse(text: str) -> tuple[list[Block], dict[str, str]]:
    """The blocks at the top and, by their labels, the lines that give links their addresses: `[label]: address`."""
    # Text copied from a web page has no-break spaces, after which Markdown sees no heading or bullet.
    text, tokens = _MARKER.sub(lambda marker: marker[0].replace("\xa0", " "), text), _Tokens()
    _PARSER.block.parse(text, _PARSER, {"readings": 0}, tokens)
    used = {label for token in tokens if token.type == "inline" for label in _labels(_uncommented(token.content))}
    lines = text.split("\n")
    links: dict[str, str] = {}
    for token in tokens:
        if token.type == "tr_open" and token.map:
            token.meta["written"] = lines[token.map[0]].strip("> \t").strip("| ")
        elif token.type == "definition" and token.map and token.meta["url"] != "#":  # `[//]: #` is a comment
            written = " ".join(map(str.strip, lines[slice(*token.map)])).lstrip(">-* ")  # masking knows this form
            if token.meta["id"] in used and token.meta["id"] not in links:
                links[token.meta["id"]] = written
            else:
                token.content = written  # no text will take it along, so it is a text itself
    return SyntaxTreeNode(tokens).children, links


def with_addresses(text: str, links: dict[str, str]) -> str:
    return "\n".join([text, *(links[label] for label in _labels(text) if label in links)]) if links else text


def _labels(text: str) -> Iterable[str]:
    return dict.fromkeys(map(normalizeReference, _LINK_LABEL.findall(text)))


def line_of(block: Block) -> int:
    return block.map[0] + 1 if block.map else 1


def first_number(block: Block) -> int:
    return int(block.attrs.get("start", 1))


def text_of(block: Block) -> str:
    match block.type:
        case "fence" | "code_block":
            fence = block.markup or "```"
            return f"{fence}{block.info}\n{block.content.rstrip()}\n{fence}" if block.content.strip() else ""
        case "bullet_list":
            return "\n".join(_bullet("-", item) for item in block.children)
        case "ordered_list":
            numbered = enumerate(block.children, first_number(block))
            return "\n".join(_bullet(f"{number}.", item) for number, item in numbered)
        case "list_item" | "blockquote":
            return joined(block.children)
        case "table":
            return "\n".join(row for _, row in table_rows(block))
    text = _uncommented((block.children[0] if block.children else block).content)
    return "\n".join(line.rstrip() for line in text.split("\n")).strip()


def joined(blocks: list[Block]) -> str:
    return "\n".join(filter(None, map(text_of, blocks)))


def _bullet(marker: str, item: Block) -> str:
    # Only nested lists are indented, so that code and keys stay as they were written.
    parts = (indent(text_of(part), "  " if part.type.endswith("_list") else "") for part in item.children)
    return f"{marker} " + "\n".join(filter(None, parts))


def table_rows(table: Block) -> Iterator[tuple[int, str]]:
    header, *rows = (row for section in table.children for row in section.children)
    names = [name if len(name := text_of(cell)) <= MAX_LEAD else "" for cell in header.children]
    is_of_secrets = any(names_a_secret(name[: word.end()]) for name in names for word in re.finditer(r"\w+", name))
    for row in rows:
        cells = zip(names, map(text_of, row.children), strict=False)
        labelled = "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
        # The parser drops cells that have no column. The line as written has them, but no labels for masking to go by.
        has_surplus = len(_BAR.findall(row.meta["written"])) >= len(names)
        as_written = has_surplus and not is_of_secrets and not mask(labelled).rules
        yield line_of(row), row.meta["written"] if as_written else labelled


def without_comments(text: str) -> str:
    pieces = re.split(r"(?ms)(^ *```.*?(?:^ *```|\Z))", text)
    return "".join(piece if i % 2 else _uncommented(piece) for i, piece in enumerate(pieces)).strip()


def _uncommented(text: str) -> str:
    return _CODE_OR_COMMENT.sub(lambda found: "" if found[1] else found[0], text)
