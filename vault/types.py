"""What `Vault`'s methods return. Every class here is public.

A `TypedDict` is a plain dict at run time, and passes `json.dumps`. Times are ISO 8601, in UTC. `warnings` holds
sentences for a person to read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

# Memories


@dataclass
class Memory:
    """`score`, `passage` (the best part of a long text) and `parts` come only from a recall.

    `perhaps_replaced_by` is a guess: the id of a later memory. `outdated` says that someone has rated it so.
    """

    id: str
    text: str
    kind: str
    tags: list[str]
    scope: str
    created: str
    reinforce_count: int
    state: str | None = None
    project: str | None = None
    sensitivity: str | None = None
    expires: str | None = None
    conflicts_with: list[str] | None = None
    score: float | None = None
    passage: str | None = None
    parts: dict[str, float] | None = None
    perhaps_replaced_by: str | None = None
    outdated: bool | None = None
    pinned: bool | None = None


@dataclass
class Similar:
    """A memory that is near another in meaning. `perhaps_replaced` says that the other seems to replace it."""

    id: str
    text: str
    score: float
    created: str | None = None
    perhaps_replaced: bool | None = None


@dataclass
class Stored:
    """`note` says how to confirm what seems replaced, and that a memory is global only for lack of a project."""

    success: bool
    id: str
    reinforced: bool
    redacted: int
    redacted_rules: list[str]
    similar: list[Similar]
    warnings: list[str] = field(default_factory=list)
    scope: str | None = None
    note: str | None = None


@dataclass
class OtherHandoff:
    """That of another work tree, with only the start of its summary."""

    id: str
    work_tree: str
    created: str
    summary: str


@dataclass
class Handoff:
    """`work_tree` is set only if the handoff is another work tree's, and names that one."""

    note: str
    id: str
    summary: str
    open_questions: list[str]
    next_steps: list[str]
    created: str
    source: str
    work_tree: str | None = None
    others: list[OtherHandoff] | None = None


class RecalledObservation(TypedDict):
    id: str
    text: str
    score: float
    source: str
    created: str


@dataclass
class Recalled:
    """`omitted` counts the memories that did not fit in `max_tokens`."""

    handoff: Handoff | None
    memories: list[Memory]
    omitted: int
    observations: list[RecalledObservation] | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Briefing:
    text: str
    tokens: int
    omitted: int
    warnings: list[str] = field(default_factory=list)


@dataclass
class Listing:
    """`cursor` leads to the next page, if there is one. `total` and `tags` count over all pages."""

    memories: list[Memory]
    total: int
    tags: dict[str, int]
    cursor: str | None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Version:
    id: str
    text: str
    state: str
    created: str
    evidence: str | None
    source: str


class MemoryEvent(TypedDict):
    type: str
    id: str
    at: str
    source: str
    reason: NotRequired[str]
    signal: NotRequired[str]
    evidence: NotRequired[str]
    promoted_by: NotRequired[str]
    distilled_by: NotRequired[str]
    open_questions: NotRequired[list[str]]
    next_steps: NotRequired[list[str]]
    supersedes: NotRequired[str]
    file: NotRequired[str]  # from which it was imported, or `-` for standard input; an agent gets no folders
    line: NotRequired[int]
    batch: NotRequired[str]  # not for agents


@dataclass
class Explanation:
    memory: Memory
    chain: list[Version]
    events: list[MemoryEvent]


class Outcome(TypedDict):
    """A memory, with the state in which a change has left it."""

    id: str
    state: str
    text: str
    warnings: NotRequired[list[str]]


class Undone(Outcome):
    undone: list[str]  # the ids of the memories that were taken back


class Erased(Outcome):
    """Where the memory was erased before, `text` is empty and the last two keys are absent."""

    erased: NotRequired[int]
    warnings: NotRequired[list[str]]


class DoomedMemory(Outcome):
    project: str | None


class Quotation(TypedDict):
    id: str
    text: str


class ErasePreview(TypedDict):
    """All that an erase would destroy."""

    memories: list[DoomedMemory]
    relations: list[str]
    evidence: list[Quotation]  # each with the id of the memory that stays, and loses only this
    observations: list[Quotation]
    candidates: list[Quotation]
    turns: list[Quotation]  # each stays, and loses only these lines
    warnings: list[str]


class MemoryFilters(TypedDict, total=False):
    """The keywords by which a change chooses its memories, as `Vault.list_memories` describes them."""

    tags: Sequence[str]
    kind: str | None
    since: str | datetime | None
    until: str | datetime | None
    scope: str | None
    batch: str | None
    all_in_project: bool


class ChangedMany(TypedDict):
    """`ids` are those chosen. Given back after a dry run, they change what was previewed and nothing newer."""

    ids: list[str]
    memories: list[DoomedMemory]  # each as it was before the change
    dry_run: bool
    warnings: list[str]


class ForgottenMany(ChangedMany):
    forgotten: int


class MovedMany(ChangedMany):
    moved: int
    to: str | None  # None for the global scope
    new_ids: list[str]  # in the order of `ids`; empty in a dry run


class ErasedMany(ChangedMany, ErasePreview):
    erased: int  # with their versions, and what was drawn from them


class Rated(TypedDict):
    id: str
    reinforcement: float  # the factor on its score


class Pinned(TypedDict):
    id: str
    pinned: bool
    text: str


@dataclass
class SuspectedPair:
    older: Memory
    newer: Memory


@dataclass
class Conflicts:
    """`omitted` counts the pairs beyond the limit."""

    pairs: list[SuspectedPair]
    omitted: int
    warnings: list[str]


class BothHold(TypedDict):
    ids: list[str]


class HandedOff(TypedDict):
    id: str | None  # None when the handoff was cleared
    superseded: str | None
    warnings: NotRequired[list[str]]


# Projects and files


class ProjectSize(TypedDict):
    name: str
    memories: int
    turns: NotRequired[int]  # only where it has any


Projects = TypedDict("Projects", {"current": str | None, "global": int, "projects": list[ProjectSize]})
ProjectMoved = TypedDict("ProjectMoved", {"from": str, "to": str, "moved": int})


class SkippedItem(TypedDict):
    file: NotRequired[str]  # only when a folder is imported
    line: int
    reason: str


class PreviewedMemory(TypedDict):
    text: str
    kind: str
    tags: list[str]
    created: NotRequired[str | None]


class Imported(TypedDict):
    format: str
    batch: str | None  # None in a dry run, and where there is nothing to undo
    imported: int
    retired: int
    retired_memories: list[DoomedMemory]  # each as it was before
    duplicates: int
    masked: int
    skipped: int
    skips: list[SkippedItem]
    dry_run: NotRequired[bool]
    preview: NotRequired[list[PreviewedMemory]]
    conversations: NotRequired[int]  # only for a file of conversations
    turns: NotRequired[int]  # and also for an export that has some
    warnings: list[str]


class ImportBatch(TypedDict):
    batch: str
    created: str
    source: str  # the file, the folder that its files share, or `-` for standard input
    memories: int  # those that it added and that are active
    undone: bool


class Imports(TypedDict):
    imports: list[ImportBatch]


class ImportUndone(TypedDict):
    batch: str
    forgotten: int
    kept: int  # they were also stored in some other way
    restored: int  # it had retired them
    memories: list[DoomedMemory]  # those forgotten and those restored, each as it was before
    dry_run: bool
    warnings: list[str]


class Exported(TypedDict):
    memories: int
    turns: NotRequired[int]  # only where there are any
    format: str


# Conversations


@dataclass
class Turn:
    """One message of the user's, which dates from `created`, and all that the assistant said in reply.

    From a search, `user` and `assistant` are only the passages that bear on the query, and there is a `score`.
    `project` is given where it is not the one that was asked about. `is_partial` marks a turn that a budget has cut.
    """

    id: str
    conversation: str
    title: str
    host: str
    created: str
    user: str
    assistant: str
    score: float | None = None
    project: str | None = None
    is_partial: bool | None = None


@dataclass
class FoundTurns:
    """`omitted` counts the turns that did not fit in `max_tokens`."""

    turns: list[Turn]
    omitted: int
    warnings: list[str] = field(default_factory=list)


@dataclass
class ReadTurns:
    """`cursor` leads to what did not fit, if anything."""

    turns: list[Turn]
    cursor: str | None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Conversation:
    """`created` and `updated` are the times of its first and its last turn."""

    id: str
    title: str
    host: str
    project: str | None
    created: str
    updated: str
    turns: int


@dataclass
class Conversations:
    """`cursor` leads to the next page, if there is one. `total` counts over all pages."""

    conversations: list[Conversation]
    total: int
    cursor: str | None
    warnings: list[str] = field(default_factory=list)


class ConversationsImported(TypedDict):
    conversations: int  # those that gained a turn
    turns: int  # new ones, and those that have grown
    duplicates: int  # turns that are there already, or were erased
    masked: int  # turns in which a secret was masked
    skipped: int  # lines, files and turns
    skips: list[SkippedItem]
    hosts: dict[str, int]  # `conversations`, by host
    dry_run: bool
    warnings: list[str]


@dataclass
class ConversationsErased:
    erased: int  # turns
    conversations: list[Conversation]  # those that lose a turn, each with the count that it loses
    ids: list[str]  # given back after a dry run, they erase what was previewed
    dry_run: bool
    warnings: list[str]


# Care


class Initialised(TypedDict):
    created: bool
    home: str
    custody: str
    warnings: list[str]


class SyncStatus(TypedDict):
    url: NotRequired[str]  # not for agents
    waiting: int
    last_success: str | None
    last_error: str | None


class EndpointStatus(TypedDict):
    url: str
    remote: bool


class ResidentStatus(TypedDict):
    pid: int
    clients: int
    unlocked_until: NotRequired[str]


class Status(TypedDict):
    home: NotRequired[str]  # not for agents
    exists: bool
    project: str | None
    memories: int
    turns: int
    custody: str | None
    model: str
    pending_vectors: int
    capture: bool
    keep_conversations: bool
    paused: NotRequired[bool]  # only in a project that is
    pending_observations: int
    candidates: int
    sync: SyncStatus | None
    resident: NotRequired[ResidentStatus | None]  # not for agents
    endpoint: NotRequired[EndpointStatus]
    next_endpoint: NotRequired[EndpointStatus]
    distiller: NotRequired[EndpointStatus]
    health: str
    next_step: str
    warnings: list[str]


class Check(TypedDict):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    help: NotRequired[str]


class RecoveryCode(TypedDict):
    code: str
    warnings: list[str]


class Unlocked(TypedDict):
    unlocked_until: str
    pid: int
    warnings: list[str]


class Locked(TypedDict):
    ended: int  # the number of residents
    warnings: list[str]


class KeyRecovered(TypedDict):
    custody: str
    key_file: NotRequired[str]  # where the key was written, in file custody
    warnings: list[str]


class KeyMoved(TypedDict):
    custody: str
    key_file: NotRequired[str]
    warnings: list[str]


class KeyRotated(TypedDict):
    rotated: bool
    key_file: NotRequired[str]
    warnings: list[str]


class Verified(TypedDict):
    records: int
    writers: int
    forks: int
    warnings: list[str]


class Repaired(TypedDict):
    saved: int
    from_backup: int
    set_aside: list[str]  # the damaged files
    lost: int
    perhaps_more_lost: NotRequired[bool]
    warnings: list[str]


class BackedUp(TypedDict):
    file: str
    records: int
    warnings: list[str]


class Restored(TypedDict):
    created: bool
    records: int
    added: int
    warnings: list[str]


class Reembedded(TypedDict):
    model: str
    pending_vectors: int


# Learning


class Observed(TypedDict):
    id: str
    expires: str
    redacted: int
    redactedRules: list[str]


class Distilled(TypedDict):
    ran: bool
    reason: NotRequired[str]  # why it did not run, or stopped early
    by: str
    read: int
    candidates: int
    promoted: int
    dropped: int
    pending_observations: int
    warnings: list[str]


class DistillerChosen(TypedDict):
    model: str | None
    url: NotRequired[str]


class Proposed(TypedDict):
    id: str  # the candidate's or, if the policy promoted it at once, the memory's
    state: str  # waiting, promoted, known or rejected


class Citation(TypedDict):
    """A sentence of the observation, turn or memory from which a candidate was drawn."""

    id: str
    source: str
    text: str
    host: NotRequired[str]  # in which it was said


class WaitingCandidate(TypedDict):
    id: str
    text: str
    kind: str
    by: str
    evidence: list[Citation]
    project: str | None
    needs_owner: bool
    similar: list[Similar]  # each is a dict as well


class Review(TypedDict):
    candidates: list[WaitingCandidate]
    omitted: int


class Promoted(TypedDict):
    id: str
    text: str
    warnings: list[str]


class Rejected(TypedDict):
    id: str
    state: str  # rejected for a candidate, erased for an observation


class PolicySettings(TypedDict):
    agents_read: list[str]
    capture: bool
    auto_promote: bool
    observation_days: int
    mask: list[str]
    lifetime_days: dict[str, int]
    patterns: dict[str, str]
    agents_across_projects: bool
    unmasked: list[str]
    paused_projects: list[str]
    keep_conversations: bool
    conversation_days: int | None


class ProjectPaused(PolicySettings):
    warnings: list[str]


class MaskedText(TypedDict):
    text: str
    redacted: int
    redactedRules: list[str]


class EntityAdded(TypedDict):
    name: str
    type: NotRequired[str]
    memories: list[str]
    warnings: list[str]


class GraphEntity(TypedDict):
    name: str
    type: str | None
    memories: list[str]


class GraphRelation(TypedDict):
    subject: str
    relation: str
    object: str
    memories: list[str]


class RelationAdded(GraphRelation):
    warnings: list[str]


class Graph(TypedDict):
    entities: list[GraphEntity]
    relations: list[GraphRelation]
    warnings: list[str]


# Devices


class Synced(TypedDict):
    url: str
    pushed: int
    pulled: int
    waiting: int | None  # records that are not in the replica yet; None if sync was turned off meanwhile
    warnings: list[str]


class SyncStopped(TypedDict):
    stopped: str | None  # the replica's address


class Device(TypedDict):
    id: str
    name: str
    this: bool
    records: int
    last_write: str


class Devices(TypedDict):
    devices: list[Device]


class Token(TypedDict):
    id: str
    name: str
    read_only: bool
    project: str | None
    created: str


class TokenCreated(Token):
    token: str


class Tokens(TypedDict):
    tokens: list[Token]


class TokenRevoked(TypedDict):
    revoked: str
    warnings: list[str]


# Workflows


class WorkflowSummary(TypedDict):
    workflow: str
    state: str
    next: list[str]
    description: NotRequired[str]
    line: str  # the state and the next ones, as a sentence


class Workflows(TypedDict):
    workflows: list[WorkflowSummary]


class StateDefinition(TypedDict):
    description: str | None
    next: list[str]


WorkflowEvent = TypedDict(
    "WorkflowEvent",
    {
        "action": str,
        "at": str,
        "source": str,
        "from": NotRequired[str],
        "to": NotRequired[str],
        "notes": NotRequired[list[str]],
        "values": NotRequired[dict[str, Any]],
        "overtaken": NotRequired[bool],
    },
)


class WorkflowStatus(WorkflowSummary):
    """The last three keys come only from `inspect_workflow(full=True)`."""

    notes: list[str]
    values: dict[str, Any]
    warnings: list[str]
    initial: NotRequired[str]
    states: NotRequired[dict[str, StateDefinition]]
    history: NotRequired[list[WorkflowEvent]]


class WorkflowRemoved(TypedDict):
    workflow: str
    state: str  # removed or erased
