"""How much of a query a text has word for word, as it has the error message, command or path that someone pastes."""

import re
from collections.abc import Iterator

from vault.search import verbatim

# How fully a text has a query. Two plain words may just name a subject, which another text puts differently.
_A_SHORT_PHRASE, IN_ANY_CASE, TO_THE_LETTER = 0.1, 1.0, 2.0
_AT_A_LINES_END = 0.25  # a command with more options is another command

_AROUND_A_QUOTE = "\"'`“”"
_AROUND_A_WORD = _AROUND_A_QUOTE + ".,:;!?()"
_FEWEST_IN_A_RUN = 3  # words. Two stand side by side in any text on their subject.
_MOST_IN_RUNS = 48  # of a long query, the first words
_MOST_PLACES = 50  # where a text has the letters but goes on, as 5432 does in 54321
_SET_OFF, _MOST_SET_OFF = re.compile(r'`([^`]+)`|"([^"]+)"'), 4
_TELLING_LENGTH = 16  # characters. A path tells which text is meant, and "API" hardly does.
_GOES_ON = re.compile(r"\w|[./-]\w")


class Wording:
    def __init__(self, query: str, *, names_a_date: bool) -> None:
        query = " ".join(query.split())
        is_quoted = len(query) > 2 and query[0] in _AROUND_A_QUOTE and query[-1] in _AROUND_A_QUOTE
        self._as_typed = (query[1:-1].strip() if is_quoted else query.removesuffix("?")) or query
        self.whole = self._as_typed.lower()
        self._words = self.whole.split()
        set_off = [backticks or quotes for backticks, quotes in _SET_OFF.findall(query)[:_MOST_SET_OFF]]
        self.tokens = [part for part in set_off if " " in part] + verbatim.tokens(query, names_a_date=names_a_date)
        self._is_quotation = is_quoted or bool(self.tokens) or len(self._words) >= _FEWEST_IN_A_RUN
        self.is_one_plain_word = len(self._words) == 1 and not self._is_quotation

    def whole_in(self, text: str) -> float:
        """0 unless the text has all of the query, and then one of the degrees above. A line's end adds a little."""
        lowered = text.lower()
        if max(self._words, key=len) not in lowered:
            return 0
        if not (ends := _ends(self.whole, lowered) or _ends(self.whole, lowered := " ".join(lowered.split()))):
            return 0
        if not self._is_quotation and f"$ {self.whole}" not in lowered:
            return _A_SHORT_PHRASE
        ends_a_line = any(lowered[end : end + 1] in ("", "\n", "`") for end in ends)
        return (TO_THE_LETTER if _ends(self._as_typed, text) else IN_ANY_CASE) + _AT_A_LINES_END * ends_a_line

    def run_in(self, text: str) -> float:
        """The longest run of the query's words that the text has, as a share of the query."""
        words, lowered = self._words[:_MOST_IN_RUNS], text.lower()
        first, longest = 0, 0
        for last in range(_FEWEST_IN_A_RUN, len(words) + 1):
            if (run := " ".join(words[first:last]).strip(_AROUND_A_WORD)) in lowered:
                longest = max(longest, len(run))
            else:
                first += 1  # only a run of more words is still of interest
        return longest / len(" ".join(words))

    def tokens_in(self, text: str) -> float:
        """The share that it has of what the query spells to the letter or puts in quotes."""
        found = [
            token
            for token in self.tokens
            if any(verbatim.pattern(token).match(text, start) for start in _starts(token, text))
        ]
        return (sum(map(len, found)) / max(sum(map(len, self.tokens)), _TELLING_LENGTH)) ** 2


def _starts(sought: str, text: str) -> Iterator[int]:
    start = -1
    for _ in range(_MOST_PLACES):
        if (start := text.find(sought, start + 1)) < 0:
            return
        yield start


def _ends(sought: str, text: str) -> list[int]:
    """Where it ends in the text, other than inside a longer word or name."""
    ends = []
    for start in _starts(sought, text):
        end, before = start + len(sought), text[start - 1 : start] if start else ""
        begins_inside = sought[0].isalnum() and before.isascii() and (before.isalnum() or before == "_")
        ends_inside = sought[-1].isalnum() and sought[-1].isascii() and _GOES_ON.match(text, end)
        if not (begins_inside or ends_inside):
            ends.append(end)
    return ends
