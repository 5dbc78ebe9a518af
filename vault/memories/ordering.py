"""Putting what is current before what it seems to replace, in a search's results. Nothing is taken out."""

import re

from vault.search import terms, verbatim
from vault.types import Memory

WEAK = 0.4  # the bearing below which a memory is hardly about the query
_ASKS_ABOUT_THE_PAST = re.compile(
    r"(?i)\b(?:(?<!is )(?<!are )used to|previous(?:ly)?|former(?:ly)?|originally)\b|\bbefore\W*$"
)


def bearing(memory: Memory) -> float:
    return _part(memory, "bearing")


def current_first(memories: list[Memory], question: str = "") -> list[Memory]:
    """`memories` are the best first. One that is moved takes the score of its new place, so scores stay in order."""
    by_id = {memory.id: memory for memory in memories}
    ordered: dict[str, Memory] = {}
    for memory in memories:
        chain = [memory]
        while (newer := by_id.get(chain[0].perhaps_replaced_by or "")) and not _is_asked_for(chain[0], newer, question):
            chain.insert(0, newer)
        for each in chain:
            if each.id not in ordered:
                ordered[each.id] = each
                _move(each, memory.score, "replaces")
                each.parts = {**(each.parts or {}), "bearing": max(bearing(each), bearing(memory))}
    return _outdated_last(list(ordered.values()))


def _is_asked_for(older: Memory, newer: Memory, question: str) -> bool:
    """Whether the question wants the older one: it looks back, or names a time or an identifier that only that has."""
    if _ASKS_ABOUT_THE_PAST.search(question) or any(
        _part(older, name) > _part(newer, name) for name in ("time", "date")
    ):
        return True
    if re.search(r"(?i)\bstill\b", question):  # "is it still 5432?"
        return False
    literal = {term for word in terms.words(question) for term in word.literal}
    only_in_older = set(terms.of_text(older.text)) - set(terms.of_text(newer.text))
    spelt = verbatim.patterns(question, names_a_date=False)
    return bool(literal & only_in_older) or any(
        each.search(older.text) and not each.search(newer.text) for each in spelt
    )


def _outdated_last(memories: list[Memory]) -> list[Memory]:
    """One that was rated outdated yields to every other that bears on the question, and not to the rest."""
    bearing_on_it = [place for place, memory in enumerate(memories) if not memory.outdated and bearing(memory) >= WEAK]
    cut = max(bearing_on_it, default=-1) + 1
    current, outdated = ([each for each in memories[:cut] if bool(each.outdated) is flag] for flag in (False, True))
    for memory in outdated:
        _move(memory, current[-1].score, "outdated")
    return current + outdated + memories[cut:]


def _move(memory: Memory, score: float | None, reason: str) -> None:
    if score != memory.score:
        memory.parts = {**(memory.parts or {}), reason: (score or 0) - (memory.score or 0)}
        memory.score = score


def _part(memory: Memory, name: str) -> float:
    return (memory.parts or {}).get(name, 0)
