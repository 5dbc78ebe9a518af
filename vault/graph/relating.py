"""Adding entities and relations, each tied to the memories that show it."""

from collections.abc import Sequence
from typing import cast

from vault import policy
from vault.base import inputs
from vault.context import Context
from vault.graph.edges import ENTITY, RELATION
from vault.ledger.records import Fields
from vault.masking.masker import Masker
from vault.memories import catching_up, writing
from vault.store.transaction import Transaction
from vault.types import EntityAdded, RelationAdded

_MOST_SUPPORTS = 32


def add_entity(context: Context, name: str, type: str | None, *, memories: Sequence[str]) -> EntityAdded:
    return cast(EntityAdded, _add(context, ENTITY, {"name": name, "type": type}, memories))


def add_relation(
    context: Context, subject: str, relation: str, object: str, *, memories: Sequence[str]
) -> RelationAdded:
    triple = {"subject": subject, "relation": relation, "object": object}
    return cast(RelationAdded, _add(context, RELATION, triple, memories))


def _add(context: Context, type: str, given: Fields, memories: Sequence[str]) -> Fields:
    ids = inputs.texts("memory id", memories, _MOST_SUPPORTS, inputs.MAX_NAME)
    with context.store.reading() as tx:
        fields = checked(policy.masker(tx), given)
    with context.store.writing(create=not ids) as tx:
        supports = [writing.current_version(tx, context, id).id for id in ids]
        for id in supports or [writing.add(tx, context, writing.Draft(policy.masker(tx)(sentence(fields))))[0]]:
            tie(tx, context, type, fields, id)
            supports = supports or [id]
    return {**fields, "memories": supports, "warnings": [] if ids else catching_up.after_writing(context)}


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
        context.append(tx, type, fields, {"supports": [memory]})
