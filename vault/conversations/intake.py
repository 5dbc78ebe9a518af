"""Taking in what a reader found: each turn is placed, masked and written, unless it is there already or was erased."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from vault import policy
from vault.base.vocabulary import SENSITIVITIES
from vault.context import Context
from vault.conversations import belonging, cutting, titles, turn_quoting, turn_visibility, turns
from vault.conversations.belonging import Place
from vault.conversations.ids import Ids
from vault.conversations.sources.found import Found, Said, Skipped, Transcript
from vault.conversations.turns import TurnRow
from vault.errors import InvalidInputError, RefusedError
from vault.ledger.records import Fields
from vault.masking.masker import Masker
from vault.memories import fold, pausing, wording
from vault.memories.erasure import erase_everywhere
from vault.memories.quoting import Quotes
from vault.store.transaction import Transaction
from vault.store.write_lock import PATIENTLY

# One transaction's worth. Other writers wait for it, and an interruption loses it.
_BATCH_CHARACTERS, _BATCH_ITEMS = 400_000, 500
_MOST_SKIPS_LISTED = 1000


class Heard(NamedTuple):
    """A turn, with the time that stands for its own where its source gives none."""

    said: Said
    time: int
    transcript: Transcript


@dataclass
class _Masked:
    heard: Heard
    place: Place
    fields: Fields
    had_secrets: bool


class _Identity(NamedTuple):
    turn: str
    conversation: str
    known: TurnRow | None


def dated(transcript: Transcript, found: Iterable[Found]) -> Iterator[Heard | Skipped]:
    """A turn with no time gets that of the one before it, or else that of its file."""
    conversation, time = None, 0
    for each in found:
        if isinstance(each, Skipped):
            yield each
            continue
        if each.conversation != conversation:
            conversation, time = each.conversation, transcript.modified // 1_000_000
        time = time if each.created is None else each.created
        yield Heard(each, time, transcript)


class Intake:
    """One import, or one round of following."""

    def __init__(
        self, context: Context, scope: str | None = None, *, dry_run: bool = False, seconds_for_lock: float = PATIENTLY
    ) -> None:
        self._context, self._scope, self._dry_run, self._seconds_for_lock = context, scope, dry_run, seconds_for_lock
        self._folders: dict[tuple[str, str], belonging.Folder] = {}  # by host and path
        self._private_texts: dict[str, Quotes | None] = {}  # by project
        self._would_add: dict[str, int] = {}  # in a dry run, the size of each turn by its id
        self.counts: Counter[str] = Counter()
        self.hosts: dict[str, str] = {}  # of the conversations that gained a turn, by their ids
        self.projects: set[str] = set()  # to which turns went
        self.new_turns: list[str] = []
        self.skips: list[Skipped] = []

    def take(self, found: Iterable[Heard | Skipped]) -> None:
        batch, size = [], 0
        for each in found:
            if isinstance(each, Skipped):
                self._skip(each)
                continue
            batch.append(each)
            size += len(each.said.user) + len(each.said.assistant)
            if size >= _BATCH_CHARACTERS or len(batch) >= _BATCH_ITEMS:
                self._take_batch(batch)
                batch, size = [], 0
        if batch:
            self._take_batch(batch)

    def _take_batch(self, batch: list[Heard]) -> None:
        """Masking is slow, so it holds no lock, and is spared a turn that is plainly known."""
        store = self._context.store
        with store.reading() as tx:
            ids, mask = Ids.of(tx), policy.masker(tx)
            is_paused = cache(lambda place: pausing.any_is_paused(tx, place.projects))
            oldest = turn_visibility.oldest_kept(tx)
            placed = [(heard, place) for heard in batch if (place := self._if_allowed(tx, heard, is_paused, oldest))]
            identified = [(heard, place, _identify(tx, ids, heard.said)) for heard, place in placed]
            wanted = [each for each in identified if self._may_be_news(tx, *each)]
            given = {who.conversation: (heard.said.title, place) for heard, place, who in identified}
            named = {} if self._dry_run else self._new_titles(tx, mask, given)
            untitled = (
                set() if self._dry_run else {who.conversation for *_, who in identified if _bars_a_title(tx, who)}
            )
        masked = [(who, each) for heard, place, who in wanted if (each := self._masked(mask, heard, place))]
        if not (masked or named or untitled):
            return
        with store.reading() if self._dry_run else store.writing(seconds=self._seconds_for_lock) as tx:
            if not self._dry_run:
                ids.record(tx, self._context)
            for who, each in masked:
                who = who._replace(known=turns.with_id(tx, who.turn))  # it may have been written meanwhile
                self._write(tx, who, each)
                if not self._dry_run and _bars_a_title(tx, who):
                    untitled.add(who.conversation)
            erase_everywhere(tx, titles.ids_of(untitled))
            for conversation, title in named.items():
                if turns.next_position(tx, conversation) and titles.is_new(tx, conversation, title):
                    titles.write(tx, self._context, conversation, title)

    def place_of(self, tx: Transaction, heard: Heard) -> Place:
        if (source := (heard.said.host, heard.said.folder)) not in self._folders:
            self._folders[source] = belonging.folder_of(tx, self._context, *source)
        return self._folders[source].place_at(heard.time)

    def _if_allowed(
        self, tx: Transaction, heard: Heard, is_paused: Callable[[Place], bool], oldest: int | None
    ) -> Place | None:
        """Its place, unless the policy keeps it out."""
        try:
            place = self.place_of(tx, heard)
        except InvalidInputError as error:
            self._skip(Skipped(heard.transcript.path, 0, error.message))
            return None
        if is_paused(place):
            self.counts["paused"] += 1
        elif oldest is not None and heard.time < oldest:
            self.counts["expired"] += 1
        else:
            return place
        return None

    def _may_be_news(self, tx: Transaction, heard: Heard, place: Place, identity: _Identity) -> bool:
        is_news = self._is_news(tx, identity, place, len(heard.said.assistant), is_exact=False)
        self.counts["duplicates"] += not is_news
        return is_news

    def _new_titles(self, tx: Transaction, mask: Masker, given: dict[str, tuple[str, Place]]) -> dict[str, str]:
        """Masked, by conversation. A host may name one only after its last turn."""
        new = {}
        for conversation, (title, place) in given.items():
            with suppress(RefusedError):
                title = cutting.to_fit(mask(title).strip(), cutting.TITLE_BYTES)
                is_new = title and titles.is_new(tx, conversation, title)
                if is_new and not self._is_private(tx, self._project(tx, place), title):
                    new[conversation] = title
        return new

    def _is_private(self, tx: Transaction, project: str, *texts: str) -> bool:
        if (project := fold.renamed(tx, project)) not in self._private_texts:
            self._private_texts[project] = turn_quoting.private_texts(tx, project)
        quotes = self._private_texts[project]
        return quotes is not None and any(map(quotes.are_in, texts))

    def _is_news(self, tx: Transaction, identity: _Identity, place: Place, size: int, *, is_exact: bool) -> bool:
        """A known turn is written again only to move it, or if its reply has grown. Masking changes a reply's size."""
        known = identity.known
        if tx.is_erased(identity.turn) or tx.is_erased(identity.conversation):
            return False
        if size <= self._would_add.get(identity.turn, -1):
            return False
        if not known or self._is_to_move(tx, known, place):
            return True
        return not known.is_final and (size > known.size if is_exact else size != known.size)

    def _is_to_move(self, tx: Transaction, known: TurnRow, place: Place) -> bool:
        return bool(self._scope) and fold.renamed(tx, known.project) != self._project(tx, place)

    def _project(self, tx: Transaction, place: Place) -> str:
        return "" if self._scope == "global" else fold.renamed(tx, place.project)

    def _masked(self, mask: Masker, heard: Heard, place: Place) -> _Masked | None:
        said, masks_before = heard.said, len(mask.rules)
        try:
            user, reply = (mask(wording.without_a_briefing(text)).strip() for text in (said.user, said.assistant))
            had_secrets, work_tree = len(mask.rules) > masks_before, mask(place.work_tree)
        except RefusedError as error:
            self._skip(Skipped(heard.transcript.path, 0, error.message))
            return None
        fields = {
            "user": cutting.to_fit(user, cutting.USER_BYTES),
            "assistant": cutting.to_fit(reply, cutting.REPLY_BYTES),
            "size": len(reply),
            "work_tree": work_tree or None,
            "host": said.host,
        }
        return _Masked(heard, place, fields, had_secrets) if user or reply else None

    def _write(self, tx: Transaction, identity: _Identity, masked: _Masked) -> None:
        id, conversation, known = identity
        fields = masked.fields
        if not self._is_news(tx, identity, masked.place, fields["size"], is_exact=True):
            self.counts["duplicates"] += 1
            return
        if known:  # a fork may repeat a turn, which stays in the conversation where it was first seen
            conversation = known.conversation
            if known.is_final or known.size > fields["size"]:  # it only moves
                fields = tx.entry(known.n).fields
            fields |= {"created": known.created, "position": known.position}
        else:
            fields |= {"created": masked.heard.time, "position": turns.next_position(tx, conversation)}
            self.new_turns.append(id)
        fields["project"] = known.project if known and not self._scope else self._project(tx, masked.place)
        usual = SENSITIVITIES[known.sensitivity] if known else "internal"
        is_private = self._is_private(tx, fields["project"], fields["user"], fields["assistant"])
        fields["sensitivity"] = "pii" if is_private else usual
        if self._dry_run:
            self._would_add[id] = fields["size"]
        else:
            turns.write(tx, self._context, id, conversation, fields)
        self.counts.update(turns=1, masked=masked.had_secrets)
        self.hosts[conversation] = fields["host"]
        self.projects.add(fields["project"])

    def _skip(self, skip: Skipped) -> None:
        self.counts["skipped"] += 1
        if len(self.skips) < _MOST_SKIPS_LISTED:
            self.skips.append(skip)


def _identify(tx: Transaction, ids: Ids, said: Said) -> _Identity:
    id = ids.of_turn(tx, said.host, said.key)
    return _Identity(id, ids.of_conversation(tx, said.host, said.conversation), turns.with_id(tx, id))


def _bars_a_title(tx: Transaction, who: _Identity) -> bool:
    """Whether this turn's conversation is a fork that must lose its title.

    The title may tell of a turn that is filed with the original conversation, and would stay when that is erased.
    """
    is_elsewhere = who.known.conversation != who.conversation if who.known else tx.is_erased(who.turn)
    return is_elsewhere and not tx.is_erased(titles.id_of(who.conversation))
