"""`Vault`: the public front. It wires the parts together, and each method hands its arguments to one operation."""

import copy
import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, Self, TextIO, TypeVar, Unpack

from vault import types
from vault.base.patience import LIBRARY, Patience
from vault.base.settings import Progress, Settings
from vault.base.vocabulary import BRIEFING_TOKENS, READING_TOKENS, UNLOCK_HOURS
from vault.context import Context
from vault.conversations import ids as turn_ids
from vault.conversations import turn_erasure, turn_indexing, turn_reading, turns
from vault.curation import destroying, distilling, language_model, observing, reviewing
from vault.custody import keychain
from vault.errors import explained
from vault.graph import edges, relating, walking
from vault.masking.names import client_name
from vault.memories import (
    changes,
    conflicts,
    explaining,
    flags,
    fold,
    handoffs,
    indexing,
    origins,
    reading,
    suspects,
)
from vault.memories.filters import AskedFilters
from vault.memories.selecting import Selection
from vault.operations import (
    background,
    backup,
    briefing,
    erasing,
    health,
    keeping_up,
    keys,
    linking,
    managing_projects,
    moving,
    policies,
    recall,
    reembed,
    repair,
    residents,
    status,
    storing,
    tokens,
    verify,
)
from vault.policy import rules
from vault.policy.access import Caller
from vault.search.embedding import choice
from vault.search.embedding.loader import Loader
from vault.store import chains
from vault.store.store import Store
from vault.sync import devices, syncing
from vault.workflows import replay, running

# The list is stored with a vault, which rebuilds its views whenever it differs.
VIEWS = (
    *(rules.VIEW, fold.VIEW, indexing.VIEW, flags.VIEW, suspects.VIEW, origins.VIEW),
    *(chains.VIEW, edges.VIEW, destroying.VIEW, devices.VIEW, replay.VIEW),
    *(turns.VIEW, turn_indexing.VIEW, turn_ids.VIEW),
)

Method = TypeVar("Method", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)
_FOR_AGENTS: set[Callable[..., Any]] = set()


def for_agents(method: Method) -> Method:
    """Lets agents call a method. It must then read through `visibility`, and ask the `Caller` before it changes."""
    _FOR_AGENTS.add(method)
    return method


def guarded(cls: Class) -> Class:
    """Makes each public method the owner's unless it is marked `for_agents`, so that a new one is safe by default."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_") or name == "open":  # it has no caller yet
            continue
        if not inspect.isfunction(member):
            raise TypeError(f"{name} would be public without a guard. Make it a plain method.")
        setattr(cls, name, _guard(member))
    return cls


def _guard(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: "Vault", /, *arguments: Any, **options: Any) -> Any:
        if method not in _FOR_AGENTS:
            self._context.caller.require_owner(method.__name__)
        try:
            with keychain.waiting(self._context.patience.keychain_seconds, self._context.settings.progress):
                result = method(self, *arguments, **options)
        except OSError as error:
            raise explained(error) from None
        if self._context.store.notices:
            _hand_over(self._context.store.notices, result)
        return result

    return call


def _hand_over(notices: list[str], result: Any) -> None:
    """Any write may have made a vault or set a passphrase on its way. What there is to say joins its warnings."""
    warnings = result.setdefault("warnings", []) if isinstance(result, dict) else getattr(result, "warnings", None)
    with suppress(IndexError):  # another thread took the last one
        while notices and warnings is not None:
            if (notice := notices.pop(0)) not in warnings:
                warnings.append(notice)


@guarded
class Vault:
    """One vault, as its owner sees it. It can be shared between threads, and a folder between processes.

    Get one from `Vault.open`. Wherever a method takes an id, any unique prefix will do. Refusals and faults are
    raised as `MemsealError`.
    """

    def __init__(self, settings: Settings, client: str, patience: Patience = LIBRARY) -> None:
        """Not public: use `Vault.open`."""
        store = Store(
            settings, VIEWS, choice.choose_for_new_vault, clear_traces_on_opening=patience.clears_traces_on_opening
        )
        self._context = Context(settings, store, Loader(store), Caller.owner(client), patience)

    @classmethod
    def open(
        cls,
        home: str | Path | None = None,
        *,
        project: str | None = None,
        client: str = "python",
        progress: Progress | None = None,
        clock: Callable[[], float] | None = None,
    ) -> Self:
        """The vault in `home`. Nothing is touched yet: the first call opens it, and the first write makes it.

        `project` defaults to the git repository around the working folder. `client` is kept as the source of what is
        written. `progress` is told a step's name, the count done and the total. `clock` stands in for `time.time`.
        """
        settings = Settings.from_environment(home, project)
        settings = settings._replace(progress=progress or settings.progress, clock=clock or settings.clock)
        return cls(settings, client_name(client))

    @for_agents
    def as_agent(self, client: str, *, project: str | None = None, confined: bool = False) -> Self:
        """The same vault, as the agent `client` may use it.

        It reads `project` and the global scope, under the owner's policy, and is refused whatever is the owner's.
        `confined` also forbids changes to global memories. An agent's own agent never has more rights than it.
        """
        context = self._context
        is_elsewhere = bool(project) and project != (context.settings.project or context.project)
        caller = context.caller.agent(client_name(client), confined=confined, in_another_project=is_elsewhere)
        settings = context.settings._replace(project=project or context.settings.project)
        agent = copy.copy(self)
        agent._context = replace(context, settings=settings, caller=caller)
        return agent

    @for_agents
    def close(self) -> None:
        """Let go of the database. A later call opens it again."""
        self._context.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Memories

    @for_agents
    def store(
        self,
        content: str,
        *,
        kind: str | None = None,
        tags: Sequence[str] = (),
        scope: str | None = None,
        supersedes: str | None = None,
        evidence: str | None = None,
        sensitivity: str | None = None,
        ttl_days: int | None = None,
    ) -> types.Stored:
        """Mask a memory's secrets and keep it. An exact repeat reinforces the one that is there; nothing else merges.

        `kind` is fact (the default), preference, procedure, rule, task or event. `scope` is project (the default) or
        global (the default for a preference). `supersedes` is the id of the memory that this one replaces.
        `evidence` is the quote, file or link that shows it. `sensitivity` is public, internal (the default) or pii.
        After `ttl_days` it expires.
        """
        return storing.store(self._context, content, kind, tags, scope, supersedes, evidence, sensitivity, ttl_days)

    @for_agents
    def recall(
        self,
        query: str,
        top_k: int = 5,
        *,
        tags: Sequence[str] = (),
        kind: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        max_tokens: int | None = None,
        intent: str | None = None,
        sensitivity: str | None = None,
        all_projects: bool = False,
        project: str | None = None,
        rerank: bool = False,
        explain: bool = False,
        include_observations: bool = False,
    ) -> types.Recalled:
        """The `top_k` memories, at most 20, that best answer `query` by meaning and keyword.

        A memory must have all `tags`. `since` and `until` also take phrases such as "3 days ago". `max_tokens` is
        filled with whole memories. `intent` is resume_task, debug_incident, design_decision or policy_check.
        `sensitivity` is the highest to return. `rerank` reorders with a cross-encoder, and `explain` adds the parts of
        each score. `project` is another project to search, or "all"; an agent needs `agents_across_projects` for it.
        """
        return recall.recall(
            self._context,
            query,
            top_k,
            AskedFilters(tags, kind, since, until),
            max_tokens=max_tokens,
            intent=intent,
            sensitivity=sensitivity,
            all_projects=all_projects,
            project=project,
            rerank=rerank,
            explain=explain,
            include_observations=include_observations,
        )

    @for_agents
    def briefing(self, max_tokens: int = BRIEFING_TOKENS) -> types.Briefing:
        """The handoff, the most important memories and those that keep coming up, within `max_tokens`."""
        return briefing.briefing(self._context, max_tokens)

    @for_agents
    def list_memories(
        self,
        ids: Sequence[str] = (),
        *,
        tags: Sequence[str] = (),
        kind: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        scope: str | None = None,
        batch: str | None = None,
        all_in_project: bool = False,
        limit: int = 20,
        cursor: str | None = None,
        retired: bool = False,
        all_projects: bool = False,
    ) -> types.Listing:
        """A page of up to 1,000 memories, newest first, filtered as in `recall`.

        A memory must meet all that is given. `scope` is project or global. `batch` is an import's id, and the owner's
        to give. `all_in_project` leaves out what is global or a parent project's. `cursor` comes from the page before.
        `retired` adds those forgotten, superseded, undone or expired.
        """
        wanted = Selection(ids, AskedFilters(tags, kind, since, until), scope, batch, all_in_project)
        return reading.list_memories(self._context, wanted, limit, cursor, retired=retired, all_projects=all_projects)

    @for_agents
    def explain(self, id: str) -> types.Explanation:
        """A memory's whole chain of versions, from any of its ids, and all that has happened to them."""
        return explaining.explain(self._context, id)

    @for_agents
    def forget(self, id: str, reason: str | None = None, *, replaced_by: str | None = None) -> types.Outcome:
        """Retire a memory. It keeps its history, and `undo` brings it back.

        `replaced_by` is the id of the memory that holds instead. The two then form one chain of versions.
        """
        return changes.forget(self._context, id, reason, replaced_by)

    def forget_many(
        self,
        ids: Sequence[str] = (),
        *,
        reason: str | None = None,
        dry_run: bool = False,
        **filters: Unpack[types.MemoryFilters],
    ) -> types.ForgottenMany:
        """Retire all of them or none. They are chosen as in `list_memories`, by at least one id or filter."""
        return changes.forget_many(self._context, Selection.of(ids, **filters), reason, dry_run=dry_run)

    def move(
        self,
        ids: Sequence[str] = (),
        *,
        to_project: str | None = None,
        to_global: bool = False,
        dry_run: bool = False,
        **filters: Unpack[types.MemoryFilters],
    ) -> types.MovedMany:
        """Give memories, chosen as in `forget_many`, another project or the global scope. Each gets a new id."""
        return moving.move(
            self._context, Selection.of(ids, **filters), to_project, to_global=to_global, dry_run=dry_run
        )

    def edit(self, id: str, text: str) -> types.Stored:
        """Supersede a memory with a corrected text. Its date, scope, kind, tags, expiry and pin stay."""
        return storing.edit(self._context, id, text)

    def conflicts(self, limit: int = 50, *, all_projects: bool = False) -> types.Conflicts:
        """Pairs in which the newer memory seems to replace the older. `forget` or `both_hold` settles one."""
        return conflicts.conflicts(self._context, limit, all_projects=all_projects)

    def both_hold(self, one: str, other: str) -> types.BothHold:
        """Say, for every device, that neither of two memories replaces the other."""
        return conflicts.both_hold(self._context, one, other)

    def pin(self, id: str) -> types.Pinned:
        """Have a memory, and whatever supersedes it, in every briefing of its scope."""
        return changes.pin(self._context, id, pinned=True)

    def unpin(self, id: str) -> types.Pinned:
        """Let a memory compete for the briefing like any other."""
        return changes.pin(self._context, id, pinned=False)

    def undo(self, id: str) -> types.Undone:
        """Reverse the last forget, supersession or promotion of a memory. The result is about the one that is back."""
        return changes.undo(self._context, id)

    @for_agents
    def rate(self, id: str, signal: str) -> types.Rated:
        """Raise or lower a memory's rank, within bounds. `signal` is helpful, harmful, outdated or duplicate.

        One that is outdated is also marked so, until it is rated helpful or stored again.
        """
        return changes.rate(self._context, id, signal)

    @for_agents
    def erase(self, id: str, *, no_more_than: Sequence[str] | None = None) -> types.Erased:
        """Destroy a memory for good, on every device.

        Its versions and duplicates go too, with all that was drawn from them, and so does every observation, candidate
        or piece of evidence that quotes one of them. A turn loses the lines that do. An agent's erase takes nothing
        that the agent may not change.
        `no_more_than` is the whole ids of a preview's memories: if the erase would take another by now, it is refused.
        """
        return erasing.erase(self._context, id, no_more_than)

    def erase_many(
        self,
        ids: Sequence[str] = (),
        *,
        no_more_than: Sequence[str] | None = None,
        dry_run: bool = False,
        **filters: Unpack[types.MemoryFilters],
    ) -> types.ErasedMany:
        """`erase` all of them or none. They are chosen as in `forget_many`, and a filter finds retired ones too."""
        return erasing.erase_many(self._context, Selection.of(ids, **filters), no_more_than, dry_run=dry_run)

    def preview_erase(self, id: str) -> types.ErasePreview:
        """All that `erase` would destroy on this device. Nothing changes."""
        return erasing.preview(self._context, id)

    @for_agents
    def handoff(
        self,
        summary: str | None = None,
        *,
        open_questions: Sequence[str] = (),
        next_steps: Sequence[str] = (),
        clear: bool = False,
    ) -> types.HandedOff:
        """Record where work stopped, in place of this work tree's last handoff, or `clear` that one."""
        return handoffs.handoff(self._context, summary, open_questions, next_steps, clear=clear)

    @for_agents
    def current_handoff(self) -> types.Handoff | None:
        """The handoff that the next recall or briefing will show."""
        return handoffs.current_handoff(self._context)

    # Conversations

    def import_conversations(
        self, paths: Sequence[str | Path] = (), *, scope: str | None = None, dry_run: bool = False
    ) -> types.ConversationsImported:
        """Keep the turns in exports, transcripts or folders of them or, with no `paths`, in every host's transcripts.

        A second run adds only what is new, and nothing that was erased. Each goes to the project in which it ran,
        unless `scope` is global. They are found by keywords at once, and by meaning once they have vectors.
        """
        from vault.conversations import turn_import

        return turn_import.import_conversations(self._context, paths, scope, dry_run=dry_run)

    @for_agents
    def search_conversations(
        self,
        query: str,
        top_k: int = 5,
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        host: str | None = None,
        max_tokens: int | None = None,
        project: str | None = None,
        all_projects: bool = False,
    ) -> types.FoundTurns:
        """The `top_k` turns, at most 20, that best answer `query`, each with the passages that bear on it.

        The other arguments are as in `recall`. `host` is such as claude-code or chatgpt.
        """
        from vault.conversations import turn_search

        keeping_up.before_reading(self._context)
        return turn_search.search(
            self._context,
            query,
            top_k,
            since=since,
            until=until,
            host=host,
            max_tokens=max_tokens,
            project=project,
            all_projects=all_projects,
        )

    @for_agents
    def read_conversation(
        self, id: str, *, max_tokens: int = READING_TOKENS, cursor: str | None = None
    ) -> types.ReadTurns:
        """Whole turns, from the one with this `id` on or, given a conversation's, from its start.

        `cursor` comes from the reply before. A turn that is longer than `max_tokens` comes in parts.
        """
        return turn_reading.read(self._context, id, max_tokens, cursor)

    @for_agents
    def list_conversations(
        self,
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        host: str | None = None,
        limit: int = 20,
        cursor: str | None = None,
        all_projects: bool = False,
    ) -> types.Conversations:
        """A page of up to 1,000 conversations that have a turn in that time, the latest first."""
        keeping_up.before_reading(self._context)
        return turn_reading.list_conversations(
            self._context, since, until, host, limit, cursor, all_projects=all_projects
        )

    def erase_conversations(
        self,
        ids: Sequence[str] = (),
        *,
        project: str | None = None,
        until: str | datetime | None = None,
        dry_run: bool = False,
    ) -> types.ConversationsErased:
        """Destroy for good, on every device, the turns that meet all that is given. No import brings them back.

        `ids` are those of turns or of conversations. Without `project`, `until` holds for every project. Candidates
        that cite a turn go with it, and memories stay.
        """
        return turn_erasure.erase(self._context, ids, project, until, dry_run=dry_run)

    # Projects and files

    def projects(self) -> types.Projects:
        """Every project with its count of active memories, and which one is current."""
        return managing_projects.projects(self._context)

    def rename_project(self, old: str, new: str) -> types.ProjectMoved:
        """Give a project a name that is not in use. The old one keeps leading to it."""
        return managing_projects.move(self._context, old, new, join=False)

    def join_projects(self, source: str, target: str) -> types.ProjectMoved:
        """Make `source` part of `target`."""
        return managing_projects.move(self._context, source, target, join=True)

    def import_file(
        self,
        file: str | Path,
        *,
        format: str | None = None,
        encoding: str | None = None,
        date_order: str | None = None,
        scope: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
    ) -> types.Imported:
        """Import a file, a folder of notes or standard input (`-`), as one batch. A second run adds nothing.

        With no `format`, the file's name tells it, or else its content. `encoding` is for a file that is not UTF-8 and
        has no BOM. `date_order` is dmy or mdy, for dates like 01/02/2026. `replace` retires what earlier imports of
        the file said and it no longer does. `dry_run` gives a preview and changes nothing. A file of
        conversations is handed on to `import_conversations`.
        """
        from vault.transfer import importing  # hooks load this module, and must not pay for it

        return importing.import_file(
            self._context, file, format, encoding, date_order, scope, replace=replace, dry_run=dry_run
        )

    def imports(self) -> types.Imports:
        """Every import that added or touched a memory which is still there, newest first."""
        from vault.transfer import past_imports

        return past_imports.listed(self._context)

    def undo_import(self, batch: str, *, dry_run: bool = False) -> types.ImportUndone:
        """Forget what an import added, unless it was also stored in another way, and bring back what it retired."""
        from vault.transfer import past_imports

        return past_imports.undo(self._context, batch, dry_run=dry_run)

    def export(
        self, target: str | Path | TextIO, *, format: str = "json", project: str | None = None
    ) -> types.Exported:
        """Write every project's memories and turns, or one's, to a file or a stream, unencrypted.

        `format` is json, which holds all history, or markdown.
        """
        from vault.transfer import exporting  # pydantic is slow to import

        return exporting.export(self._context, target, format=format, project=project)

    # Care

    def init(self, custody: str | None = None) -> types.Initialised:
        """Make the vault, unless it is there, as the first write would. `custody` is keychain, file or passphrase.

        A vault that is refused, for not being the one that this device knows in the folder, is accepted with a warning.
        """
        return keys.init(self._context, custody, accept=True)

    @for_agents
    def status(self) -> types.Status:
        """Counts, settings and reminders. An agent's counts leave out what it may not read."""
        return status.status(self._context)

    def checks(self) -> list[types.Check]:
        """Custody, permissions, cipher and model, each with how to mend it. Nothing is made or downloaded."""
        return health.checks(self._context)

    def recovery_code(self) -> types.RecoveryCode:
        """The master key in a form for paper. Whoever has it and a copy of the vault can read everything."""
        return keys.recovery_code(self._context)

    def unlock(self, passphrase: str | None = None, *, seconds: float = UNLOCK_HOURS * 3600) -> types.Unlocked:
        """Start a resident that holds a passphrase vault's key for `seconds`, so that servers and hooks need none.

        It serves them as agents, and outlives this process. `passphrase` defaults to that in the passphrase file.
        """
        return residents.unlock(self._context, passphrase, seconds)

    def lock(self) -> types.Locked:
        """End the vault's resident, and with it an unlock. It needs no key."""
        return residents.lock(self._context)

    def recover_key(self, code: str, custody: str | None = None) -> types.KeyRecovered:
        """Put the key back into custody from its recovery code."""
        return keys.recover_key(self._context, code, custody)

    def move_key(self, custody: str) -> types.KeyMoved:
        """Hand the key to another custody: keychain, file or passphrase. The old copy is deleted last."""
        return keys.move_key(self._context, custody)

    def rotate_key(self, *, new_passphrase: str | None = None) -> types.KeyRotated:
        """Replace the key, and with it the recovery code. Running servers carry on; other devices must link again.

        Under a passphrase, give a `new_passphrase` too: the old one opens every old copy of the folder.
        """
        return keys.rotate_key(self._context, new_passphrase, code_is_shown_next=False)

    def verify(self, *, accept_rollback: bool = False) -> types.Verified:
        """Returns only if the vault is whole. `accept_rollback` says that going back to an older state was meant."""
        return verify.verify(self._context, accept_rollback=accept_rollback)

    def repair(self, backup_file: str | Path | None = None, code: str | None = None) -> types.Repaired:
        """Set the database aside, save what can be read, fill gaps from a backup, and report what is lost.

        `code` is the backup's recovery code, if the key has been rotated since.
        """
        return repair.repair(self._context, backup_file, code)

    def backup(self, file: str | Path) -> types.BackedUp:
        """Write every record to one encrypted file, whole or not at all, while others go on writing."""
        return backup.backup(self._context, file)

    def restore(self, file: str | Path, code: str, custody: str | None = None) -> types.Restored:
        """Make a vault from a backup and its recovery code or, if there is a vault, merge the backup into it.

        A merge keeps all that is newer than the backup, and does not bring back what was erased since.
        """
        return backup.restore(self._context, file, code, custody)

    def reembed(self, model: str | None = None, *, allow_remote: bool = False) -> types.Reembedded:
        """Move to another model: default, a sentence-transformers name or folder, or openai:NAME.

        With no `model`, finish an interrupted move, or fetch the vault's model and fill in missing vectors.
        `allow_remote` consents to sending masked text to an endpoint on another machine.
        """
        return reembed.reembed(self._context, model, allow_remote=allow_remote)

    def fill_vectors(self, seconds: float = float("inf"), *, download: bool = True) -> list[str]:
        """Make missing vectors for about `seconds`, if the model can be had. Returns a warning if some still lack."""
        return background.fill_vectors(self._context, seconds, download=download)

    # Learning

    @for_agents
    def observe(
        self, text: str, *, source: str = "chat", days: int | None = None, sensitivity: str = "internal"
    ) -> types.Observed:
        """Keep masked text for up to 90 `days`, to be distilled. It is not memory, and a recall leaves it out unasked.

        `source` is chat, tool, file, http or system. Only chat and system count as the user's own words.
        """
        return observing.observe(self._context, text, source=source, days=days, sensitivity=sensitivity)

    @for_agents
    def distill(self, *, memories: bool = False, conversations: bool = False) -> types.Distilled:
        """Turn pending observations into candidates. Says if it ran, and why not.

        It can instead read this project's `memories`, or the user's words in its past `conversations`.
        """
        return distilling.distill(self._context, memories=memories, conversations=conversations)

    def choose_distiller(self, name: str | None, *, allow_remote: bool = False) -> types.DistillerChosen:
        """Distil with this model at OPENAI_BASE_URL from now on or, with None, with the rules.

        `allow_remote` consents to sending masked text to an endpoint on another machine.
        """
        return language_model.choose(self._context, name, allow_remote=allow_remote)

    @for_agents
    def propose(self, text: str, sources: Sequence[str], *, kind: str = "fact") -> types.Proposed:
        """Offer a statement drawn from observations, turns or memories, whose ids are `sources`."""
        return reviewing.propose(self._context, text, sources, kind=kind)

    @for_agents
    def review(self, limit: int = 50) -> types.Review:
        """Waiting candidates, oldest first, with their evidence and the memories that resemble them."""
        return reviewing.review(self._context, limit)

    @for_agents
    def promote(
        self,
        id: str,
        *,
        text: str | None = None,
        kind: str | None = None,
        reason: str | None = None,
        supersedes: str | None = None,
    ) -> types.Promoted:
        """Make a candidate a memory, as it is or with another `text` or `kind`. `undo` reverses it."""
        return reviewing.promote(self._context, id, text=text, kind=kind, reason=reason, supersedes=supersedes)

    @for_agents
    def reject(self, id: str) -> types.Rejected:
        """Drop a candidate, which then does not come back. Given an observation's id, the owner destroys that."""
        return reviewing.reject(self._context, id)

    def policy(self) -> types.PolicySettings:
        """The policy in force."""
        return policies.show(self._context)

    def set_policy(self, setting: str, value: Any = None) -> types.PolicySettings:
        """Change one setting, such as `capture` or `patterns.badge`. With no value it goes back to its default."""
        return policies.change(self._context, setting, value)

    def load_policy(self, file: str | Path) -> types.PolicySettings:
        """Replace the policy with a TOML file's. What the file leaves out has its default."""
        return policies.load(self._context, file)

    def pause_project(self) -> types.ProjectPaused:
        """Add this project to the policy's `paused_projects`, in which hooks neither inject nor capture."""
        return policies.pause_project(self._context)

    def resume_project(self) -> types.PolicySettings:
        """Take this project out of the policy's `paused_projects`."""
        return policies.resume_project(self._context)

    @for_agents
    def mask(self, text: str) -> types.MaskedText:
        """What would be kept of `text`. Nothing is stored."""
        return policies.mask(self._context, text)

    @for_agents
    def add_entity(self, name: str, type: str | None = None, *, memories: Sequence[str] = ()) -> types.EntityAdded:
        """Name a thing that the `memories` with these ids are about. Given none, it stores "name: type" as one."""
        return relating.add_entity(self._context, name, type, memories=memories)

    @for_agents
    def add_relation(
        self, subject: str, relation: str, object: str, *, memories: Sequence[str] = ()
    ) -> types.RelationAdded:
        """Relate two things, as the `memories` with these ids show. Given none, it stores the relation as one."""
        return relating.add_relation(self._context, subject, relation, object, memories=memories)

    @for_agents
    def graph(self, name: str | None = None, depth: int = 1, *, all_projects: bool = False) -> types.Graph:
        """What is within `depth` relations, at most 5, of the entity `name` or, with no name, the whole graph."""
        return walking.neighbourhood(self._context, name, depth, all_projects=all_projects)

    # Devices

    def sync(self, url: str | None = None, *, push: bool = True, pull: bool = True) -> types.Synced:
        """Exchange records with the replica. `url`, a folder or s3://BUCKET/PREFIX, is remembered once it answers."""
        return syncing.sync(self._context, url, push=push, pull=pull)

    def stop_sync(self) -> types.SyncStopped:
        """Forget the replica and its credentials. What is in it stays there."""
        return syncing.stop(self._context)

    def link(self, url: str, code: str, custody: str | None = None) -> types.Synced:
        """Join the vault whose replica is at `url`, or take up its new key after a rotation elsewhere. Then sync."""
        return linking.link(self._context, url, code, custody)

    def devices(self) -> types.Devices:
        """Every device whose records are here, with how many and the time of its latest."""
        return devices.devices(self._context)

    def create_token(
        self, name: str | None = None, *, read_only: bool = False, project: str | None = None
    ) -> types.TokenCreated:
        """A bearer token for `serve --http`, which is seen only in this result. `project` holds it to one project."""
        return tokens.create(self._context, name, read_only=read_only, project=project)

    def tokens(self) -> types.Tokens:
        """This device's tokens, without their secrets."""
        return tokens.listed(self._context)

    def revoke_token(self, name: str) -> types.TokenRevoked:
        """Revoke a token by its name or id. A running server refuses it from the next request."""
        return tokens.revoke(self._context, name)

    # Workflows

    def add_workflow(self, source: str | Path | dict[str, Any], *, scope: str | None = None) -> types.WorkflowStatus:
        """Add a workflow from a TOML file or the same data. Added again, it keeps its state if that still exists."""
        return running.add(self._context, source, scope=scope)

    @for_agents
    def workflows(self) -> types.Workflows:
        """The workflows of this project and the global ones."""
        return running.listed(self._context)

    @for_agents
    def inspect_workflow(self, workflow: str | None = None, *, full: bool = False) -> types.WorkflowStatus:
        """Its state, next states, notes and values. `full` adds every state and the whole history.

        The name may be left out where there is only one workflow.
        """
        return running.inspect(self._context, workflow, full=full)

    @for_agents
    def advance_workflow(
        self,
        workflow: str | None,
        to: str | None = None,
        *,
        note: str | Sequence[str] | None = None,
        values: dict[str, Any] | None = None,
        expected_state: str | None = None,
    ) -> types.WorkflowStatus:
        """Move, add notes and save values, all together or not at all.

        With no `to` the state stays. It is refused if the workflow is no longer in `expected_state`.
        """
        return running.advance(self._context, workflow, to, note=note, values=values, expected_state=expected_state)

    @for_agents
    def reset_workflow(self, workflow: str | None = None) -> types.WorkflowStatus:
        """Go back to the initial state and values. The history stays."""
        return running.reset(self._context, workflow)

    def remove_workflow(self, workflow: str, *, erase: bool = False) -> types.WorkflowRemoved:
        """Retire a workflow or, with `erase`, destroy it with all its notes and values, on every device."""
        return running.remove(self._context, workflow, erase=erase)
