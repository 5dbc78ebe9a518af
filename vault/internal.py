"""What memseal's own command, server, hooks and page need beyond the public `Vault`. None of it is public."""

import copy
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from vault import types
from vault.api import Vault, for_agents, guarded
from vault.base.patience import HOOK, Patience
from vault.base.vocabulary import MAX_TOP_K
from vault.conversations import turn_quoting, turn_reading
from vault.curation import distilling, observing, reviewing
from vault.curation.candidates import Candidate
from vault.custody.keychain import KeychainError
from vault.memories import changes, conflicts
from vault.memories.selecting import Selection
from vault.operations import (
    activity,
    agents_view,
    background,
    backup,
    briefing,
    browsing,
    injected,
    injection,
    keeping_up,
    keys,
    policies,
    reembed,
    relabelling,
    residents,
    searching,
    source_turns,
    storing,
    tokens,
)
from vault.operations.activity import Activity
from vault.operations.health import check, failure_among
from vault.operations.keys import CODE_NOT_SHOWN
from vault.operations.source_turns import SourceTurn, evidence_for, without_turn_ids
from vault.search.typed_words import places_in
from vault.workflows import running

__all__ = [
    "CODE_NOT_SHOWN",
    "Candidate",
    "InternalVault",
    "KeychainError",
    "Selection",
    "check",
    "evidence_for",
    "failure_among",
    "places_in",
    "without_turn_ids",
]


@guarded
class InternalVault(Vault):
    # For the command

    def set_up(self, custody: str | None = None, *, accept: bool = False) -> types.Initialised:
        """`init`, and then `fetch_model`. Without `accept`, a vault that is refused stays so."""
        made = keys.init(self._context, custody, accept=accept)
        return {**made, "warnings": made["warnings"] + self.fetch_model()}

    def fetch_model(self) -> list[str]:
        """Download the vault's model if it is not here. Returns a warning if it cannot be had."""
        return reembed.fetch_model(self._context)

    def is_under_passphrase(self) -> bool:
        """Whether a rotation would put the new key under a passphrase."""
        return keys.is_under_passphrase(self._context)

    def rotate_key_before_showing_code(self, *, new_passphrase: str | None = None) -> types.KeyRotated:
        """`rotate_key`, without its reminder to look at the new recovery code."""
        return keys.rotate_key(self._context, new_passphrase, code_is_shown_next=True)

    def conversations_found(self) -> dict[str, int]:
        """How many conversations each host has under the home folder. None is imported."""
        from vault.conversations import turn_import

        return turn_import.count_by_host(self._context)

    def has_turns_to_import(self) -> bool:
        """Whether an import from every host would add anything. Nothing is imported."""
        from vault.conversations import turn_import

        return turn_import.would_add_any(self._context)

    def turns_expired_by(self, days: object) -> int:
        """How many turns would be erased at once if that were the policy's `conversation_days`."""
        return policies.turns_expired_by(self._context, days)

    def check_resident(self) -> types.Check:
        """A line of `doctor`."""
        return residents.check(self._context)

    # For the server

    def start_background(self) -> None:
        """Fill in vectors and sync, for as long as this process lives."""
        background.start(self._context)

    def start_local_jobs(self) -> None:
        """Keep new turns, distil and destroy what has expired, for as long as this process lives."""
        background.start_local(self._context)

    def note_folder_soon(self) -> None:
        """Remember that conversations in this folder belong to this project."""
        background.note_folder_soon(self._context)

    def close_within(self, seconds: float) -> None:
        """Close, unless a background job is deep in a model or a download. All that was acknowledged is on disk."""
        closing = threading.Thread(target=self.close)
        closing.start()
        closing.join(seconds)

    def now(self) -> int:
        """Milliseconds since the epoch, by the vault's clock."""
        return self._context.settings.now()

    def look_up_token(self, token: str) -> types.Token | None:
        """What a bearer token allows, or None if it is unknown or revoked."""
        return tokens.look_up(self._context, token)

    @for_agents
    def recent_text(self) -> str:
        """The latest memories, one to a line."""
        return briefing.recent(self._context)

    @for_agents
    def add_applications_workflow(self, definition: dict[str, Any]) -> types.WorkflowStatus:
        """`add_workflow`, for the one that an application's own code defines. No tool leads here."""
        return running.add(self._context, definition, scope=None)

    @for_agents
    def workflow_lock(self) -> AbstractContextManager[None]:
        """Keeps the workflow tools of every other thread and process waiting."""
        return running.lock(self._context)

    # For the resident

    def in_surroundings(self, project: str | None, directory: Path, patience: Patience) -> Self:
        """The same open vault, as it would be in a process that was started for that project or in that folder."""
        other = copy.copy(self)
        settings = self._context.settings._replace(project=project, directory=directory)
        other._context = replace(self._context, settings=settings, patience=patience)
        return other

    def open_now(self) -> None:
        """Raises if the vault cannot be opened."""
        with self._context.store.reading():
            self._context.store.require()

    def warm_up_soon(self) -> None:
        """Get ready for the first question of an agent here."""
        background.warm_up_soon(replace(self.as_agent("memseal")._context, patience=HOOK))

    def key_standing(self) -> residents.KeyStanding:
        """Whether the key is under a passphrase, or was replaced. It neither opens the vault nor asks for a key."""
        return residents.key_standing(self._context)

    # For the page

    def only_in(self, project: str | None) -> Self:
        """The same vault, whose reads see only that project, or for "" only the global scope. None sets no bound."""
        narrower = copy.copy(self)
        narrower._context = replace(self._context, only_project=project)
        return narrower

    def last_change(self) -> int:
        """A number that stays the same for as long as all memories and turns do, unless they expire."""
        return browsing.last_change(self._context)

    def selected_ids(self, selection: Selection) -> list[str]:
        """The ids of all that `list_memories` would give, from every project. It also selects by state and words."""
        return browsing.selected_ids(self._context, selection)

    def commonest_tags(self) -> list[str]:
        """The tags that most memories have, retired ones too."""
        return browsing.commonest_tags(self._context)

    def closest(self, selection: Selection) -> searching.Matches:
        """What a recall of the selection's words finds among it, without weak matches."""
        return browsing.closest(self._context, selection)

    def revise(self, id: str, text: str, *, kind: str | None, tags: Sequence[str] | None) -> types.Stored:
        """`edit`, which with a new text can also give another kind and other tags."""
        return storing.edit(self._context, id, text, kind, tags)

    def relabel(
        self,
        ids: Sequence[str],
        *,
        kind: str | None = None,
        tags: Sequence[str] | None = None,
        sensitivity: str | None = None,
    ) -> tuple[dict[str, str], list[str]]:
        """New versions with the same words. Returns their ids by the old ones, and warnings."""
        return relabelling.relabel(self._context, ids, kind=kind, tags=tags, sensitivity=sensitivity)

    def withheld_along_with(self, ids: Sequence[str]) -> list[types.DoomedMemory]:
        """The other active memories that would be pii too, if these were."""
        return relabelling.withheld_along_with(self._context, ids)

    def withhold_turn(self, id: str) -> None:
        """Make it pii, for good."""
        turn_quoting.withhold_by_id(self._context, id)

    def pin_all(self, ids: Sequence[str], *, pinned: bool) -> list[str]:
        """`pin` or `unpin` all or none. Returns the ids of those that it has changed."""
        return changes.pin_all(self._context, ids, pinned=pinned)

    def undo_all(self, ids: Sequence[str], expected: Mapping[str, str]) -> None:
        """`undo` all or none, unless a memory has left its `expected` state."""
        changes.undo_all(self._context, ids, expected)

    def conflicts_found_so_far(self, limit: int) -> tuple[types.Conflicts, bool]:
        """`conflicts` without its wait, and whether that would examine more."""
        return conflicts.found_so_far(self._context, limit)

    def take_back_both_hold(self, one: str, other: str) -> None:
        """Undo `both_hold`."""
        conflicts.take_back_both_hold(self._context, one, other)

    def waiting_candidate(self, id: str) -> Candidate:
        """The candidate with this id as it is kept, which says more than `review` does."""
        return reviewing.waiting_candidate(self._context, id)

    def reconsider(self, judged: Candidate) -> types.Proposed:
        """Have a candidate wait again that was rejected, or whose promotion was undone."""
        return reviewing.reconsider(self._context, judged)

    def conversations_after(
        self, skipped: int, limit: int, *, since: str | None, until: str | None, host: str | None
    ) -> types.Conversations:
        """`list_conversations` of every project, from any position."""
        keeping_up.before_reading(self._context)
        return turn_reading.list_conversations(
            self._context, since, until, host, limit, None, all_projects=True, skipped=skipped
        )

    def closest_turns(self, query: str, *, since: str | None, until: str | None, host: str | None) -> types.FoundTurns:
        """`search_conversations` of every project, for as many as it gives, and without weak matches."""
        from vault.conversations import turn_search

        keeping_up.before_reading(self._context)
        return turn_search.search(
            self._context, query, MAX_TOP_K, since=since, until=until, host=host, all_projects=True, drops_weak=True
        )

    def page_of_turns(self, id: str, size: int) -> turn_reading.TurnPage:
        """The turns around the one with this id or, given a conversation's, its first ones."""
        return turn_reading.page_with(self._context, id, size)

    def source_turns(self, explained: types.Explanation) -> list[SourceTurn]:
        """The turns from which a memory came."""
        return source_turns.of_memory(self._context, explained)

    def pauses(self, projects: list[str]) -> dict[str, bool]:
        """Whether each of these is paused, under whatever name, and then any others that are."""
        return browsing.pauses(self._context, projects)

    def activity(self) -> Activity:
        """How many memories and turns each day has brought, and from whom."""
        return activity.by_day_and_writer(self._context)

    def workflows_of_all_projects(self) -> list[running.PlacedWorkflow]:
        """Each workflow with its project and all its states."""
        return running.in_all_projects(self._context)

    def last_backup(self) -> str | None:
        """When this device last made one."""
        return backup.last_made(self._context)

    def what_agents_are_briefed(self) -> agents_view.Briefed:
        """An agent's briefing here, and what is withheld from it."""
        return agents_view.at_the_start(self._context)

    def what_a_prompt_injects(self, prompt: str) -> agents_view.Prompted:
        """The hook's text, and what is withheld from it. No conversation counts as having had it."""
        return agents_view.with_a_prompt(self._context, prompt)

    # For hooks

    def follow_once(self) -> bool:
        """Keep new turns now, where no resident will. Returns whether it is also time to distil."""
        keeping_up.after_a_turn(self._context)
        return distilling.is_due(self._context)

    @for_agents
    def text_for_session_start(self, conversation: str = "", *, is_emptied: bool = False) -> str:
        """The briefing, or nothing where it would be only headings, or where `conversation` still has it."""
        return injection.for_session_start(self._context, conversation, is_emptied=is_emptied)

    @for_agents
    def text_for_prompt(self, prompt: str, conversation: str = "", *, may_brief: bool = False) -> str:
        """The few memories that clearly bear on a prompt and that `conversation` has not been given, or nothing.

        With `may_brief`, the briefing comes first if a compaction has taken it.
        """
        return injection.for_prompt(self._context, prompt, conversation, may_brief=may_brief)

    @for_agents
    def start_conversation_anew(self, conversation: str) -> None:
        """Forget what the hooks have given to it."""
        injected.start_anew(self._context, conversation)

    @for_agents
    def is_capturing(self) -> bool:
        """Whether the owner has turned capture on."""
        return policies.show(self._context)["capture"]

    @for_agents
    def capture(self, text: str, *, reply: bool) -> None:
        """Observe a prompt or a reply if the owner has turned that on, without what it repeats from memory."""
        observing.capture(self._context, text, reply=reply)
