"""Looking among a memory's neighbours for what it seems to replace, or to be replaced by.

This is done once for each memory, when it is stored or soon after, so that a read only has to look the pairs up.
"""

from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from vault.base.vocabulary import SITTING_GAP
from vault.context import Context
from vault.errors import BusyError, StorageError
from vault.ledger.records import Entry
from vault.memories import cues, flags, indexing, judging, origins, similarity, suspects, visibility
from vault.memories.rows import EVERYTHING, Row
from vault.memories.similarity import Neighbour
from vault.memories.suspects import Pair
from vault.search import passages, tables, terms
from vault.search.embedding import choice
from vault.search.embedding.choice import Model
from vault.store.transaction import Transaction
from vault.store.write_lock import BRIEFLY, PATIENTLY
from vault.types import Similar

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Vectors

_MOST_COMPARED = 5
_MOST_ENDED_WORDS = 4
# A memory replaces what it fits best, and another only if it fits that nearly as well.
_NEARLY_AS_STRONG = 0.08
_BATCH = 128


class _Examined(NamedTuple):
    pairs: list[Pair]
    neighbours: list[list[Neighbour]]


def after_storing(context: Context, model: Model, id: str, vector: "Vectors") -> list[Similar]:
    """Examine the memory that was just stored, and name its nearest ones for the reply."""
    with context.store.reading() as tx:
        rows = EVERYTHING.also("id = ?", id).rows(tx)
        if not rows or indexing.index(tx).model != model:
            return []
        pairs, neighbours = _examine(tx, rows[0], vector, visibility.project(tx, context))
        found = [pair.older for pair in pairs if pair.newer == id and pair.strength]
        replaced = [older for older in found if not flags.both_hold(tx, older, id)]
        similar = similarity.described(tx, visibility.visible(tx, context, parents=False), neighbours, id, replaced)
    if pairs:  # the memory itself is safe already, so a fault here must not read as a failed store
        with suppress(BusyError, StorageError), context.store.writing(create=False) as tx:
            suspects.save(tx, pairs)
    return similar


def is_due(tx: Transaction) -> bool:
    return bool(_waiting(tx, 1, only_recent=True))


def before_reading(context: Context) -> None:
    """Catch up, unless more wait than the caller has patience for. A server then does it in the background."""
    most = context.patience.most_to_catch_up_on
    with context.store.reading() as tx:
        waiting = len(_waiting(tx, -1 if most == inf else int(most) + 1, only_recent=True))
    if waiting > most:
        context.models.behind.set()
    elif waiting:
        examine_recent(context)


def examine_recent(context: Context) -> None:
    """Those that came by an import or a sync. It is a side job, and is left undone rather than wait for a writer."""
    with suppress(BusyError, StorageError):
        _examine_waiting(context, BRIEFLY, only_recent=True)


def examine_all(context: Context) -> None:
    _examine_waiting(context, PATIENTLY, only_recent=False)


def _waiting(tx: Transaction, most: int, *, only_recent: bool) -> list[int]:
    """The rows of the memories that can be examined now. One that has no vector yet must wait for it."""
    if not suspects.any_unexamined(tx):
        return []
    return suspects.unexamined(tx, tables.row_has_vector(choice.current(tx).number), most, only_recent=only_recent)


def _examine_waiting(context: Context, seconds_for_lock: float, *, only_recent: bool) -> None:
    store, done = context.store, 0
    while True:
        with store.reading() as tx:
            if not _waiting(tx, 1, only_recent=only_recent):
                return
        with store.writing(create=False, seconds=seconds_for_lock):
            pass  # the work is wasted if it cannot be kept
        with store.reading() as tx:
            file, batch = tx.meta("file"), _waiting(tx, _BATCH, only_recent=only_recent)
            index, rows = indexing.index(tx), EVERYTHING.active().among(tx, batch)
            pairs = [pair for row in rows for pair in _examine(tx, row, index.vector_of(row.n)).pairs]
        with store.writing(create=False, seconds=seconds_for_lock) as tx:
            if tx.meta("file") == file:  # a repair numbers the rows anew
                suspects.save(tx, pairs)
                suspects.note_examined(tx, batch)
        if (done := done + len(batch)) > _BATCH:
            context.settings.progress("Comparing memories", done, None)


def _examine(tx: Transaction, row: Row, vector: "Vectors", also_in: str = "") -> _Examined:
    """In the memory's own project, the global scope, and the project `also_in`."""
    entry = tx.entry(row.n)
    text = entry.fields["text"]
    statement = _statement(text, row)
    ended = statement.ended if statement else set()
    words = [term for term in terms.of_text(text) if ended.intersection(cues.stems(term))] if ended else []
    groups = similarity.neighbours(tx, vector, [row.project, also_in, ""], words[:_MOST_ENDED_WORDS])
    return _Examined(
        [pair for group in groups for pair in _pairs(tx, row, entry, statement, group)] if statement else [], groups
    )


def _statement(text: str, row: Row) -> cues.Cues | None:
    """None for a long note, which says many things, and is not replaced because one of them is."""
    return cues.read(text, row.kind) if len(passages.spans(text)) == 1 else None


def _pairs(tx: Transaction, row: Row, entry: Entry, statement: cues.Cues, group: list[Neighbour]) -> list[Pair]:
    others = [each for each in group if each.n != row.n]
    least = judging.PLAIN if statement.changes or statement.finishes else judging.GOOD  # saves unsealing the rest
    cosines = {each.n: each.cosine for each in others[:_MOST_COMPARED] if each.cosine >= least}
    cosines |= {each.n: each.cosine for each in others if each.has_a_word and each.cosine >= judging.PLAIN}
    earlier, later, like_it = [], [], []
    for other in EVERYTHING.among(tx, list(cosines)) if cosines else []:
        if other.fingerprint == row.fingerprint:
            continue
        its_entry = tx.entry(other.n)
        if not (said := _statement(its_entry.fields["text"], other)):
            continue
        is_one_sitting = abs(other.touched - row.touched) <= SITTING_GAP
        if is_one_sitting and origins.are_pieces_of_one_import(entry, its_entry):
            continue  # they share their headings, and their order says nothing of time
        is_earlier = suspects.is_before(other, row)
        comparison = judging.Comparison(said, statement) if is_earlier else judging.Comparison(statement, said)
        rival = next((each.cosine for each in others if each.n != other.n), 0)
        if (strength := judging.nearness(cosines[other.n], rival) - comparison.nearness_needed()) > 0:
            if is_earlier:
                earlier.append(Pair(other.id, row.id, strength))
            elif other.n < row.n or suspects.is_examined(tx, other.n):  # perhaps before this one had a vector
                later.append(Pair(row.id, other.id, strength))
            if not comparison.new.changes and is_one_sitting:
                like_it.append(other.id)
    if len(like_it) >= _MOST_COMPARED:  # so many alike at one sitting are a list, and not a value that kept changing
        return [Pair(older, newer, 0) for older in like_it for newer in like_it]
    strongest = max((pair.strength for pair in earlier), default=0)
    return [pair for pair in earlier if pair.strength > strongest - _NEARLY_AS_STRONG] + later
