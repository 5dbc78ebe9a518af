"""Cutting a found turn down to the sentences that bear on the query."""

import re
from bisect import bisect
from typing import NamedTuple

from vault.base import inputs

_CUT = "..."
_SENTENCE = re.compile(r"\S(?:[^.!?。！？\n]++|[.!?](?!\s)|(?<=\b\d)\.)*+[.!?。！？]?")  # "1. Do this." is one
_ACTION = re.compile(r"\$ |changed: ")
_EXPLAINS = re.compile(r"because|cause|reason|due to|turns out|turned out|culprit| fix|solved|instead")
_FIGURE = re.compile(r"\d\d")
_PASSAGES_READ = 3  # of each message, the best. More would not fit.
_LEAST_SENTENCE = 20  # characters. One that is shorter and matches nothing is a greeting or a bracket.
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


class PassageScores(NamedTuple):
    """Where each passage of a message starts, and how well it matches."""

    starts: list[int]
    scores: list[float]


class Sought(NamedTuple):
    stems: dict[str, float]  # the beginnings of the query's words, with shares that add up to 1
    exact: list[str]  # in lower case: the whole query, and then what it spells to the letter


class _Sentence(NamedTuple):
    start: int
    end: int
    worth: float


def of_turn(
    user: str, reply: str, of_user: PassageScores, of_reply: PassageScores, sought: Sought, room: int
) -> tuple[str, str]:
    """The two excerpts, which together take at most `room` characters of JSON."""
    is_matched = max(of_user.scores, default=0) >= max(of_reply.scores, default=0) / 2
    share = _MOST_FOR_THE_USER if is_matched else _MOST_FOR_AN_UNMATCHED_USER
    asked = _excerpt(user, of_user, sought, max(int(share * room), room - cost(reply[:room])), is_reply=False)
    return asked, _excerpt(reply, of_reply, sought, room - cost(asked), is_reply=True)


def cost(text: str) -> int:
    """Its characters in JSON."""
    if text.isprintable():
        return len(text) + text.count('"') + text.count("\\")
    return len(inputs.json_text(text)) - len('""')


def _sentences(text: str, matches: PassageScores, sought: Sought, *, is_reply: bool) -> list[_Sentence]:
    """Those in the passages that match best, hold the exact text, begin the message or tell its outcome."""
    starts, scores = matches
    outcome, lowered = _outcome_of(text) if is_reply else len(text), text.lower()
    places = [0, outcome, *(lowered.find(exact) for exact in sought.exact)]
    read = {max(bisect(starts, place) - 1, 0) for place in places if 0 <= place < len(text)}
    read.update(sorted(range(len(scores)), key=scores.__getitem__)[-_PASSAGES_READ:])
    if outcome < len(text):
        read.add(len(starts) - 1)
    found, inherited, position = [], 0.0, 0
    for number in sorted(read) if starts else ():
        end = starts[number + 1] if number + 1 < len(starts) else len(text)
        if starts[number] > position:
            position, inherited = starts[number], 0
        while (sentence := _SENTENCE.search(text, position)) and (start := sentence.start()) < end:
            said, position = sentence[0].rstrip(), sentence.end()
            for_words = _worth_of_words(said, sought)
            if for_words or inherited or start >= outcome or len(said) >= _LEAST_SENTENCE:
                worth = scores[number] + for_words + inherited + _worth_of_form(said, is_reply=is_reply)
                found.append(_Sentence(start, start + len(said), worth + _FOR_THE_OUTCOME * (start >= outcome)))
            inherited = _PASSED_ON * min(for_words, 1)
    return found


def _outcome_of(reply: str) -> int:
    """Where the words after its last command or changed file begin. With none of those, its end."""
    last = max(reply.rfind("\n$ "), reply.rfind("\nchanged: "))
    end_of_line = reply.find("\n", last + 1) if last >= 0 or _ACTION.match(reply) else -1
    return len(reply) if end_of_line < 0 else end_of_line + 1


def _worth_of_words(sentence: str, sought: Sought) -> float:
    lowered = sentence.lower()
    words = sum([share for stem, share in sought.stems.items() if stem in lowered])
    exact = sum(map(lowered.__contains__, sought.exact)) / len(sought.exact)
    return _FOR_THE_QUERYS_WORDS * words + _FOR_THE_EXACT_TEXT * exact


def _worth_of_form(sentence: str, *, is_reply: bool) -> float:
    if sentence.startswith("#") or sentence.endswith((":", ":**")) or (is_reply and sentence.endswith("?")):
        return _FOR_A_QUESTION_OR_HEADING
    explains = is_reply and _EXPLAINS.search(sentence.lower()) is not None
    return _FOR_EXPLAINING * explains + _FOR_A_FIGURE * (_FIGURE.search(sentence) is not None)


def _excerpt(text: str, matches: PassageScores, sought: Sought, room: int, *, is_reply: bool) -> str:
    if len(text) <= room and cost(text) <= room:
        return text.strip()
    sentences = _sentences(text, matches, sought, is_reply=is_reply) or [_Sentence(0, len(text), 0)]
    chosen: list[tuple[int, int]] = []
    seen, left = set(), room - len(f" {_CUT}")
    for start, end, _ in sorted(sentences, key=lambda sentence: -sentence.worth):
        available = left - len(f" {_CUT} ")
        if available < (_LEAST_SENTENCE if chosen else 1):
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
    width = room * (end - start) // cost(text[start:end])
    starts = [max(min(place - lead, end - width), start) for lead in (width // 4, 0) for place in places] or [start]
    first = max(starts, key=lambda first: _worth_of_words(text[first : first + width], sought))
    last = min(first + width, end)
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
