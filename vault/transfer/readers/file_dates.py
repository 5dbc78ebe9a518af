"""The dates of one file. Whether the day or the month comes first is a fact about the whole file."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from vault.base.times import NEVER, milliseconds
from vault.errors import InvalidInputError
from vault.transfer.items import Position

ORDERS = ("dmy", "mdy")
# It looks behind only after a digit, which lets a search pass quickly over every line of a large file.
DAY_AND_MONTH = re.compile(r"([0-9](?<![\d:./-].)\d?)(?:\\?/|[.-] ?| )(\d\d?)(?:\\?/|[.-] ?| )(\d{4}|\d\d)(?![\d:])")
_EPOCH_TIME = re.compile(r"(\d{9,10}|\d{12,13})(\.\d+)?")
_SPREADSHEET_DAYS = re.compile(r"[34]\d{4}(\.\d+)?")  # 1982 to 2036
_YEAR_FIRST = re.compile(r"\d{4}\D")
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)")  # dateutil would reverse the sign, as POSIX does
_FIRST_MILLISECONDS = 10**11  # 1973 in milliseconds, and the year 5138 in seconds


class Dates:
    def __init__(self, order: str | None) -> None:
        self._order = order
        self.proven: set[str] = set()
        self._first_ambiguous: tuple[Position, str] | None = None

    def read(self, value: object, place: Position) -> int | None:
        """None when it is not a date. An ambiguous one is provisional until `settle` is called."""
        text = str(value).strip() if isinstance(value, str | int | float) else ""
        if _EPOCH_TIME.fullmatch(text):
            return round(float(text) * (1000 if float(text) < _FIRST_MILLISECONDS else 1))
        try:
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                moment = self._spelled(text, place)
            time = milliseconds(moment)
        except (ValueError, ArithmeticError, OSError):
            return None
        return time if 0 <= time <= NEVER else None

    def settle(self, elsewhere: Iterable[str] = ()) -> bool:
        """Takes the order from the dates seen, or else from other files', and tells whether to read them again."""
        if self._order or not self._first_ambiguous:
            return False
        orders = set(self.proven or elsewhere)
        if len(orders) != 1:
            place, date = self._first_ambiguous
            raise InvalidInputError(
                f"The date {date} at line {place.line} could have its day or its month first.",
                "add `--date-order dmy` if the day comes first, or `--date-order mdy` if the month does",
            )
        self._order = orders.pop()
        return True

    def _spelled(self, text: str, place: Position) -> datetime:
        if _SPREADSHEET_DAYS.fullmatch(text):
            return datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
        if len(text) > 80 or text.replace(".", "", 1).isdigit():
            raise ValueError
        from dateutil import parser  # type: ignore[import-untyped, unused-ignore]  # most files need only ISO

        numeric = None if _YEAR_FIRST.match(text) else DAY_AND_MONTH.search(text)
        # What the text leaves out comes from `default`, so a date with no year falls before 1970 and is refused.
        moment: datetime = parser.parse(
            _ZONE_BEFORE_OFFSET.sub("", text),
            default=datetime(4, 1, 1),
            dayfirst=bool(numeric) and self._order == "dmy",
            tzinfos=_offset,
        )
        if numeric and (first := int(numeric[1])) != (second := int(numeric[2])):
            if max(first, second) <= 12:
                self._first_ambiguous = self._first_ambiguous or (place, numeric[0])
            elif first <= 31:
                self.proven.add("dmy" if first > 12 else "mdy")
        return moment


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:  # CST and IST each name several zones
        raise ValueError
    return seconds
