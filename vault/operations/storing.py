"""The write path: mask, embed, seal the record with its views in one transaction, and name the nearest memories."""

from collections.abc import Sequence

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.curation import destroying
from vault.memories import fold, projects, raising, similarity, visibility, writing
from vault.memories.writing import Draft
from vault.search import passages
from vault.search.embedding import choice
from vault.search.passages import NUMBER_BITS
from vault.store.transaction import Transaction
from vault.types import Stored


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
    from vault.search import vectors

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
    embedded, warnings = similarity.embed(context, model, passages.split(draft.text))
    with context.store.writing() as tx:
        warnings += projects.near_names(tx, context)
        if draft.sensitivity == "pii":
            _raise_quotations(tx, context, draft, supersedes)
        id, entry = writing.add(tx, context, draft, supersedes)
        if embedded is not None and entry.type == fold.STORE:
            vectors.save(tx, model, [entry.n << NUMBER_BITS | i for i in range(len(embedded))], embedded)
        level = entry.fields.get("sensitivity")
        if level and draft.sensitivity and level not in visibility.reach(tx, context).sensitivities:
            warnings.append(f"Stored. Under the owner's policy, agents cannot read back what is marked {level}.")
        if not set(draft.tags) <= set(entry.fields["tags"]):
            warnings.append(f"A memory has at most {inputs.MAX_TAGS} tags, so some of these were not added.")
        if entry.type == fold.REINFORCE:
            kept = visibility.find(tx, context, id)
            if draft.ttl_days or draft.kind not in (None, kept.kind):
                warnings.append("A repeat changes no kind and shortens no lifetime. To do that, use `supersedes`.")
            if draft.text.split() != tx.entry(kept.n).fields["text"].split():
                warnings.append(
                    "This repeats a memory but for letter case or form, which is kept as it was. "
                    "If the difference matters, reword it."
                )
    nearest = [] if embedded is None else similarity.nearest(context, model, embedded.mean(axis=0), id)
    return Stored(True, id, entry.type == fold.REINFORCE, len(mask.rules), mask.distinct_rules, nearest, warnings)


def _raise_quotations(tx: Transaction, context: Context, draft: Draft, supersedes: str | None) -> None:
    """Observations and candidates that quote the text, or anything else that this store is about to withhold."""
    old = writing.current_version(tx, context, supersedes) if supersedes else None
    along = [tx.entry(row.n).fields["text"] for row in raising.due(tx, context, draft.text, "pii", old)]
    destroying.raise_quoting(tx, context, [draft.text, *along], "pii")
