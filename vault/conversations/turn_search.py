"""Searching turns: mask the query, rank what the caller may see, and cut the best down to what bears on it."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from vault import policy
from vault.base import inputs, token_estimate
from vault.base.replies import as_reply
from vault.base.vocabulary import MAX_TOP_K, MOST_TOKENS
from vault.context import Context
from vault.conversations import excerpts, titles, turn_indexing, turn_reading, turn_vectors, turn_visibility
from vault.conversations.turns import Where
from vault.errors import BusyError, ModelError, RemoteError, StorageError
from vault.memories import fold
from vault.memories.filters import AskedFilters, Filters
from vault.search import terms, time_words
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.search.word_for_word import Wording
from vault.store.transaction import Transaction
from vault.types import FoundTurns, Turn

if TYPE_CHECKING:  # numpy is imported by the first search
    from vault.conversations.scoring import ScoredTurn
    from vault.search.corpus import Mask
    from vault.search.embedding.embedder import QueryVectors
    from vault.search.index import Index
    from vault.search.query import Query

_CHARACTERS_FOR_A_TURN = 800  # of the whole reply as JSON, so 4,000 for the usual five
_FEWEST_TURNS_PAID_FOR = 2  # a single turn has to carry the warnings alone
_MORE_FOR_THE_FIRST = 1.4  # times an even share of the room, as it is the likeliest to have the answer
_TOKENS_OF_IDS, _FEWEST_CHARACTERS = 70, 100  # what a turn costs besides its text, and the least text worth that
_LONGEST_WARNING = 400  # characters, so that an endpoint's complaint leaves room for the turns
_MOST_EMBEDDED_IN_PASSING, _SECONDS_IN_PASSING = 256, 5
_SHARE_LEFT_TO_THE_BACKGROUND = 0.01  # a server's search does not stop for the vectors of so few passages
_WORDS_THAT_TELL = 5  # `may_have` looks for so many of a query's, the longest


class _Backlog(NamedTuple):
    model: Model
    passages: int
    without_vector: int


class _Budget(NamedTuple):
    characters: int  # of the whole reply as JSON
    tokens: int | None


def search(
    context: Context,
    query: str,
    top_k: int,
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    host: str | None = None,
    max_tokens: int | None = None,
    project: str | None = None,
    all_projects: bool = False,
    drops_weak: bool = False,
) -> FoundTurns:
    """`drops_weak` leaves out the turns that hardly bear on the query, unless all are such."""
    inputs.number("topK", top_k, 1, MAX_TOP_K)
    if max_tokens is not None:
        inputs.number("max_tokens", max_tokens, 1, MOST_TOKENS)
    host = turn_reading.host_name(host)
    with context.store.reading() as tx:
        query = policy.masker(tx).text("query", query, inputs.MAX_QUERY)
        filters = Filters.read(tx, AskedFilters(since=since, until=until))
        seen = turn_visibility.searched(tx, context, project, all_projects=all_projects).seen
        if not (wanted := turn_reading.narrowed(seen, filters, host)).first(tx):
            return FoundTurns([], 0)
        index = turn_indexing.index(tx)
        backlog = _backlog_of(index, _allowed(index, seen, filters, host))
    while True:
        embedded, warnings = _embed(context, time_words.for_the_model(query), backlog, wanted)
        with context.store.reading() as tx:
            index = turn_indexing.index(tx)
            where = turn_visibility.searched(tx, context, project, all_projects=all_projects)
            allowed = _allowed(index, where.seen, filters, host)
            if not allowed.any():
                return FoundTurns([], 0)
            if index.model != backlog.model:  # the vault has just moved to another model
                backlog = _backlog_of(index, allowed)
                continue
            from vault.search.query import Query

            prepared = Query(query, embedded, index, index.corpus(where.corpus), allowed, context.settings.now())
            wording = Wording(query, names_a_date=bool(prepared.dates))
            turns, hits = _best(tx, prepared, wording, top_k, where.seen, drops_weak=drops_weak)
            warnings = warnings or _of_missing_vectors(prepared)
            break
    for turn in turns:
        turn.project = turn.project if all_projects or project or turn.project != where.project else None
    if hits and all(hit.is_weak for hit in hits):
        warnings.append("These matches are weak: no past conversation seems to bear on the question.")
    budget = _Budget(_CHARACTERS_FOR_A_TURN * max(top_k, _FEWEST_TURNS_PAID_FOR), max_tokens)
    return _cut_down(FoundTurns(turns, 0, warnings), hits, _sought(prepared, wording), budget)


def may_have(tx: Transaction, context: Context, masked_query: str, project: str | None, all_projects: bool) -> bool:
    """Whether a passage of a readable turn has an identifier that the query names, or most of its words."""
    words = [word for word in terms.words(time_words.without_phrases(masked_query)) if not time_words.is_general(word)]
    literal = list(dict.fromkeys(term for word in words for term in word.literal))[:_WORDS_THAT_TELL]
    telling = sorted(dict.fromkeys(word.terms[0] for word in words), key=len, reverse=True)[:_WORDS_THAT_TELL]
    groups = [group for group in (literal, *combinations(telling, len(telling) // 2 + 1)) if group]
    if not groups:
        return False
    match = " OR ".join("(" + " AND ".join(f'"{term}"' for term in group) + ")" for group in groups)
    seen = turn_visibility.searched(tx, context, project, all_projects=all_projects).seen
    query = f"SELECT 1 FROM turn_terms(?) AS found CROSS JOIN turns ON n = found.rowid >> ? WHERE {seen.sql} LIMIT 1"
    return tx.value(query, match, NUMBER_BITS, *seen.parameters) is not None


def _allowed(index: "Index", seen: Where, filters: Filters, host: str | None) -> "Mask":
    """As `narrowed`, for passages. Times differ from call to call, so they are compared here and not kept."""
    allowed = index.mask(seen.also("host = ?", host) if host else seen)
    if filters.since is not None:
        allowed = allowed & (index["created"] >= filters.since)
    if filters.until is not None:
        allowed = allowed & (index["created"] <= filters.until)
    return allowed


def _backlog_of(index: "Index", allowed: "Mask") -> _Backlog:
    import numpy as np

    return _Backlog(index.model, int(np.count_nonzero(allowed)), int(np.count_nonzero(allowed & ~index["embedded"])))


def _embed(context: Context, query: str, backlog: _Backlog, among: Where) -> tuple["QueryVectors | None", list[str]]:
    patience, (model, passages, waiting) = context.patience, backlog
    if waiting:
        context.models.behind.set()
    try:
        embedder = context.models.embedder(
            model, wait=patience.download_seconds, load_if_slow=patience.loads_slow_models
        )
        embedded = embedder.query(query)
    except (ModelError, RemoteError) as error:
        warning = f"Searched by keywords only. {error.message} To mend it, {error.help}."
        return None, [inputs.shortened(warning, _LONGEST_WARNING)]
    has_background = not patience.vector_seconds_after_writing
    fewest = _SHARE_LEFT_TO_THE_BACKGROUND * passages if has_background else 0
    if fewest < waiting <= patience.most_to_catch_up_on:
        with suppress(ModelError, RemoteError, BusyError, StorageError):  # the reply will say what still waits
            turn_vectors.fill(
                context.store, model, embedder, seconds=_SECONDS_IN_PASSING, most=_MOST_EMBEDDED_IN_PASSING, among=among
            )
    return embedded, []


def _best(
    tx: Transaction, query: "Query", wording: Wording, count: int, seen: Where, *, drops_weak: bool
) -> tuple[list[Turn], list["ScoredTurn"]]:
    from vault.conversations import scoring

    fields_of = cache(lambda n: tx.entry(n).fields)
    hits = scoring.rank(query, wording, count, fields_of, partial(_outward_from, tx))
    if drops_weak:
        hits = [hit for hit in hits if not hit.is_weak] or hits
    rows = {row.n: row for row in seen.among("n", [hit.n for hit in hits]).rows(tx)}
    title_of = cache(lambda conversation: titles.shown(tx, seen, conversation))
    turns = []
    for hit in hits:
        turn = turn_reading.show(rows[hit.n], fields_of(hit.n), title_of(rows[hit.n].conversation))
        turn.score, turn.project = round(hit.score, 3), fold.renamed(tx, rows[hit.n].project)
        turns.append(turn)
    return turns, hits


def _outward_from(tx: Transaction, n: int) -> Iterator[Iterator[int]]:
    """The rows of the turns before this one in its conversation, and of those after it. The nearest come first."""
    for comparison, direction in (("<", "DESC"), (">", "ASC")):
        query = (
            "SELECT near.n FROM turns AS own CROSS JOIN turns AS near USING (conversation) WHERE own.n = ? "
            f"AND (near.created, near.position) {comparison} (+own.created, +own.position) "
            f"ORDER BY near.created {direction}, near.position {direction}"
        )
        with closing(tx.db.execute(query, (n,))) as rows:
            yield (row for (row,) in rows)


def _of_missing_vectors(query: "Query") -> list[str]:
    rows = query.index["id"][query.allowed & ~query.index["embedded"]] >> NUMBER_BITS
    if not len(rows):
        return []
    waiting = int((rows[1:] != rows[:-1]).sum()) + 1
    subject = "1 turn still waits" if waiting == 1 else f"{waiting:,} turns still wait"
    return [f"{subject} for vectors. Text without them was searched by keywords only."]


def _sought(query: "Query", wording: Wording) -> excerpts.Sought:
    """The index finds "caching" by "cached". In a text, all but the ending has to do."""
    found = {name: term.rarity for name, term in query.terms.items() if len(term.postings) and name.isalnum()}
    stems = {name[: max(4, len(name) - 3)]: rarity / sum(found.values()) for name, rarity in found.items()}
    return excerpts.Sought(stems, list(dict.fromkeys([wording.whole, *map(str.lower, wording.tokens)])))


def _cut_down(found: FoundTurns, hits: list["ScoredTurn"], sought: excerpts.Sought, budget: _Budget) -> FoundTurns:
    """The same with excerpts in place of whole turns, and without those turns for which no tokens are left."""
    bare = [replace(turn, user="", assistant="") for turn in found.turns]
    room = budget.characters - len(inputs.json_text(as_reply(replace(found, turns=bare))))
    kept: list[Turn] = []
    tokens = budget.tokens
    for turn, hit in zip(found.turns, hits, strict=True):
        share = room / (len(hits) - len(kept)) * (1 if kept else _MORE_FOR_THE_FIRST)
        most = max(int(min(share, room, _CHARACTERS_FOR_A_TURN * _FEWEST_TURNS_PAID_FOR)), 0)
        cut = _excerpt_of(turn, hit, sought, most)
        if tokens is not None:
            while _tokens_of(cut) > tokens and (most := most * 3 // 4) >= _FEWEST_CHARACTERS:
                cut = _excerpt_of(turn, hit, sought, most)
            if (tokens := tokens - _tokens_of(cut)) < 0:
                break
        kept.append(cut)
        room -= excerpts.cost(cut.user) + excerpts.cost(cut.assistant)
    return FoundTurns(kept, len(hits) - len(kept), found.warnings)


def _excerpt_of(turn: Turn, hit: "ScoredTurn", sought: excerpts.Sought, characters: int) -> Turn:
    user, assistant = excerpts.of_turn(turn.user, turn.assistant, hit.user, hit.reply, sought, characters)
    return replace(turn, user=user, assistant=assistant)


def _tokens_of(turn: Turn) -> int:
    return _TOKENS_OF_IDS + sum(map(token_estimate.estimate, (turn.title, turn.user, turn.assistant)))
