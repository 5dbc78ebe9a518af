"""Searching turns: mask the query, rank what the caller may see, and cut the best down to what bears on it."""

from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from vault import policy
from vault.base import inputs, token_estimate
from vault.base.replies import as_reply
from vault.base.vocabulary import MOST_TOKENS
from vault.context import Context
from vault.conversations import catching_up, excerpts, indexing, reading, visibility
from vault.conversations.turns import Where
from vault.conversations.visibility import Searched
from vault.errors import BusyError, ModelError, RemoteError, StorageError
from vault.memories import fold
from vault.memories.filters import AskedFilters, Filters
from vault.search import terms, time_words
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.search.wording import Wording
from vault.store.transaction import Transaction
from vault.types import FoundTurns, Turn

if TYPE_CHECKING:  # numpy is imported by the first search
    from vault.conversations.ranking import Hit
    from vault.search.corpus import Mask
    from vault.search.embedding.embedder import QueryVectors
    from vault.search.index import Index
    from vault.search.query import Query

MAX_TOP_K = 20
_CHARACTERS_FOR_A_TURN = 800  # of the whole reply as JSON, so 4,000 for the usual five
_FEWEST_TURNS_PAID_FOR = 2  # a single turn has to carry the warnings alone
_MORE_FOR_THE_FIRST = 1.4  # times an even share of the room, as it is the likeliest to have the answer
_LONGEST_WARNING = 400
_MOST_EMBEDDED_IN_PASSING, _SECONDS_IN_PASSING = 256, 5
_SHARE_LEFT_TO_THE_BACKGROUND = 0.01  # a server's search does not stop for the vectors of so few passages
_WORDS_THAT_TELL = 5  # of a query's, for `may_have`
_WEAK = "These matches are weak: no past conversation seems to bear on the question."


class _Backlog(NamedTuple):
    model: Model
    passages: int
    without_vector: int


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
) -> FoundTurns:
    inputs.number("topK", top_k, 1, MAX_TOP_K)
    if max_tokens is not None:
        inputs.number("max_tokens", max_tokens, 1, MOST_TOKENS)
    host = inputs.text("host", host, inputs.MAX_NAME).strip().lower() if host else None
    embedded: QueryVectors | None = None
    backlog: _Backlog | None = None
    warnings: list[str] = []
    while True:  # once to learn the model, which then runs outside any transaction, and once more to search
        with context.store.reading() as tx:
            if backlog is None:
                query = policy.masker(tx).text("query", query, inputs.MAX_QUERY)
                filters = Filters.read(tx, AskedFilters(since=since, until=until))
            where = visibility.searched(tx, context, project, all_projects=all_projects)
            wanted = _narrowed(where.seen, filters, host)
            if backlog is None and not wanted.first(tx):
                return FoundTurns([], 0)
            index = indexing.index(tx)
            allowed = _allowed(index, where.seen, filters, host)
            if backlog and backlog.model == index.model:  # unless the vault has just moved to another
                prepared = _prepare(context, query, embedded, index, where, allowed)
                found = _found(tx, prepared, query, top_k, where, warnings) if prepared else FoundTurns([], 0)
                break
            backlog = _Backlog(index.model, _count(allowed), _count(allowed & ~index["embedded"]))
        embedded, warnings = _embed(context, time_words.for_the_model(query), backlog, wanted)
    for turn in found.turns:
        turn.project = turn.project if all_projects or project or turn.project != where.project else None
    return _within(found, max_tokens)


def may_have(tx: Transaction, context: Context, masked_query: str, project: str | None, all_projects: bool) -> bool:
    """Whether a passage of a readable turn has an identifier that the query names, or most of its words."""
    if not tx.value("SELECT 1 FROM turns LIMIT 1"):
        return False
    words = [word for word in terms.words(time_words.without_phrases(masked_query)) if not time_words.is_general(word)]
    literal = list(dict.fromkeys(term for word in words for term in word.literal))[:_WORDS_THAT_TELL]
    telling = sorted(dict.fromkeys(word.terms[0] for word in words), key=len, reverse=True)[:_WORDS_THAT_TELL]
    enough = len(telling) if len(telling) <= 2 else max(len(telling) - 2, 2) + (len(telling) == 4)
    groups = [group for group in (literal, *combinations(telling, enough)) if group]
    if not groups:
        return False
    match = " OR ".join("(" + " AND ".join(f'"{term}"' for term in group) + ")" for group in groups)
    seen = visibility.searched(tx, context, project, all_projects=all_projects).seen
    query = f"SELECT 1 FROM turn_terms(?) AS found CROSS JOIN turns ON n = found.rowid >> ? WHERE {seen.sql} LIMIT 1"
    return tx.value(query, match, NUMBER_BITS, *seen.parameters) is not None


def _narrowed(seen: Where, filters: Filters, host: str | None) -> Where:
    for condition, value in (("host = ?", host), ("created >= ?", filters.since), ("created <= ?", filters.until)):
        if value is not None:
            seen = seen.also(condition, value)
    return seen


def _allowed(index: "Index", seen: Where, filters: Filters, host: str | None) -> "Mask":
    """As `_narrowed`, for passages. Times differ from call to call, so they are compared here and not kept."""
    allowed = index.mask(seen.also("host = ?", host) if host else seen)
    if filters.since is not None:
        allowed = allowed & (index["created"] >= filters.since)
    if filters.until is not None:
        allowed = allowed & (index["created"] <= filters.until)
    return allowed


def _count(mask: "Mask") -> int:
    import numpy as np

    return int(np.count_nonzero(mask))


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
            catching_up.fill(
                context.store, model, embedder, seconds=_SECONDS_IN_PASSING, most=_MOST_EMBEDDED_IN_PASSING, among=among
            )
    return embedded, []


def _prepare(
    context: Context, text: str, embedded: "QueryVectors | None", index: "Index", where: Searched, allowed: "Mask"
) -> "Query | None":
    from vault.search.query import Query

    if not allowed.any():
        return None
    return Query(text, embedded, index, index.corpus(where.corpus), allowed, context.settings.now())


def _found(tx: Transaction, query: "Query", text: str, count: int, where: Searched, warnings: list[str]) -> FoundTurns:
    from vault.conversations import ranking

    wording = Wording(text, names_a_date=bool(query.dates))
    fields_of = cache(lambda n: tx.entry(n).fields)
    hits = ranking.rank(query, wording, count, fields_of, partial(_neighbours, tx, where.seen))
    rows = {row.n: row for row in where.seen.among("n", [hit.n for hit in hits]).rows(tx)}
    title_of = cache(lambda conversation: reading.title_of(tx, where.seen, conversation))
    turns = []
    for hit in hits:
        turn = reading.show(rows[hit.n], fields_of(hit.n), title_of(rows[hit.n].conversation))
        turn.score, turn.project = round(hit.score, 3), fold.renamed(tx, rows[hit.n].project)
        turns.append(turn)
    if not warnings and (waiting := _turns_without_vectors(query)):
        subject = "1 turn still waits" if waiting == 1 else f"{waiting:,} turns still wait"
        warnings = [f"{subject} for vectors, and could be searched in part by keywords only."]
    found = FoundTurns(turns, 0, warnings + [_WEAK] * (bool(hits) and all(hit.is_weak for hit in hits)))
    _cut_down(found, hits, _sought(query, wording), _CHARACTERS_FOR_A_TURN * max(count, _FEWEST_TURNS_PAID_FOR))
    return found


def _neighbours(tx: Transaction, seen: Where, n: int, reach: int) -> list[int]:
    """The rows of the turns that come just before and after this one in its conversation."""
    conversation, *place = tx.db.execute(
        "SELECT conversation, created, position FROM turns WHERE n = ?", (n,)
    ).fetchone()
    query = (
        f"SELECT n FROM turns INDEXED BY turns_of_conversation WHERE {seen.sql} AND conversation = ? "
        "AND (created, position) {0} (?, ?) ORDER BY created {1}, position {1} LIMIT ?"
    )
    ways = query.format("<", "DESC"), query.format(">", "ASC")
    return [row for way in ways for row in tx.column(way, *seen.parameters, conversation, *place, reach)]


def _turns_without_vectors(query: "Query") -> int:
    rows = query.index["id"][query.allowed & ~query.index["embedded"]] >> NUMBER_BITS
    return _count(rows[1:] != rows[:-1]) + 1 if len(rows) else 0


def _sought(query: "Query", wording: Wording) -> excerpts.Sought:
    """The index finds "caching" by "cached". In a text, all but the ending has to do."""
    found = {name: term.rarity for name, term in query.terms.items() if len(term.postings) and name.isalnum()}
    stems = {name[: max(4, len(name) - 3)]: rarity / sum(found.values()) for name, rarity in found.items()}
    return excerpts.Sought(stems, list(dict.fromkeys([wording.whole, *map(str.lower, wording.tokens)])))


def _cut_down(found: FoundTurns, hits: list["Hit"], sought: excerpts.Sought, characters: int) -> None:
    """Leaves excerpts in its turns, so that all of it as JSON has at most so many characters."""
    whole = [(turn.user, turn.assistant) for turn in found.turns]
    for turn in found.turns:
        turn.user = turn.assistant = ""
    room = characters - len(inputs.json_text(as_reply(found)))
    for place, (turn, hit) in enumerate(zip(found.turns, hits, strict=True)):
        share = room / (len(hits) - place) * (_MORE_FOR_THE_FIRST if place == 0 else 1)
        most = int(min(share, room, _CHARACTERS_FOR_A_TURN * _FEWEST_TURNS_PAID_FOR))
        turn.user, turn.assistant = excerpts.of_turn(*whole[place], hit.user, hit.reply, sought, max(most, 0))
        room -= excerpts.cost(turn.user) + excerpts.cost(turn.assistant)


def _within(found: FoundTurns, budget: int | None) -> FoundTurns:
    if budget is None:
        return found
    kept: list[Turn] = []
    for turn in found.turns:
        if (cost := sum(map(token_estimate.estimate, (turn.title, turn.user, turn.assistant)))) <= budget:
            kept.append(turn)
            budget -= cost
    return FoundTurns(kept, len(found.turns) - len(kept), found.warnings)
