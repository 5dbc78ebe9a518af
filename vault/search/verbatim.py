"""What a query spells to the letter. Terms forget case, separators and endings, so near twins are told apart here."""

import re

_TOKEN = re.compile(r"[!-~]{1,200}")
_PROSE = re.compile(r"[A-Z]?[a-z]+(?:-[A-Za-z][a-z]*)?(?:'[a-z]+)?|I(?:'[a-z]+)?|(?:19|20)\d\d|\W*")
_HASH = re.compile(r"[0-9a-f]{7,}")
_MOST = 8


def tokens(query: str, *, names_a_date: bool) -> list[str]:
    found = []
    for token in _TOKEN.findall(query.removeprefix("A ")):
        token = token.lstrip("([{<'\"`").rstrip(")]}>'\"`.,:;!?")
        if not _PROSE.fullmatch(token) and not (names_a_date and re.fullmatch(r"[\d-]+(?:st|nd|rd|th)?", token)):
            found.append(token)
    return list(dict.fromkeys(found))[:_MOST]


def pattern(token: str) -> re.Pattern[str]:
    end = "" if _HASH.fullmatch(token) and not token.isdigit() else r"(?!\w|[.-]\w)"  # a hash may be cut short
    return re.compile(rf"(?:(?<![\w.])|(?<=\bv)){re.escape(token)}{end}", re.ASCII)


def patterns(query: str, *, names_a_date: bool) -> list[re.Pattern[str]]:
    return [pattern(token) for token in tokens(query, names_a_date=names_a_date)]


def share(patterns: list[re.Pattern[str]], text: str) -> float:
    return sum(bool(pattern.search(text)) for pattern in patterns) / len(patterns)
