"""Entities and relations. Each record rests on one memory, and is seen only while that memory is."""

from collections.abc import Sequence

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.ledger.records import Entry, Fields
from vault.masking.masker import Masker
from vault.memories import fold, visibility, writing
from vault.operations import reembed
from vault.store.transaction import Transaction, View
from vault.types import Report

ENTITY, RELATION = "entity", "relation"
_MOST_SUPPORTS, _MOST_SHOWN = 32, 200


def add_entity(context: Context, name: str, type: str | None = None, *, memories: Sequence[str] = ()) -> Report:
    """Name a thing that these memories are about. With none, a memory that says what it is is stored for it."""
    return _add(context, ENTITY, {"name": name, "type": type}, memories)


def add_relation(context: Context, subject: str, relation: str, object: str, *, memories: Sequence[str] = ()) -> Report:
    """Relate two things, as these memories show. With none, a memory that says so is stored for it."""
    return _add(context, RELATION, {"subject": subject, "relation": relation, "object": object}, memories)


def _add(context: Context, type: str, given: Fields, memories: Sequence[str]) -> Report:
    ids = inputs.texts("memory id", memories, _MOST_SUPPORTS, inputs.MAX_NAME)
    with context.store.reading() as tx:
        fields = checked(policy.masker(tx), given)
    with context.store.writing(create=not ids) as tx:
        supports = [writing.current_version(tx, context, id).id for id in ids]
        for id in supports or [writing.add(tx, context, writing.Draft(policy.masker(tx)(sentence(fields))))[0]]:
            tie(tx, context, type, fields, id)
            supports = supports or [id]
    return {**fields, "memories": supports, "warnings": [] if ids else reembed.catch_up(context)}


def checked(mask: Masker, given: Fields) -> Fields:
    present = {name: value for name, value in given.items() if value or name != "type"}
    fields = {name: mask.text(name, value, inputs.MAX_NAME).strip() for name, value in present.items()}
    # "wifi", "has password" and what follows are a secret only as a whole.
    if "object" in fields:
        last, lead = "object", f"{fields['subject']} {fields['relation'].replace('_', ' ').removesuffix(' is')} is "
    else:
        last, lead = "type", f"{fields['name']}: "
    if last in fields and (whole := mask(lead + fields[last])).startswith(lead):
        fields[last] = whole.removeprefix(lead)
    return fields


def sentence(fields: Fields) -> str:
    if "object" in fields:
        return f"{fields['subject']} {fields['relation'].replace('_', ' ')} {fields['object']}"
    return f"{fields['name']}: {fields['type']}" if "type" in fields else str(fields["name"])


def tie(tx: Transaction, context: Context, type: str, fields: Fields, memory: str) -> None:
    earlier = tx.entries(tx.column("SELECT n FROM edges WHERE memory = ?", memory))
    if not any(
        all(inputs.folded(each.fields.get(k, "")) == inputs.folded(v) for k, v in fields.items()) for each in earlier
    ):
        writing.append(tx, context, type, fields, {"supports": [memory]})


def neighbourhood(context: Context, name: str | None = None, depth: int = 1, *, all_projects: bool = False) -> Report:
    """What is within `depth` relations of `name` or, with no name, the whole graph."""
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


def _merged(entries: list[Entry], memory_of: dict[int, str]) -> Report:
    entities: dict[str, Report] = {}
    relations: dict[str, Report] = {}

    def note(known: dict[str, Report], key: str, fields: Fields, entry: Entry) -> Report:
        shown = known.setdefault(inputs.folded(key), {**fields, "memories": []})
        shown["memories"] = list(dict.fromkeys([*shown["memories"], memory_of[entry.n]]))
        return shown

    for entry in entries:
        fields = entry.fields
        if entry.type == ENTITY:
            entity = note(entities, fields["name"], {"name": fields["name"], "type": None}, entry)
            entity["type"] = fields.get("type") or entity["type"]
        else:
            ends = {
                end: note(entities, fields[end], {"name": fields[end], "type": None}, entry)["name"]
                for end in ("subject", "object")
            }
            triple = {"subject": ends["subject"], "relation": fields["relation"], "object": ends["object"]}
            note(relations, "\0".join(triple.values()), triple, entry)
    cut = max(len(entities), len(relations)) > _MOST_SHOWN
    return {
        "entities": list(entities.values())[:_MOST_SHOWN],
        "relations": list(relations.values())[:_MOST_SHOWN],
        "warnings": [f"Only the first {_MOST_SHOWN} are shown. Name an entity, or lower the depth."] if cut else [],
    }


def _apply(tx: Transaction, entry: Entry) -> None:
    names = entry.fields.get("subject") or entry.fields["name"], entry.fields.get("object")
    marks = [fold.fingerprint(tx, name) if name else None for name in names]
    memory = next(iter(entry.refs.get("supports", ())), "")
    tx.db.execute("INSERT OR REPLACE INTO edges VALUES (?, ?, ?, ?)", (entry.n, memory, *marks))


def _retract(tx: Transaction, erased: list[Entry]) -> None:
    tx.db.executemany("DELETE FROM edges WHERE n = ?", [(entry.n,) for entry in erased])


def _rekey(tx: Transaction) -> None:
    for n in tx.column("SELECT n FROM edges"):
        _apply(tx, tx.entry(n))


VIEW = View(
    name="graph",
    version=1,
    tables=("edges",),
    schema="""
        CREATE TABLE edges (n INTEGER PRIMARY KEY, memory TEXT NOT NULL, subject BLOB NOT NULL, object BLOB);
        CREATE INDEX edges_memory ON edges (memory);
        CREATE INDEX edges_subject ON edges (subject);
        CREATE INDEX edges_object ON edges (object);
        """,
    types=(ENTITY, RELATION),
    apply=_apply,
    retract=_retract,
    rekey=_rekey,
    snapshot=("SELECT memory, subject, object FROM edges",),
)
