"""What memseal's own command, server and hooks need beyond the public `Vault`. None of it is public."""

import copy
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from vault import types
from vault.api import Vault, for_agents, guarded
from vault.base.patience import HOOK, Patience
from vault.curation import distilling, observing
from vault.custody.keychain import KeychainError
from vault.operations import (
    background,
    briefing,
    injected,
    injection,
    keeping_up,
    keys,
    policies,
    reembed,
    residents,
    tokens,
)
from vault.operations.health import check, failure_among
from vault.workflows import running

__all__ = ["InternalVault", "KeychainError", "check", "failure_among"]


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
        """How many each host has under the home folder. None is read in."""
        from vault.conversations import turn_import

        return turn_import.count_by_host(self._context)

    def turns_expired_by(self, days: object) -> int:
        """How many would be erased at once if that were the policy's `conversation_days`."""
        return policies.turns_expired_by(self._context, days)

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
    def workflow_turn(self) -> AbstractContextManager[None]:
        """Keeps the workflow tools of every other thread and process waiting."""
        return running.turn(self._context)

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
        """It neither opens the vault nor asks for a key."""
        return residents.key_standing(self._context)

    def check_resident(self) -> types.Check:
        """A line of `doctor`."""
        return residents.check(self._context)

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
