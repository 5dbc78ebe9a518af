"""The memories that are nearest in meaning to a new text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from vault.context import Context
from vault.errors import ModelError, RemoteError
from vault.memories import fold, indexing, visibility
from vault.search import passages
from vault.search.embedding.choice import Model
from vault.search.passages import NUMBER_BITS
from vault.types import Similar

if TYPE_CHECKING:
    from vault.search.embedding.embedder import Vectors

_MOST_SIMILAR, _SIMILAR_CANDIDATES, _SIMILAR_COSINE = 3, 24, 0.45


def embed(context: Context, model: Model, texts: Sequence[str]) -> tuple["Vectors | None", list[str]]:
    """Vectors if the model is at hand. A write neither waits for one nor fails for the lack of one."""
    try:
        return context.models.embedder(model).passages(texts), []
    except (ModelError, RemoteError) as error:
        context.models.behind.set()
        return None, [f"Stored. It is found by keywords until its vector is filled in. {error.message}"]


def nearest(
    context: Context, model: Model, vector: "Vectors", but: str = "", project: str | None = None
) -> list[Similar]:
    """The nearest active memories, among which the caller may see one that is now outdated."""
    found: dict[int, Similar] = {}
    with context.store.reading() as tx:
        index = indexing.index(tx)
        seen = visibility.visible(tx, context, all_projects=project is not None, parents=False).active()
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
