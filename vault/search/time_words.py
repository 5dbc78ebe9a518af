"""Phrases such as "yesterday" and "last week": where they stand in a query, and what time they mean for the user."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from vault.base import times
from vault.search import terms

# These ask what went on, and not what it was about. "What did we work on?" has no subject.
_GENERAL_WORDS = frozenset(
    "accomplish accomplished achieve achieved activity add added anything catch change changed changes decide decided "
    "decision decisions discuss discussed discussion done else everything finish finished get give go going got happen "
    "happened happening learn learned learnt list made make memories new notes please progress recall recap remember "
    "remind said save saved say show stored stuff summarise summarize summary talk talked talking tell things told "
    "us went work worked working".split()
)
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4} | {word: n for n, word in enumerate(_NUMBERS, 1)}
_VAGUE_COUNTS = ("couple", "few", "several")
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30}
_HOURS_OF = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_UNIT = rf"hour|{'|'.join(_DAYS_IN)}"
_PART = "|".join(_HOURS_OF)
_PHRASE = rf"""
    (?<![\w./\\=`"-])  # not inside a name, a path or a quotation
    (?:(?P<since>since)\s+ | (?P<excluded>before|until|till|least|not)\s+)?
    (?:
        (?P<day>(?:the\s+)?day\s+before\s+yesterday|yesterday|today|tonight|last(?=\s+night)|this(?=\s+(?:{_PART}))
            | (?:(?:on|last|this\s+past)\s+|(?<=since\s))(?P<weekday>{"|".join(_WEEKDAYS)}))
            (?:\s+(?P<part>{_PART})(?!\s+of\b))?
        | (?:a\s+)?(?P<ago>{_COUNT})(?:\s+of)?\s+(?P<ago_unit>{_UNIT})s?\s+(?:ago|back)
        | (?:(?:the|this|these)\s+(?:last|past)|past|last(?=\s+(?:{_COUNT})\s))
            (?:\s+(?P<latest>{_COUNT})(?:\s+of)?)?\s+(?P<latest_unit>{_UNIT})s?(?!\s+(?:of|before)\b)
        | (?<!the\s)(?P<which>this|last)\s+(?P<calendar>weekend|week|month)(?!\s+of\b)
        | (?P<recent>recently|lately|recent(?:\s+(?:days|weeks))?|the\s+other\s+day)
    )
    (?:['’]s)?(?![\w/\\`"(-]|\.\w)
    """
_PAST = re.compile(r"(?i)\b(?:did|didn|was|wasn|were|weren|had|been|done|said|told|went|got|made|broke|wrote|ran)\b")
_PARTICIPLE = re.compile(r"(?i)[a-df-z]ed\b")
_NOT_PAST = re.compile(r"(?i)\b(?:is|are|am|do|does|will|should|can|must)\b")
_SPANNING = frozenset("in over during within for from".split())
_MOST = 8
_LOOSELY = 0.5


class Period(NamedTuple):
    start: int
    end: int
    credit: float  # 1 for the time itself, and less for what people may also mean by the phrase


def without_phrases(query: str) -> str:
    """The query with spaces for its time phrases, so that all else keeps its place."""
    for phrase in _phrases(query):
        query = query[: phrase.start()] + " " * len(phrase[0]) + query[phrase.end() :]
    return query


def for_the_model(query: str) -> str:
    """An endpoint may refuse a blank text. The vector of a query that is only a time phrase goes unused."""
    rest = without_phrases(query)
    return rest if rest.strip() else query


def is_general(word: terms.Word) -> bool:
    return _GENERAL_WORDS.issuperset(word.terms)


def periods(query: str, now: int) -> list[Period]:
    found = []
    for phrase in _phrases(query):
        with suppress(OSError):  # Windows has no local time before 1970
            for start, end, credit in _meant_by(phrase, datetime.fromtimestamp(now / 1000)):
                last = now + 1 if phrase["since"] else times.milliseconds(end)
                found.append(Period(times.milliseconds(start), last, credit))
    return found


def _phrases(query: str) -> list[re.Match[str]]:
    found = re.finditer(_PHRASE, query, re.VERBOSE | re.IGNORECASE | re.ASCII)  # compiled by the first search
    return [phrase for phrase in islice(found, _MOST) if _means_a_time_past(phrase, query)]


def _means_a_time_past(phrase: re.Match[str], query: str) -> bool:
    day = (phrase["day"] or "").lower()
    if phrase["excluded"] or (day in ("this", "last") and not phrase["part"]):
        return False
    if phrase["latest_unit"] and not phrase["latest"] and phrase[0].lower().split()[:2] == ["the", "last"]:
        before = query[: phrase.start()].lower().split()[-1:]  # "in the last day", but not "the last day to pay"
        return _SPANNING.issuperset(before)
    if phrase["since"] or not (day == "today" or day.startswith("on")):
        return True
    # In the present tense "today" mostly means nowadays, and "on Monday" every Monday or the next.
    if _PAST.search(query) or (_PARTICIPLE.search(query) and not _NOT_PAST.search(query)):
        return True
    return day == "today" and all(map(is_general, terms.words(query[: phrase.start()] + query[phrase.end() :])))


def _meant_by(phrase: re.Match[str], now: datetime) -> Iterator[tuple[datetime, datetime, float]]:
    """Times have no zone, so a day runs from the user's midnight to the next, however long summer time makes it."""
    said = {name: (words or "").lower() for name, words in phrase.groupdict().items()}
    today = now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)

    def days_back(first: int, last: int, credit: float = 1) -> tuple[datetime, datetime, float]:
        return today - timedelta(days=first), today - timedelta(days=last - 1), credit

    def hours_back(first: int, last: int) -> tuple[datetime, datetime, float]:
        """These have a zone, since hours pass evenly when the clocks change."""
        return now.astimezone() - timedelta(hours=first), now.astimezone() - timedelta(hours=last, seconds=-1), 1

    if said["day"]:
        back = _days_since(said["day"], said["weekday"], today)
        part = "night" if said["day"] == "tonight" else said["part"]
        yield days_back(back, back, _LOOSELY if part else 1)
        if part:
            midnight, (first, last) = today - timedelta(days=back), _HOURS_OF[part]
            yield midnight + timedelta(hours=first), midnight + timedelta(hours=last), 1
    elif said["ago"]:
        count = _count(said["ago"])
        margin = count // 2 if said["ago"] in _VAGUE_COUNTS else 0
        if said["ago_unit"] == "hour":
            yield hours_back(count + margin + 1, max(count - margin - 1, 0))
        else:
            unit = _DAYS_IN[said["ago_unit"]]
            back, margin = count * unit, margin * unit + unit // 2
            yield days_back(back + margin, back - margin)
            yield days_back(back + 2 * margin + 1, back - 2 * margin - 1, _LOOSELY)
    elif said["latest_unit"]:
        count = _count(said["latest"] or ("few" if re.search(r"(?i)[^'’]s$", phrase[0]) else "one"))
        if said["latest_unit"] == "hour":
            yield hours_back(count, 0)
        else:
            yield days_back(count * _DAYS_IN[said["latest_unit"]], 0)
    elif said["recent"]:
        yield from (days_back(3, 0), days_back(10, 0, 0.75), days_back(30, 0, _LOOSELY))
    elif said["calendar"] == "weekend":
        saturday = (today.weekday() - 5) % 7
        saturday += 7 if said["which"] == "last" and saturday < 2 else 0
        yield days_back(saturday, saturday - 1)
    else:
        # A week begins on Monday. Loosely, "last week" is also the seven days up to now.
        is_week = said["calendar"] == "week"
        elapsed, length = (today.weekday(), 7) if is_week else (today.day - 1, (today - timedelta(days=today.day)).day)
        yield days_back(elapsed, 0) if said["which"] == "this" else days_back(elapsed + length, elapsed + 1)
        yield days_back(length, 0, _LOOSELY)


def _days_since(day: str, weekday: str, today: datetime) -> int:
    if weekday:
        return (today.weekday() - _WEEKDAYS.index(weekday)) % 7 or 7
    return 2 if "before" in day else 1 if day in ("yesterday", "last") else 0


def _count(word: str) -> int:
    return int(word) if word.isdigit() else _COUNTS[word]
