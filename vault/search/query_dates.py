"""The days and months that a query names. This runs on every recall, so it is a pattern and not a date library."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from vault.base import times

_MONTHS = "january february march april may june july august september october november december".split()
_ORDINAL = r"(\d\d?)(?:st|nd|rd|th)?"
_WRITTEN = re.compile(rf"(?i)\b(?:{_ORDINAL} (?:of )?)?({'|'.join(_MONTHS)})\b(?: {_ORDINAL}\b)?(?:,? ?(\d{{4}})\b)?")
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?\b")
_TOLD_WITHIN = timedelta(days=7)  # what happened is often told a few days later
_YEARS_BACK = 10
_MOST = 4


def named_in(query: str, now: int) -> list[tuple[int, int]]:
    today = datetime.fromtimestamp(now / 1000).replace(hour=0, minute=0, second=0, microsecond=0)
    return [(times.milliseconds(start), times.milliseconds(end)) for start, end in _spans(query, today)]


def _spans(query: str, today: datetime) -> Iterator[tuple[datetime, datetime]]:
    dates = [(int(year), int(month), int(day or 0)) for year, month, day in _ISO.findall(query)[:_MOST]]
    for before, name, after, year in _WRITTEN.findall(query)[:_MOST]:
        is_a_verb = name in ("may", "march") or (query.startswith(f"{name} ") and name == "May")
        if name.lower() in _MONTHS and (before or after or year or not is_a_verb):
            years = [int(year)] if year else range(today.year - _YEARS_BACK, today.year + 1)
            dates += [(each, _MONTHS.index(name.lower()) + 1, int(before or after or 0)) for each in years]
    for year, month, day in dates:
        if 1971 <= year <= today.year + 1:
            with suppress(ValueError):
                start = datetime(year, month, day or 1)
                yield start, (start + timedelta(days=1) if day else times.next_month(start)) + _TOLD_WITHIN
