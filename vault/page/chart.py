"""Counts by day and writer as stacked bars. Positions are percentages, so a chart fits any width."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from vault.page.templating import writer

_MOST_BARS, _FEWEST_BARS = 40, 7
_MOST_COLOURS = 6  # the style sheet has one more, for the others
_OTHERS = "Others"

Counts = Counter[tuple[str, str]]


class BarLength(NamedTuple):
    name: str
    start_of: Callable[[date], date]
    label: str


_PERIODS = (
    BarLength("day", lambda day: day, "{0.day} {0:%b}"),
    BarLength("week", lambda day: day - timedelta(days=day.weekday()), "{0.day} {0:%b}"),
    BarLength("month", lambda day: day.replace(day=1), "{0:%b} {0.year}"),
    BarLength("year", lambda day: day.replace(month=1, day=1), "{0.year}"),
)


class Series(NamedTuple):
    name: str
    colour: int
    counts: list[int]  # one for each bar


class Chart(NamedTuple):
    title: str
    period: str
    labels: list[str]
    series: list[Series]
    top: int  # of the scale


def draw(by_title: Mapping[str, Counts], today: date) -> list[Chart]:
    """A writer has the same colour in all of them."""
    totals: Counter[str] = Counter()
    for counts in by_title.values():
        for (_, client), number in counts.items():
            totals[writer(client)] += number
    names = [*(name for name, _ in totals.most_common(_MOST_COLOURS) if name != _OTHERS), _OTHERS]
    return [_chart(title, counts, names, today) for title, counts in by_title.items() if counts]


def _chart(title: str, counts: Counts, names: list[str], today: date) -> Chart:
    """What lies beyond either end counts for the bar at that end."""
    period, starts = _periods(date.fromisoformat(min(counts)[0]), today)
    series = {name: Series(name, colour, [0] * len(starts)) for colour, name in enumerate(names)}
    for (day, client), number in counts.items():
        start = period.start_of(min(max(date.fromisoformat(day), starts[0]), today))
        series.get(writer(client), series[_OTHERS]).counts[starts.index(start)] += number
    shown = [each for each in series.values() if any(each.counts)]
    highest = max(map(sum, zip(*(each.counts for each in shown), strict=True)))
    return Chart(title, period.name, list(map(period.label.format, starts)), shown, _round_up(highest))


def _periods(first: date, today: date) -> tuple[BarLength, list[date]]:
    """The shortest of which not too many reach back to `first`."""
    for period in _PERIODS:
        starts = [period.start_of(today)]
        while len(starts) < _FEWEST_BARS or (starts[0] > first and len(starts) < _MOST_BARS):
            starts.insert(0, period.start_of(starts[0] - timedelta(days=1)))
        if starts[0] <= first:
            break
    return period, starts


def _round_up(highest: int) -> int:
    """To a round number whose half is whole."""
    unit = 10 ** (len(str(highest)) - 1)
    return int(next(step * unit for step in (2, 4, 6, 8, 10) if step * unit >= highest))
