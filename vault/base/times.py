"""Times as people write them. Inside memseal a time is milliseconds since the epoch."""

import re
from datetime import UTC, datetime, timedelta

from vault.errors import InvalidInputError

HOUR = 3_600_000
DAY = 24 * HOUR
EARLIEST = -62_135_596_800_000  # the first second of the year 1
NEVER = 253_402_300_799_000  # the last second of the year 9999
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TIME_OF_DAY = re.compile(r"\d:\d|\d ?[ap]m\b|hour|\d ?[smh]\b|min|sec|now|noon|midnight|\dT\d", re.IGNORECASE)
_DAY_OR_MONTH_FIRST = re.compile(r"(?:[a-z]+,? )*(\d\d?)[./-](\d\d?)\b(?! [a-z]+ ago)", re.IGNORECASE)
_PART_OF_A_YEAR = re.compile(r"(?=.*?(\d{4}))(?:\d{4}[ -]?)?(q[1-4]|h[12])(?:[ /-]\d{4})?")
_UP_TO_NOW = re.compile(r"(?:(?:in )?the )?(?:(?:last|past) (?=\d)|past )(.+)|(\d+ ?[dw])")
_PART_OF_A_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?((?:day|hour|hr|minute|min|second|sec)s?|[dhms]) ?")
_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_MONTHS = {"month": 1, "q": 3, "h": 6, "year": 12}


def iso(time: int) -> str:
    return (_EPOCH + timedelta(milliseconds=time)).isoformat(timespec="seconds").replace("+00:00", "Z")


def milliseconds(moment: datetime) -> int:
    """A time without a zone is in the user's own."""
    return round(moment.timestamp() * 1000)


def duration(name: str, text: str) -> float:
    """In seconds, from such as `8h`, `1h30m` or `2 days`."""
    spelt = text.strip().lower()
    parts = _PART_OF_A_DURATION.findall(spelt) if len(spelt) < 100 else []
    if not parts or _PART_OF_A_DURATION.sub("", spelt):
        raise InvalidInputError(f"`{name}` is not a length of time.", "give it with its unit, such as 30m, 8h or 2d")
    return sum(float(number) * _SECONDS[unit[0]] for number, unit in parts)


def next_month(first: datetime) -> datetime:
    return (first + timedelta(days=32)).replace(day=1)


def span(name: str, value: str | datetime, now: int) -> tuple[int, int]:
    """The first and last instant that `value` covers: `yesterday` is a whole day, and `March` a whole month."""
    try:
        moment, period = (value, "time") if isinstance(value, datetime) else _parse(value.strip().lower(), now)
        if moment.year in (1, 9999):  # "for ever", where the calendar has no room for a zone or a next day
            return (EARLIEST, EARLIEST) if moment.year == 1 else (NEVER, NEVER)
        if period == "up to now":
            return milliseconds(moment), now
        if period == "time":
            # Times are shown to the second, so a bound copied from a reply must cover the memory that it came from.
            return milliseconds(moment), milliseconds(moment) + (0 if moment.microsecond else 999)
        start = moment.replace(hour=0, minute=0, second=0, microsecond=0)
        if months := _MONTHS.get(period):
            end = start = start.replace(month=start.month - (start.month - 1) % months, day=1)
            for _ in range(months):
                end = next_month(end)
        elif period == "week":
            start -= timedelta(days=start.weekday())
            end = start + timedelta(days=7)
        else:
            end = start + timedelta(days=1)
        return milliseconds(start), milliseconds(end) - 1
    except (ValueError, OverflowError, OSError, AttributeError):
        raise InvalidInputError(
            f"`{name}` is not a date that can be read in one way only.",
            "write it as 2026-03-01, 2026-03-01T09:00:00Z, `yesterday` or `3 days ago`",
        ) from None


def _parse(value: str, now: int) -> tuple[datetime, str]:
    period = "time" if _TIME_OF_DAY.search(value) else "day"
    if re.match(r"\d{4}-\d\d-\d\d|\d{8}(t|$)", value):
        return datetime.fromisoformat(re.sub(" ?(utc|gmt)$", "z", value).upper()), period
    if part := _PART_OF_A_YEAR.fullmatch(value):
        return datetime(int(part[1]), int(part[2][1]) * _MONTHS[part[2][0]], 1), part[2][0]
    if recent := _UP_TO_NOW.fullmatch(value):
        length = recent[1] or recent[2].replace("w", " weeks")
        return _parse(f"{'' if length[0].isdigit() else '1 '}{length} ago", now)[0], "up to now"
    if re.fullmatch(r"\d{4}-\d\d?", value):
        return datetime.strptime(value, "%Y-%m"), "month"
    numeric = _DAY_OR_MONTH_FIRST.match(value)
    ambiguous = numeric and int(numeric[1]) != int(numeric[2]) and max(int(numeric[1]), int(numeric[2])) <= 12
    if ambiguous or len(value) > 64 or re.search(r"^(-?\d{0,3}|\w{1,2})$|\b[qh]\d\b", value):
        raise ValueError
    from dateparser.date import DateDataParser  # slow to import, and most calls name no phrase

    base = datetime.fromtimestamp(now / 1000)
    parser = DateDataParser(languages=["en"], settings={"RELATIVE_BASE": base, "PREFER_DATES_FROM": "past"})
    parsed = parser.get_date_data(re.sub(r"^last (?=\w+day$)", "", value))
    if parsed.date_obj is None:
        raise ValueError
    if not re.search(r"\bago\b", value):
        period = parsed.period if period == "day" else period
    elif period == "time" and not re.search("day|week|month|year|:", value) and not parsed.date_obj.tzinfo:
        return base.astimezone() - (base - parsed.date_obj), period  # hours pass evenly when the clocks change
    return parsed.date_obj, period


def local_day(time: str) -> str:
    """The day of an ISO 8601 time in the user's zone, as `since` and `until` read it."""
    try:
        return datetime.fromisoformat(time).astimezone().date().isoformat()
    except (ValueError, OverflowError, OSError):  # the system knows no zone for so distant a year
        return time[:10]
