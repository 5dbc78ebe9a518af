"""The write path: mask, embed, seal the record with its views in one transaction, and name the nearest memories."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vault import policy
from vault.context import Context
from vault.errors import ModelError, RemoteError
from vault.memories import fold, visibility, writing
from vault.memories.writing import Draft
from vault.search import passages
from vault.search.embedding import choice
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.types import Similar, Stored

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Vectors

_MOST_SIMILAR, _SIMILAR_CANDIDATES, _SIMILAR_COSINE = 3, 24, 0.45


def store(
    context: Context,
    content: str,
    *,
    kind: str | None = None,
    tags: Sequence[str] = (),
    scope: str | None = None,
    supersedes: str | None = None,
    evidence: str | None = None,
    sensitivity: str | None = None,
    ttl_days: int | None = None,
) -> Stored:
    """Keep a memory. An exact repeat reinforces the one that is there; nothing else is ever merged."""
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
    embedded, warnings = embed(context, model, passages.split(draft.text))
    with context.store.writing() as tx:
        id, entry = writing.add(tx, context, draft, supersedes)
        if embedded is not None and entry.type == fold.STORE:
            vectors.save(tx, model, [entry.n << NUMBER_BITS | i for i in range(len(embedded))], embedded)
        if (
            (level := entry.fields.get("sensitivity"))
            and draft.sensitivity
            and level not in visibility.readable(tx, context)
        ):
            warnings.append(f"Stored. Under the owner's policy, agents cannot read back what is marked {level}.")
        if entry.type == fold.REINFORCE:
            kept = visibility.find(tx, context, id)
            if draft.ttl_days or draft.kind not in (None, kept.kind):
                warnings.append("A repeat changes no kind and shortens no lifetime. To do that, use `supersedes`.")
            if draft.text.split() != tx.entry(kept.n).fields["text"].split():
                warnings.append(
                    "This repeats a memory but for letter case or form, which is kept as it was. "
                    "If the difference matters, reword it."
                )
    nearest = [] if embedded is None else similar(context, model, embedded.mean(axis=0), id)
    return Stored(True, id, entry.type == fold.REINFORCE, len(mask.rules), mask.distinct_rules, nearest, warnings)


def embed(context: Context, model: Model, texts: Sequence[str]) -> tuple["Vectors | None", list[str]]:
    """Vectors if the model is at hand. A write neither waits for one nor fails for the lack of one."""
    try:
        return context.models.embedder(model).passages(texts), []
    except (ModelError, RemoteError) as error:
        context.models.behind.set()
        return None, [f"Stored. It is found by keywords until its vector is filled in. {error.message}"]


def similar(
    context: Context, model: Model, vector: "Vectors", but: str = "", project: str | None = None
) -> list[Similar]:
    """The nearest active memories, among which the caller may see one that is now outdated."""
    from vault.search.index import Index

    found: dict[int, Similar] = {}
    with context.store.reading() as tx:
        index, seen = Index.of(tx), visibility.visible(tx, context, all_projects=project is not None).active()
        seen = seen if project is None else seen.also("+project IN (?, '')", fold.renamed(tx, project))
        if index.model != model:
            return []
        allowed = index.mask(seen) & (index["expires"] > context.settings.now())
        positions = index.nearest(vector, allowed, _SIMILAR_CANDIDATES)
        for cosine, position in sorted(zip(index.cosines(vector, positions), positions, strict=True), reverse=True):
            if cosine < _SIMILAR_COSINE or len(found) == _MOST_SIMILAR:
                break
            n, number = divmod(int(index["id"][position]), 1 << NUMBER_BITS)
            if n not in found and (entry := tx.entry(n)).id != but:
                found[n] = Similar(entry.id, passages.split(entry.fields["text"])[number], round(float(cosine), 4))
    return list(found.values())
