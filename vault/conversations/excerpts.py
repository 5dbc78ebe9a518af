"""Cutting a found turn down to the sentences that bear on the query."""

import re
from typing import NamedTuple

from vault.base import inputs
from vault.conversations.indexing import FIRST_OF_REPLY
from vault.search import passages

_CUT = "..."
_SENTENCE = re.compile(r"\S.*?(?:(?<!\d)[.!?](?=\s)|(?<=\w\d)[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
_ACTION = re.compile(r"\$ |changed: ")
_EXPLAINS = re.compile(r"(?i)\b(?:because|caused?|reason|due to|turn(?:s|ed) out|culprit|fix(?:ed)?|solved|instead)\b")
_PASSAGES_READ = 4  # of each message, the best. More would not fit.
_LEAST_PART = 60  # characters, below which a part of a sentence says too little
_MOST_FOR_THE_USER, _MOST_FOR_AN_UNMATCHED_USER = 0.6, 0.3  # shares of the room, unless the reply needs less

# What a sentence earns. Its passage's match, from about 0 to 1, is added to these.
_FOR_THE_QUERYS_WORDS = 1.0
_FOR_THE_EXACT_TEXT = 2.0
_FOR_EXPLAINING = 0.35
_FOR_THE_OUTCOME = 0.35  # an agent that has run commands says at the end what came of them
_FOR_A_FIGURE = 0.1  # dates, amounts and versions are what is most often asked for again
_FOR_A_QUESTION_OR_HEADING = -0.2
_PASSED_ON = 0.4  # the share of its words' worth that goes to the next sentence, which often has the answer


class Sought(NamedTuple):
    stems: dict[str, float]  # the beginnings of the query's words, with shares that add up to 1
    exact: list[str]  # in lower case: the whole query, and then what it spells to the letter


class _Sentence(NamedTuple):
    start: int
    end: int
    worth: float


def of_turn(user: str, reply: str, matches: dict[int, float], sought: Sought, room: int) -> tuple[str, str]:
    """Both take at most `room` characters of JSON. `matches` says how well each passage matches, by its number."""
    of_user = {number: match for number, match in matches.items() if number < FIRST_OF_REPLY}
    of_reply = {number - FIRST_OF_REPLY: match for number, match in matches.items() if number >= FIRST_OF_REPLY}
    asked, answered = _sentences(user, of_user, sought, is_reply=False), _sentences(reply, of_reply, sought)
    is_matched = _best_worth(asked) >= _best_worth(answered) / 2
    share = _MOST_FOR_THE_USER if is_matched else _MOST_FOR_AN_UNMATCHED_USER
    shown = _excerpt(user, asked, sought, max(int(share * room), room - cost(reply[:room])))
    return shown, _excerpt(reply, answered, sought, room - cost(shown))


def _best_worth(sentences: list[_Sentence]) -> float:
    return max((sentence.worth for sentence in sentences), default=0)


def cost(text: str) -> int:
    return len(inputs.json_text(text)) - len('""')


def _sentences(text: str, matches: dict[int, float], sought: Sought, *, is_reply: bool = True) -> list[_Sentence]:
    """Those in the passages that match best, that hold the exact text, or that begin or end the message."""
    spans = passages.spans(text)
    if not matches or not spans:
        return []
    outcome = _outcome_of(text) if is_reply else len(text)
    places = [outcome, *(place for exact in sought.exact if (place := _find(exact, text)) >= 0)]
    read = {0, *sorted(matches, key=matches.__getitem__)[-_PASSAGES_READ:]}
    read |= {number for number, (start, end) in enumerate(spans) if any(start <= place < end for place in places)}
    found, inherited, position = [], 0.0, 0
    for number in sorted(read):
        start, end = spans[number]
        if start > position:
            position, inherited = start, 0
        while position < end and (sentence := _SENTENCE.search(text, position)):
            said, position = sentence[0].rstrip(), sentence.end()
            for_words = _worth_of_words(said, sought)
            worth = matches.get(number, 0) + for_words + inherited + _worth_of_form(said, is_reply=is_reply)
            worth += _FOR_THE_OUTCOME * (sentence.start() >= outcome)
            inherited = _PASSED_ON * min(for_words, 1)
            if any(map(str.isalnum, said)):
                found.append(_Sentence(sentence.start(), sentence.start() + len(said), worth))
    return found


def _outcome_of(reply: str) -> int:
    """Where the words after its last command or changed file begin. With none of those, its end."""
    last = max(reply.rfind("\n$ "), reply.rfind("\nchanged: "))
    end_of_line = reply.find("\n", last + 1) if last >= 0 or _ACTION.match(reply) else -1
    return len(reply) if end_of_line < 0 else end_of_line + 1


def _find(lower_case: str, text: str) -> int:
    return min(text.lower().find(lower_case), len(text) - 1)  # a few letters grow longer in lower case


def _worth_of_words(sentence: str, sought: Sought) -> float:
    lowered = sentence.lower()
    words = sum(share for stem, share in sought.stems.items() if stem in lowered)
    exact = sum(each in lowered for each in sought.exact) / len(sought.exact)
    return _FOR_THE_QUERYS_WORDS * words + _FOR_THE_EXACT_TEXT * exact


def _worth_of_form(sentence: str, *, is_reply: bool) -> float:
    if sentence.startswith("#") or sentence.endswith((":", ":**")) or (is_reply and sentence.endswith("?")):
        return _FOR_A_QUESTION_OR_HEADING
    explains = is_reply and _EXPLAINS.search(sentence) is not None
    return _FOR_EXPLAINING * explains + _FOR_A_FIGURE * (re.search(r"\d\d", sentence) is not None)


def _excerpt(text: str, sentences: list[_Sentence], sought: Sought, room: int) -> str:
    if len(text) <= room and cost(text) <= room:
        return text.strip()
    chosen: list[tuple[int, int]] = []
    seen, left = set(), room - len(f" {_CUT}")
    for start, end, _ in sorted(sentences, key=lambda sentence: -sentence.worth):
        available = left - len(f" {_CUT} ")
        if available < (_LEAST_PART // 3 if chosen else 1):
            break
        if text[start:end] in seen:
            continue
        seen.add(text[start:end])
        if end - start > available or cost(text[start:end]) > available:
            if chosen and available < _LEAST_PART:
                continue
            start, end = _best_part(text, start, end, sought, available)
        chosen.append((start, end))
        left = available - cost(text[start:end])
    return _joined(text, sorted(chosen))


def _best_part(text: str, start: int, end: int, sought: Sought, room: int) -> tuple[int, int]:
    """Of a sentence that is too long: the stretch with most of the query, and more of what follows than precedes it."""
    lowered = text[start:end].lower()
    places = [start + place for each in (*sought.exact, *sought.stems) if (place := lowered.find(each)) >= 0]
    starts = [max(min(place - lead, end - room), start) for lead in (room // 4, 0) for place in places] or [start]
    first = max(starts, key=lambda first: _worth_of_words(text[first : first + room], sought))
    last = min(first + room, end)
    while (excess := cost(text[first:last]) - room) > 0:
        last -= max(excess // 6, 1)  # no character takes more than six in JSON
    word = _LEAST_PART // 3  # the most that is given up so as not to cut a word
    if first > start and not text[first - 1].isspace() and first not in places:
        first = text.find(" ", first, min(first + word, last)) + 1 or first
    if last < end and (space := text.rfind(" ", max(last - word, first + 1), last + 1)) >= 0:
        last = space
    return first, last


def _joined(text: str, spans: list[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in spans:
        between = text[position:start]
        if between.strip():
            parts.append(f" {_CUT} ")
        elif between:
            parts.append("\n" if "\n" in between else " ")
        parts.append(text[start:end])
        position = end
    if spans and text[position:].strip():
        parts.append(f" {_CUT}")
    return "".join(parts).strip()
