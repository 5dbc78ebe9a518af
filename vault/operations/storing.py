"""The write path: mask, embed, seal the record with its views in one transaction, and name the nearest memories."""

from collections.abc import Iterator, Sequence

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.conversations import turn_quoting
from vault.curation import destroying
from vault.graph import edges
from vault.ledger.records import Entry
from vault.masking.masker import Masker
from vault.memories import changes, examining, fold, projects, raising, similarity, suspects, visibility, writing
from vault.memories.rows import EVERYTHING, Row, with_twins
from vault.memories.writing import Draft
from vault.search import passages
from vault.search.embedding import choice
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import Transaction
from vault.types import Stored

_LACKS_A_PROJECT = "There is no project here, so it is global: every project sees it."


def store(
    context: Context,
    content: str,
    kind: str | None,
    tags: Sequence[str],
    scope: str | None,
    supersedes: str | None,
    evidence: str | None,
    sensitivity: str | None,
    ttl_days: int | None,
) -> Stored:
    with context.store.reading() as tx:
        mask = policy.masker(tx)
        draft = Draft.read(mask, content, kind, tags, scope, evidence, sensitivity, ttl_days)
        if supersedes:
            writing.current_version(tx, context, supersedes)
        else:
            writing.destination(tx, context, draft)
        model = choice.current(tx)
    if not context.store.is_open:
        context.store.create()
        with context.store.reading() as tx:
            model = choice.current(tx)
    return _keep(context, model, mask, draft, supersedes)


def edit(context: Context, id: str, text: str, kind: str | None = None, tags: Sequence[str] | None = None) -> Stored:
    """A new version that differs from the old in its text, and otherwise only in what is given."""
    with context.store.reading() as tx:
        mask, model = policy.masker(tx), choice.current(tx)
        old = changes.current_memory(tx, context, id)
        draft = Draft.read(mask, text, kind, tags, scope="project" if old.project else "global")
        draft.drops_tags = tags is not None
        if draft.text == tx.entry(old.n).fields["text"]:
            unchanged = "That is its text already, so nothing is changed."
            return Stored(True, old.id, False, len(mask.rules), mask.distinct_rules, [], [unchanged], draft.scope)
        draft.project, draft.created, draft.expires = old.project, old.created, old.expires
        draft.earned = {"count": old.times_stored, "touched": old.touched}
        has_relations = edges.rest_on(tx, with_twins(tx, old))
    stored = _keep(context, model, mask, draft, old.id)
    if has_relations:
        stored.warnings.append("Part of the graph rested on the old text. If it still holds, add it to the new memory.")
    return stored


def _keep(context: Context, model: Model, mask: Masker, draft: Draft, supersedes: str | None) -> Stored:
    from vault.search import vectors

    embedded, warnings = similarity.embed(context, model, passages.split(draft.text))
    with context.store.writing() as tx:
        warnings += projects.near_names(tx, context)
        if draft.sensitivity == "pii":
            old = writing.current_version(tx, context, supersedes) if supersedes else None
            warnings += raise_quotations(tx, context, draft.text, old)
        id, entry = writing.add(tx, context, draft, supersedes)
        [row] = EVERYTHING.also("id = ?", id).rows(tx)
        if embedded is not None and entry.type == fold.STORE:
            vectors.save(tx, model, [entry.n << NUMBER_BITS | i for i in range(len(embedded))], embedded)
        if embedded is not None:
            suspects.note_examined(tx, [row.n])  # as it is about to be, so that most stores need no second commit
        warnings += _about_what_was_kept(tx, context, draft, entry, row)
        lacks_a_project = not (
            row.project or visibility.project(tx, context) or draft.scope or row.kind == "preference"
        )
    similar = [] if embedded is None else examining.after_storing(context, model, id, embedded.mean(axis=0))
    notes = [_LACKS_A_PROJECT] if lacks_a_project else []
    if any(each.perhaps_replaced for each in similar):
        notes.append(_how_to_confirm(context, similar[0].id, row))
    return Stored(
        success=True,
        id=id,
        reinforced=entry.type == fold.REINFORCE,
        redacted=len(mask.rules),
        redacted_rules=mask.distinct_rules,
        similar=similar,
        warnings=warnings,
        scope="project" if row.project else "global",
        note=" ".join(notes) or None,
    )


def _how_to_confirm(context: Context, old_id: str, stored: Row) -> str:
    old, new = old_id[:8], stored.id[:8]
    with context.store.reading() as tx:
        is_global = EVERYTHING.also("id = ? AND +project = ''", old_id).total(tx)
    if is_global and stored.project:  # it may be one project's exception, and a link would take it from all the others
        return (
            f"In this project this seems to replace {old}, which is global and stays for the others. "
            f"Only if it holds everywhere, store it with scope global and supersedes {old}."
        )
    step = (
        f"run `memseal forget {old} --replaced-by {new}`"
        if context.caller.has_the_command
        else f'call forget_memory with id "{old}" and replaced_by "{new}"'
    )
    return f"This seems to replace {old}. If it does, {step}."


def _about_what_was_kept(tx: Transaction, context: Context, draft: Draft, entry: Entry, row: Row) -> Iterator[str]:
    level = entry.fields.get("sensitivity")
    if level and draft.sensitivity and level not in visibility.reach(tx, context).sensitivities:
        yield f"Stored. Under the owner's policy, agents cannot read back what is marked {level}."
    if not set(draft.tags) <= set(entry.fields["tags"]):
        yield f"A memory has at most {inputs.MAX_TAGS} tags, so some of these were not added."
    if entry.type == fold.REINFORCE and (draft.ttl_days or draft.kind not in (None, row.kind)):
        yield "A repeat changes no kind and shortens no lifetime. To do that, use `supersedes`."
    if entry.type != fold.STORE and draft.text.split() != tx.entry(row.n).fields["text"].split():
        yield (
            "This repeats a memory but for letter case or form, which is kept as it was. "
            "If the difference matters, reword it."
        )


def raise_quotations(tx: Transaction, context: Context, text: str, old: Row | None) -> list[str]:
    """Observations, candidates and turns that quote the text, or anything else that is about to be withheld with it."""
    along = [tx.entry(row.n).fields["text"] for row in raising.due(tx, context, text, "pii", old)]
    destroying.raise_quoting(tx, context, [text, *along], "pii")
    count = turn_quoting.withhold(tx, context, [text, *along])
    return [f"Turns of conversations that quote it, and are now pii too: {count:,}."] if count else []
