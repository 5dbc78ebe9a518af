"""Raw text that may be worth learning from. It stays on this device, apart from memory, and expires."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from vault.context import Context
from vault.curation.local_rows import as_row, from_row
from vault.memories import visibility
from vault.store.transaction import Transaction

PENDING, DISTILLED = SPACES = "observation", "distilled"


@dataclass(frozen=True)
class Source:
    """What a candidate is drawn from: an observation, a turn or a memory."""

    id: str
    text: str
    source: str  # where the text came from, such as chat, tool or memory
    project: str
    sensitivity: str
    expires: int

    @property
    def is_trusted(self) -> bool:
        """Whether these are known to be the user's own words."""
        return False


@dataclass(frozen=True)
class Observation(Source):
    created: int
    reply: bool = False  # the assistant wrote it
    pasted: bool = False
    host: str = ""  # whose hook captured it
    failures: int = 0  # how often a language model has failed on it

    @property
    def is_trusted(self) -> bool:
        """Whoever writes a page, a file or a tool's output is not the owner. A reply may repeat any of those."""
        return self.source in ("chat", "system") and not (self.reply or self.pasted)

    def save(self, tx: Transaction, space: str) -> None:
        tx.local.put(space, self.id, as_row(self), self.expires)


def pending(tx: Transaction, context: Context) -> Iterator[Observation]:
    """Those that the caller may distil, which uses them up."""
    may_see = visibility.predicate(tx, context, all_projects=True)
    for id, row in tx.local.items(PENDING, tx.settings.now()):
        each = from_row(Observation, id, row)
        if may_see(each.project, each.sensitivity) and context.caller.may_change(each.project):
            yield each


def count_pending(tx: Transaction, context: Context) -> int:
    if visibility.reach(tx, context, all_projects=True).is_everything:  # then none needs to be unsealed
        return tx.local.count(PENDING, tx.settings.now())
    return sum(1 for _ in pending(tx, context))


def everything(tx: Transaction) -> Iterator[Observation]:
    for space in SPACES:
        yield from _newest_first(tx, space)


def since(tx: Transaction, earliest: int) -> Iterator[Observation]:
    """It reads no further back than the first that is older."""
    for space in SPACES:
        yield from takewhile(lambda each: each.created >= earliest, _newest_first(tx, space))


def starting(tx: Transaction, context: Context, prefix: str) -> list[Observation]:
    """Those that the caller may read and whose id begins so."""
    may_see, now = visibility.predicate(tx, context, all_projects=True), tx.settings.now()
    found = (from_row(Observation, id, row) for space in SPACES for id, row in tx.local.starting(space, prefix, now))
    return [each for each in found if may_see(each.project, each.sensitivity)]


def _newest_first(tx: Transaction, space: str) -> Iterator[Observation]:
    return (from_row(Observation, id, row) for id, row in tx.local.items(space, tx.settings.now(), newest=True))
