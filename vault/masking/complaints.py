"""Making an endpoint's own error text fit to show. It may quote the request, whole, cut off or escaped, or the key."""

import re
from collections.abc import Iterable

from vault.base import inputs
from vault.base.endpoint import Endpoint
from vault.masking.engine import mask

_LONGEST_SHOWN = 300
_LEFT_OUT = "[...]"
_WORD = re.compile(r"[^\W_]+")
# What is escaped or encoded cannot be compared with what was sent.
_ENCODED = re.compile(r"\\|%[0-9A-Fa-f]{2}|&#?\w+;|[A-Za-z0-9]{24}")
_SHORTEST_FRAGMENT = 4  # anything shorter is part of some word in nearly every text
_QUOTED_RUN = 3  # this many words in a row are a quotation, however usual each is
# Errors are made of these. Alone, one says nothing of a text that has it too.
_USUAL_WORDS = frozenset(
    """a access again allowed an and api are at available bad be been but by can cannot check context could current did
    do does embedding embeddings error exceeded exceeds exist expected failed field first for format found from has have
    in incorrect input internal invalid is it json key large later length limit load loaded long many max maximum
    message messages missing model models must no not object of on only or please provided quota rate reached request
    requests required response schema server size support supported text than that the this to token tokens too try type
    unauthorized unknown use valid value was with you your""".split()
)


class ComplaintFilter:
    """For the errors of one request, which holds `texts`."""

    def __init__(self, endpoint: Endpoint, texts: Iterable[str]) -> None:
        self._endpoint, self._texts = endpoint, texts

    def __call__(self, complaint: str) -> str:
        key = self._endpoint.key or ""
        private = _Private([*self._texts, key], public=self._endpoint.model)
        pieces = mask(complaint).text.split()
        quoting = {i for i, piece in enumerate(pieces) if private.shows_in(piece) or (key and key in piece)}
        quoting |= private.runs_in(pieces)
        if quoting:  # what lies between two quoted words is likely to be quoted too
            pieces[min(quoting) : max(quoting) + 1] = [_LEFT_OUT]
        return inputs.shortened(inputs.one_line(" ".join(pieces)), _LONGEST_SHOWN)


class _Private:
    def __init__(self, texts: list[str], public: str) -> None:
        words = _words(" ".join(texts))
        self._all, self._words = f" {' '.join(words)} ", set(words)
        self._harmless = _USUAL_WORDS | set(_words(public))

    def shows_in(self, piece: str) -> bool:
        return bool(_ENCODED.search(piece)) or any(self._has(word) for word in set(_words(piece)) - self._harmless)

    def runs_in(self, pieces: list[str]) -> set[int]:
        """The positions of the pieces that are part of a quoted run of words."""
        placed = [(position, word) for position, piece in enumerate(pieces) for word in _words(piece)]
        found: set[int] = set()
        for start in range(len(placed) - _QUOTED_RUN + 1):
            positions, words = zip(*placed[start : start + _QUOTED_RUN], strict=True)
            if f" {' '.join(words)} " in self._all:
                found.update(positions)
        return found

    def _has(self, word: str) -> bool:
        if not word.isascii():  # some scripts have no spaces, so a quotation can be any part of a word
            return any(letter in self._all for letter in word if not letter.isascii())
        return word in self._words or (len(word) >= _SHORTEST_FRAGMENT and word in self._all)


def _words(text: str) -> list[str]:
    return _WORD.findall(inputs.folded(text))
