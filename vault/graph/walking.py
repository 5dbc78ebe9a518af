"""Reading the graph, as far as the memories that it rests on can be seen."""

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.graph.edges import ENTITY
from vault.ledger.records import Entry
from vault.memories import fold, visibility
from vault.types import Graph, GraphEntity, GraphRelation

_MOST_SHOWN = 200


def neighbourhood(context: Context, name: str | None, depth: int, *, all_projects: bool) -> Graph:
    inputs.number("depth", depth, 1, 5)
    with context.store.reading() as tx:
        seen = visibility.visible(tx, context, all_projects=all_projects).active(context.settings.now())
        supported = (
            "SELECT e.n, e.subject, e.object, shown.id FROM edges e JOIN memories own ON own.id = e.memory "
            f"JOIN (SELECT id FROM memories WHERE {seen.sql}) shown ON shown.id = coalesce(own.twin_of, own.id) WHERE "
        )
        found: dict[int, str] = {}
        if name is None:
            found = {
                row[0]: row[3] for row in tx.db.execute(f"{supported} 1 LIMIT {10 * _MOST_SHOWN}", seen.parameters)
            }
        frontier = (
            set() if name is None else {fold.fingerprint(tx, policy.masker(tx).text("name", name, inputs.MAX_NAME))}
        )
        visited: set[bytes] = set()
        for step in range(depth + 1):
            # The last step adds only what the outermost entities are, not their relations.
            touching = "(e.subject = ? OR e.object = ?)" + (" AND e.object IS NULL" if step == depth else "")
            query = f"{supported} {touching} LIMIT {10 * _MOST_SHOWN}"
            rows = [
                row
                for mark in sorted(frontier)[:_MOST_SHOWN]
                for row in tx.db.execute(query, (*seen.parameters, mark, mark))
            ]
            found |= {row[0]: row[3] for row in rows}
            visited |= frontier
            frontier = {mark for row in rows for mark in row[1:3] if mark} - visited
        return _merged(sorted(tx.entries(found), key=lambda entry: entry.stamp), found)


def _merged(entries: list[Entry], memory_of: dict[int, str]) -> Graph:
    """Records that differ only in spelling are shown as one, in the first one's."""
    entities: dict[str, GraphEntity] = {}
    relations: dict[str, GraphRelation] = {}

    def add_support(shown: GraphEntity | GraphRelation, entry: Entry) -> None:
        if memory_of[entry.n] not in shown["memories"]:
            shown["memories"].append(memory_of[entry.n])

    def entity_in(entry: Entry, field: str) -> GraphEntity:
        name = entry.fields[field]
        entity = entities.setdefault(inputs.folded(name), {"name": name, "type": None, "memories": []})
        add_support(entity, entry)
        return entity

    for entry in entries:
        if entry.type == ENTITY:
            entity = entity_in(entry, "name")
            entity["type"] = entry.fields.get("type") or entity["type"]
        else:
            subject, object = entity_in(entry, "subject")["name"], entity_in(entry, "object")["name"]
            relation = entry.fields["relation"]
            new: GraphRelation = {"subject": subject, "relation": relation, "object": object, "memories": []}
            add_support(relations.setdefault(inputs.folded(f"{subject}\0{relation}\0{object}"), new), entry)
    cut = max(len(entities), len(relations)) > _MOST_SHOWN
    return {
        "entities": list(entities.values())[:_MOST_SHOWN],
        "relations": list(relations.values())[:_MOST_SHOWN],
        "warnings": [f"Only the first {_MOST_SHOWN} are shown. Name an entity, or lower the depth."] if cut else [],
    }
