"""A turn's Markdown as HTML. Its own HTML stays text, nothing is fetched, and no link can be followed."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markupsafe import Markup

from vault.page.markup import marked

_ACTION = re.compile(r"\$ |changed: ")  # how a turn notes the commands that were run and the files that were changed
# Beyond these a text is shown as it is: parsing would take seconds, or leave out what lies too deep.
_MOST_CELLS, _MOST_BRACKETS, _DEEPEST = 20_000, 1000, 20
_WITHIN_CODE = re.compile(r"[A-Za-z0-9/\\.]")  # a star after one of these is part of a glob or a product
_LONGEST_COLOURED = 4000  # characters. A lexer may take more than linear time.
_LANGUAGES = frozenset(
    "bash c c++ cpp cs csharp css diff dockerfile go html ini java javascript js json jsx kotlin php py python rb ruby "
    "rs rust sh shell sql swift toml ts tsx typescript xml yaml yml zsh".split()
)
_COLOURED = ("Comment", "Keyword", "String", "Number", "Function", "Class", "Tag", "Inserted", "Deleted")
_PLAIN_TAGS = ("blockquote", "em", "li", "s", "strong", "table", "tbody", "thead", "tr")
_TAGS_WITH_DIRECTION = ("ol", "p", "td", "th", "ul")


def from_markdown(text: str, words: str = "") -> Markup:
    """The typed `words` are marked."""
    cells = max(line.count("|") for line in text.split("\n")) * (text.count("\n") + 1)
    tokens = _parser().parse(text) if cells <= _MOST_CELLS and text.count("[") <= _MOST_BRACKETS else []
    if not tokens or any(token.level >= _DEEPEST - 1 for token in tokens):
        return Markup('<p class="text" dir="auto">{}</p>').format(marked(text, words))
    return _html(tokens, words)


@cache
def _parser() -> MarkdownIt:
    # A reference's definition and a path's backslash would vanish, and an entity may stand for what cannot be seen.
    parser = MarkdownIt("js-default", {"maxNesting": _DEEPEST}).disable(["reference", "escape", "entity"])
    parser.block.ruler.before("table", "action", _action, {"alt": ["paragraph", "blockquote", "list"]})
    return parser


def _action(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    text = state.src[state.bMarks[line] : state.eMarks[line]]
    if not _ACTION.match(text):
        return False
    if not silent:
        state.push("action", "", 0).content, state.line = text, line + 1
    return True


def _html(tokens: Sequence[Token], words: str) -> Markup:
    """Only what is named here becomes an element, and no attribute comes from the text but a list's first number."""
    parts: list[str] = []
    addresses: list[Markup] = []
    is_literal: list[bool] = []  # for each emphasis that is open
    for number, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            before = tokens[number - 1].content[-1:] if number else ""
            is_literal.append(token.markup == "__" or bool(_WITHIN_CODE.match(before)))  # the first, for __init__.py
            parts.append(token.markup if is_literal[-1] else _tag(token))
        elif token.type in ("em_close", "strong_close"):
            parts.append(token.markup if is_literal.pop() else _tag(token))
        elif token.type == "link_open":
            addresses.append(Markup() if token.markup == "autolink" else _address(token, "href", words))
            parts.append(Markup('<span class="link">'))
        elif token.type == "link_close":
            parts.append(Markup("</span>") + addresses.pop())
        elif token.nesting:
            parts.append(_tag(token))
        else:
            parts.append(_leaf(token, words))
    return Markup().join(parts)


def _tag(token: Token) -> str:
    is_heading = token.type.startswith("heading")
    tag = "p" if is_heading else token.tag  # a turn's headings are no part of the screen's outline
    if token.hidden or tag not in (*_PLAIN_TAGS, *_TAGS_WITH_DIRECTION):
        return ""
    if token.nesting < 0:
        return Markup("</{}>").format(tag)
    attributes: dict[str, Any] = {
        "dir": "auto" if tag in _TAGS_WITH_DIRECTION else None,
        "class": f"title {token.tag}" if is_heading else None,
        "start": token.attrs.get("start"),
        "tabindex": 0 if tag == "table" else None,  # so that a wide one scrolls by keyboard
    }
    given = (Markup(' {}="{}"').format(name, value) for name, value in attributes.items() if value is not None)
    return Markup("<{}{}>").format(tag, Markup().join(given))


def _leaf(token: Token, words: str) -> Markup:
    match token.type:
        case "inline":
            return _html(token.children or [], words)
        case "softbreak" | "hardbreak":
            return Markup("<br>")
        case "hr":
            return Markup("<hr>")
        case "code_inline":
            return Markup("<code>{}</code>").format(marked(token.content, words))
        case "action":
            return Markup('<p class="action"><code>{}</code></p>').format(marked(token.content, words))
        case "fence" | "code_block":
            label = Markup('<span class="language">{}</span>').format(marked(token.info)) if token.info else ""
            code = _coloured(token.content, token.info.strip().lower(), words)
            return Markup('<div class="code">{}<pre tabindex="0"><code>{}</code></pre></div>').format(label, code)
        case "image":
            note = Markup('<span class="image">Image, not loaded: {}</span>').format(marked(token.content, words))
            return note + _address(token, "src", words)
    return marked(token.content, words)


def _address(token: Token, attribute: str, words: str) -> Markup:
    written = " ".join(str(token.attrs[name]) for name in (attribute, "title") if token.attrs.get(name))
    return Markup(' <span class="address">({})</span>').format(marked(written, words))


def _coloured(code: str, language: str, words: str) -> Markup:
    if language not in _LANGUAGES or len(code) > _LONGEST_COLOURED:
        return marked(code, words)
    from pygments.lexers import get_lexer_by_name

    parts = []
    for kind, text in get_lexer_by_name(language, stripnl=False).get_tokens(code):
        colour, shown = next((name.lower() for name in _COLOURED if name in tuple(kind)), None), marked(text, words)
        parts.append(Markup('<span class="code-{}">{}</span>').format(colour, shown) if colour else shown)
    return Markup().join(parts)
