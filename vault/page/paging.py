"""Newer and older pages of a list. A place says how many are `skipped`."""

from typing import NamedTuple

from vault.page.visit import Place, Visit

PAGE_SIZE = 50


class Pager(NamedTuple):
    first: int
    last: int
    total: int
    links: dict[str, str]  # by label


def filters_of(place: Place) -> Place:
    return {name: value for name, value in place.items() if name != "skipped"}


def skipped(place: Place, total: int) -> int:
    """How many come before this page. If the list has shrunk meanwhile, its last page is shown."""
    return min(int(place.get("skipped", 0)), _start_of_last_page(total))


def pager(visit: Visit, path: str, place: Place, total: int) -> Pager:
    start, last_start = skipped(place, total), _start_of_last_page(total)
    newer = {"Newest": 0, "Newer": start - PAGE_SIZE} if start else {}
    older = {"Older": start + PAGE_SIZE, "Oldest": last_start} if start < last_start else {}
    links = {
        label: visit.url(path, **filters_of(place), skipped=str(to) if to > 0 else None)
        for label, to in (newer | older).items()
    }
    return Pager(start + 1, min(start + PAGE_SIZE, total), total, links)


def _start_of_last_page(total: int) -> int:
    return max(total - 1, 0) // PAGE_SIZE * PAGE_SIZE
