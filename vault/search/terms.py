"""The words by which a text is found. Terms are lower case and hold no ASCII punctuation, so any is safe in a query.

A change to what `of_text` returns needs a new version of the search view.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

STOP_WORDS = frozenset(
    "a about above after again against all also am an and any are as at be because been before being below between "
    "both but by can could d did do does doing down during each few for from further had has have having he her here "
    "hers herself him himself his how i if in into is it its itself just ll m me more most my myself no nor not of "
    "off on once only or other our ours out over own re s same she should so some such t than that the their theirs "
    "them themselves then there these they this those through to too under until up ve very was we were what when "
    "where which while who whom whose why will with would you your yours".split()
)
# Thai, Lao, Burmese, Khmer, Korean, Japanese and Chinese put no space between words, or glue particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
_UNSPACED += "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}\u0900-\u0963\u0970-\u0dff])"
_WORD = (
    rf"(?P<unspaced>[{_UNSPACED}]+)|(?P<symbol>[\u2600-\u27bf\U0001f300-\U0001faff])"
    rf"|{_LETTER}+(?:[-_.:/\\@]{{1,3}}{_LETTER}+)*(?:\+\+|#(?!\w))?"
)
_SEPARATORS = re.compile(r"[-_.:/\\@]+")
_STEPS, _VERSION = re.compile(r"[/\\:@]+"), re.compile(r"[vV]\d+\.\d")
_HUMPS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ACCENTS = re.compile(f"[{_MARKS}]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "+": "⁺", "#": "♯"})
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_KOREAN_WORD = "([\uac00-\ud7af]{1,16}?)(?:에서|에게|한테|으로|부터|까지|이랑|[이가을를의에로와과랑])?[은는도만]?"
_JOINT = "·"  # not ASCII, so that the index keeps a whole identifier as one term and does not stem it
_LONGEST = 200
_NO_PART_OF_A_WORD = "!\"$%&'()*,-./:;<=>?@[\\]^`{|}~"  # at either end of one
_MOST_REMEMBERED, _LONGEST_REMEMBERED = 100_000, 80  # which keeps it to some 20 MiB
# Wide ranges of characters take milliseconds to compile, which a briefing must not pay for.
_compiled = cache(re.compile)


class Word(NamedTuple):
    start: int
    end: int
    terms: list[str]
    literal: list[str]  # those of its terms that are meant to the letter


def words(text: str) -> Iterator[Word]:
    for found in _compiled(_WORD).finditer(text):
        word = found[0]
        if word.isascii() and word.isalpha() and (word[1:].islower() or len(word) == 1):
            yield Word(*found.span(), [] if word.lower() in STOP_WORDS else [word.lower()[:_LONGEST]], [])
        elif found.lastgroup:
            letters = unicodedata.normalize("NFKC", word)
            pairs = [letters[i : i + 2] for i in range(len(letters) - 1)]
            wholes = _korean_wholes(letters)
            yield Word(*found.span(), [*letters, *pairs, *wholes], (pairs or [letters]) + wholes)
        else:
            yield Word(*found.span(), *_compound(word))


def of_text(text: str) -> list[str]:
    return [term for word in words(text) for term in word.terms]


class Remembered(dict[str, str]):
    """Gives the terms of `of_text` many times faster, as long texts mostly repeat words that earlier ones had."""

    def __missing__(self, unspaced: str) -> str:
        bare = unspaced.strip(_NO_PART_OF_A_WORD)
        found = self[bare] if bare != unspaced else "".join([f"{term} " for term in of_text(bare)])
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        if len(unspaced) <= _LONGEST_REMEMBERED:
            self[unspaced] = found
        return found

    def of_text(self, text: str) -> str:
        """Each term is followed by a space."""
        return "".join(map(self.__getitem__, text.split()))


def is_unspaced(word: str) -> bool:
    """Whether one of `words` is in a script that has no spaces, and so may be a whole sentence."""
    return bool(_compiled(f"[{_UNSPACED}]").match(word))


def in_any_case(word: str) -> list[str]:
    """Terms of one of `words` that every text with it has, in whichever letter case and within whichever path."""
    if is_unspaced(word):
        return list(unicodedata.normalize("NFKC", word))
    parts = [part for part in _SEPARATORS.split(word) if not re.fullmatch(r"[vV]\d+|.*[+#]", part)]
    return [term for term in map(_plain, parts) if term and term not in STOP_WORDS]


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def question_share(text: str) -> float:
    if "?" not in text and "？" not in text:
        return 0
    return round(sum(len(part) for part in sentences(text) if part.endswith(("?", "？"))) / len(text), 2)


def _korean_wholes(word: str) -> list[str]:
    """Korean spaces its words, so each is known whole, with and without what may be a particle."""
    found = _compiled(_KOREAN_WORD).fullmatch(word)
    return [whole + _JOINT for whole in dict.fromkeys((word, found[1]))] if found else []


def _plain(word: str) -> str:
    if word.isascii() and word.isalnum():
        return word.lower()[:_LONGEST]
    bare = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", word)))
    return re.sub(r"[^a-z0-9\x80-\U0010ffff]", "", bare.casefold().translate(_PLAIN_LETTERS))[:_LONGEST]


def _compound(word: str) -> tuple[list[str], list[str]]:
    """An identifier, path or version is found whole, by each step of a path, and by the words inside it."""
    word = word[1:] if _VERSION.match(word) else word
    parts = _SEPARATORS.split(word)
    inner = _HUMPS.findall(" ".join([part for part in parts if part.isascii() and part.isalnum()]))
    plain_parts, plain_inner = list(map(_plain, parts)), [hump.lower()[:_LONGEST] for hump in inner]
    terms = [term for term in plain_parts + plain_inner if term and term not in STOP_WORDS]
    wholes = []
    if len(parts) > 1:
        steps = [_SEPARATORS.split(step) for step in dict.fromkeys(_STEPS.split(word)) if step != word]
        joined = [plain_parts, *(map(_plain, step) for step in steps if len(step) > 1)]
        wholes = [_JOINT.join(each)[-_LONGEST:] + _JOINT for each in joined]
        hyphenated_prose = len(parts) < 3 and all(part.isalpha() and part[1:].islower() for part in word.split("-"))
        literal = [] if hyphenated_prose else wholes
    else:  # E1042, getUser, C++ or 5432, but not a year or a small count
        coded = len(inner) > 1 or word[-1] in "+#" or (word.isdigit() and not re.fullmatch(r"\d\d?|(19|20)\d\d", word))
        literal = terms[:1] if coded else []
    return list(dict.fromkeys(terms + wholes)), literal
