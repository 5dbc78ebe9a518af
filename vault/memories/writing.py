"""Adding a memory: as a new one, as a repeat of one that is there, or as the successor of one."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from vault import policy
from vault.base import inputs, times
from vault.base.vocabulary import KINDS, SCOPES, SENSITIVITIES
from vault.context import Context
from vault.errors import ConflictError, InvalidInputError, RefusedError
from vault.ledger.records import Entry, Fields
from vault.masking.masker import Masker
from vault.memories import flags, fold, lineages, raising, reading, visibility
from vault.memories.rows import EVERYTHING, Clause, Row, with_twins
from vault.store.transaction import Transaction


@dataclass
class Draft:
    """A memory that is checked and masked. What is left open comes from its predecessor, or from the defaults."""

    text: str
    kind: str | None = None
    tags: list[str] = field(default_factory=list)
    scope: str | None = None
    evidence: str | None = None
    sensitivity: str | None = None
    ttl_days: int | None = None
    created: int | None = None
    expires: int | None = None  # a time, in place of `ttl_days` and of the policy's lifetime
    earned: Fields = field(default_factory=dict)  # what a new version keeps of its predecessor's standing
    project: str | None = None
    more: Fields = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    drops_tags: bool = False  # it takes none of its predecessor's, even if it has none itself

    @classmethod
    def read(
        cls,
        mask: Masker,
        content: object,
        kind: object = None,
        tags: object = None,
        scope: object = None,
        evidence: object = None,
        sensitivity: object = None,
        ttl_days: object = None,
    ) -> "Draft":
        return cls(
            text=mask.text("content", content, inputs.MAX_CONTENT),
            kind=inputs.choice("kind", kind, KINDS) if kind else None,
            tags=mask.tags(tags),
            scope=inputs.choice("scope", scope, SCOPES) if scope else None,
            evidence=mask.optional("evidence", evidence),
            sensitivity=storable(sensitivity) if sensitivity else None,
            ttl_days=None if ttl_days is None else inputs.number("ttl_days", ttl_days, 1, inputs.MAX_TTL_DAYS),
        )


def storable(sensitivity: object) -> str:
    name = inputs.choice("sensitivity", sensitivity, SENSITIVITIES)
    if name == "secret":
        raise RefusedError("A secret is never stored.", "keep it in a password manager, and store where it is found")
    return name


def destination(tx: Transaction, context: Context, draft: Draft) -> str:
    """The project in which a draft is kept, which is empty for the global scope."""
    own_project = visibility.project(tx, context)
    project = own_project if draft.project is None else fold.renamed(tx, draft.project)
    if draft.scope == "project" and not project:
        raise InvalidInputError(
            "There is no project here to keep this memory in.",
            "leave `scope` out, start in a git repository, or name a project with --project or MEMSEAL_PROJECT",
        )
    is_global = draft.scope == "global" or (draft.kind == "preference" and not draft.scope)
    return context.caller.destination(
        "" if is_global else project, own_project, asks_for_global=draft.scope == "global"
    )


def add(tx: Transaction, context: Context, draft: Draft, supersedes: str | None = None) -> tuple[str, Entry]:
    """Returns the memory's id and the record that was written.

    For an exact repeat that is a reinforcement or, if it comes with `supersedes`, a link.
    """
    old = current_version(tx, context, supersedes) if supersedes else None
    if old and old.kind == fold.HANDOFF:
        raise InvalidInputError(f"{old.id} is a handoff.", "record a new handoff to replace it")
    kind = draft.kind or (old.kind if old else "fact")
    project = _successors_project(tx, context, draft, old) if old else destination(tx, context, draft)
    created = context.settings.now() if draft.created is None else draft.created
    tags = draft.tags or (reading.show(tx, old, EVERYTHING).tags if old and not draft.drops_tags else [])
    fields = {"tags": tags, "evidence": draft.evidence, "expires": _expiry(tx, draft, kind, created), **draft.more}

    # A copy that the caller may not read must change nothing that it gets back, or a guess would be confirmed.
    copies = same_text(tx, draft.text, project).rows(tx, "ORDER BY sensitivity DESC")
    readable = visibility.readable(tx, context, copies)
    to_raise = raising.due(tx, context, draft.text, draft.sensitivity, old)
    level = _sensitivity(draft, old, readable)
    twin = next((copy for copy in readable if copy.state == "active"), None)
    if twin and twin != old:
        fields["tags"] = _with_room(tx, twin, tags)
    if twin and not old and (level <= twin.sensitivity or not draft.sensitivity):
        id, entry = twin.id, context.append(tx, fold.REINFORCE, fields, {"repeats": [twin.id]})
    elif twin and old and twin != old and level == twin.sensitivity and not _changes(draft, twin):
        id, entry = twin.id, link(tx, context, old, twin, {"tags": fields["tags"], "evidence": draft.evidence})
    else:
        fields |= {"text": draft.text, "kind": kind, "project": project, "created": created, **draft.earned}
        fields["apart"] = any(copy.sensitivity > level for copy in copies) or None
        replaced = dict.fromkeys([old, twin or old]) if old else {}  # a copy that stayed would count as a repeat
        refs = {"supersedes": [id for row in replaced for id in with_twins(tx, row)], "sources": draft.sources}
        entry = context.append(tx, fold.STORE, {**fields, "sensitivity": SENSITIVITIES[level]}, refs)
        id = entry.id
        _hand_on_pin(tx, context, replaced, id)
    raising.raise_all(tx, context, to_raise, draft.sensitivity)
    return id, entry


def _expiry(tx: Transaction, draft: Draft, kind: str, created: int) -> int | None:
    if draft.expires is not None:
        return None if draft.expires == times.NEVER else draft.expires
    days = draft.ttl_days or policy.current(tx).lifetime_days.get(kind)
    return min(created + days * times.DAY, times.NEVER) if days else None


def link(tx: Transaction, context: Context, old: Row, new: Row, fields: Fields) -> Entry:
    """Make a memory that is there the successor of another."""
    if not flags.has(tx, new, flags.PINNED) and _hand_on_pin(tx, context, [old], new.id):
        fields = {**fields, "passes_pin": True}  # so that an undo takes it back
    return context.append(tx, fold.FORGET, fields, {"supersedes": with_twins(tx, old), fold.SUCCESSOR: [new.id]})


def _hand_on_pin(tx: Transaction, context: Context, replaced: Iterable[Row], successor: str) -> bool:
    if is_pinned := any(flags.has(tx, row, flags.PINNED) for row in replaced):
        context.append(tx, flags.PIN, {}, {"pins": [successor]})
    return is_pinned


def _successors_project(tx: Transaction, context: Context, draft: Draft, old: Row) -> str:
    """That of `old`, unless another scope is asked for, or the text was stored before where it goes by default."""
    usual = destination(tx, context, draft)
    is_there = usual != old.project and readable_copies(tx, context, draft.text, usual).active().also(
        "n != ?", old.n
    ).total(tx)
    return usual if draft.scope or is_there else old.project


def _changes(draft: Draft, twin: Row) -> bool:
    """Whether the draft brings more than a link can give to the memory that has its text."""
    return bool(draft.kind not in (None, twin.kind) or draft.ttl_days or draft.more)


def _sensitivity(draft: Draft, old: Row | None, copies: list[Row]) -> int:
    """No lower than that of a copy that stays active nor, unless it is asked for, than that of a retired one."""
    level = SENSITIVITIES.index(draft.sensitivity) if draft.sensitivity else old.sensitivity if old else 1
    others = [copy for copy in copies if copy != old]
    if draft.sensitivity or old in copies:
        others = [copy for copy in others if copy.state == "active"]
    return max([level, *(copy.sensitivity for copy in others)])


def _with_room(tx: Transaction, memory: Row, tags: list[str]) -> list[str]:
    """Those of a repeat's tags that the memory has already, or has room for."""
    kept = set(tx.column("SELECT tag FROM tags WHERE n = ?", memory.n))
    new = [tag for tag in tags if inputs.folded(tag) not in kept]
    beyond = new[max(inputs.MAX_TAGS - len(kept), 0) :]
    return [tag for tag in tags if tag not in beyond]


def same_text(tx: Transaction, text: str, project: str) -> Clause:
    return Clause("fingerprint = ? AND +project = ?", (fold.fingerprint(tx, text), project))


def readable_copies(tx: Transaction, context: Context, text: str, project: str) -> Clause:
    same = same_text(tx, text, project)
    return visibility.visible(tx, context, all_projects=True).also(same.sql, *same.parameters)


def current_version(tx: Transaction, context: Context, id: str) -> Row:
    row = visibility.find(tx, context, id, to_change=True)
    require_current(tx, context, row)
    return row


def require_current(tx: Transaction, context: Context, row: Row) -> None:
    if row.state != "active":
        raise no_longer_current(tx, context, row)


def no_longer_current(tx: Transaction, context: Context, row: Row) -> ConflictError:
    versions, _ = lineages.visible_lineage(tx, visibility.visible(tx, context, all_projects=True), row.id)
    if current := [version.id for version in versions if version.state == "active"]:
        return ConflictError(
            f"Memory {row.id} is {row.state}; the current version is {' and '.join(current)}.",
            "read the current version, and use its id instead",
        )
    return ConflictError(
        f"Memory {row.id} is {row.state}, and has no current version.",
        f"store a new memory, or bring one back with `memseal undo {(versions or [row])[-1].id}`",
    )
