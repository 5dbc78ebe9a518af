"""What the families of rules are built from.

Time is linear because every pattern either looks a bounded distance ahead or consumes the run that it scans and
leaves the verdict to Python. Patterns compile on first use, and in ASCII mode: CJK text has no word boundaries.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

Finder = Callable[[str], Iterable[tuple[int, int]]]
Spans = Iterator[tuple[int, int]]
Found = tuple[int, int, str]  # a span, and the name of the rule that found it


class Rule(NamedTuple):
    name: str  # what its masks are called
    # It runs only if the lower-cased text holds one of these words, so that plain prose meets almost no pattern.
    hints: str
    find: Finder
    # Where those words are common: a pattern for RE2 that the lower-cased text matches wherever there is any find.
    needs: str = ""


DIGITS = "0 1 2 3 4 5 6 7 8 9"
ALNUM, URL, HEX, BASE64 = "[A-Za-z0-9]", r"[\w-]", "[0-9a-fA-F]", "[A-Za-z0-9+/]"
DOTTED = r"(?:[\w-]|\.(?=[\w-]))"
# An escape such as %20 or a literal \n ends in a letter or digit, and yet separates words.
START = rf"(?:(?<!{ALNUM})|(?<=%{HEX}{HEX})|(?<=\\[nrt])|(?<=\\u{HEX}{{4}}))"
END = rf"(?!{ALNUM})"
_OPEN_EMPHASIS = r"(?<!\w)(_{1,3})(?:[^_\n]|_(?![\W_]))*+\Z"
NUMBER_START, NUMBER_END = rf"(?=[0-9(+]){START}(?<!\d\.)", rf"{END}(?!\.\d)"


@cache
def regex(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def is_words(value: str) -> bool:
    """Whether this reads as words, or as a name, path or expression made of them."""
    value = regex(r"(?i)\b(?:v\d|1password|sha-?\d+|md5|base\d\d|utf-?8|oauth2|argon2|pbkdf2|2fa)|\[\d]").sub("", value)
    letters = regex(r"[-\s_./\\':,;()\[\]{}<>|=*~\u2013-\u2026]").sub("", value)
    if not (letters.isalpha() and letters.isascii()):
        return letters.isalpha() or not letters
    words = regex("[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(value)
    unpronounceable = regex("(?i)[a-z]{21}|[^aeiouy]{7}|^[^aeiouy]{6}$")
    is_choppy = len(words) > 2 and len(letters) < 3 * len(words) and not value.islower()
    return not is_choppy and not any(map(unpronounceable.search, words))


def is_placeholder(value: str) -> bool:
    variable = r"\$(?:[A-Z_][A-Z0-9_]*$|[a-z_]+$|env:|\{[{A-Za-z_]|\([a-z])|%\w+%$|%\(\w+\)s|\{\{|\{\w*\}?$"
    blank = r"<[\w |-]+>?$|[*xX•.…]+$|[\w-]{0,16}(?:\.\.\.|…|\*\*\*)$"
    return bool(regex(f"{variable}|{blank}").match(value)) or is_crossed_out(value)


def is_crossed_out(key: str) -> bool:
    """Whether nothing is left of a key but its prefix, as in `sk-ant-api03-xxxxxxxx`."""
    prefix = r"(?:[A-Za-z]{1,10}[-_.](?:[a-z]{1,7}\d{0,2}[-_]){0,2}|AKIA|ASIA|AIza)?"
    return bool(regex(rf"{prefix}[xX]{{4}}[xX_-]{{2,}}+").fullmatch(key))


def is_random(value: str) -> bool:
    return bool(regex(r"(?=.*\d)(?:(?=.*[a-z])(?=.*[A-Z])[\w+/=-]{16,}|[0-9a-f]{32,})").fullmatch(value))


def finder(pattern: str, accept: Callable[[str], object] = bool) -> Finder:
    """Find group 1 of the pattern, wherever `accept` agrees."""

    def find(text: str) -> Spans:
        for match in regex(pattern).finditer(text):
            start, end = match.span(1)
            if accept(match[1]):
                # A key may end in an underscore, so give one back only if it closes Markdown emphasis.
                emphasis = match[1].endswith("_") and regex(_OPEN_EMPHASIS).search(text, max(0, start - 200), start)
                yield start, start + len(match[1].removesuffix(emphasis[1])) if emphasis else end

    return find
