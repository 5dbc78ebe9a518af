"""One record, be it a JSON object or a row, under the names that different tools give its fields."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from vault.base import times
from vault.base.vocabulary import KINDS
from vault.transfer.items import Entity, Found, Item, Position, Relation, Skip
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.textfile import MAX_LINE

# The earlier name wins when a record has several.
TEXT = ("text", "memory", "content", "memorytext", "note", "notes", "fact", "body", "observation", "description")
CREATED = ("created", "createdat", "createdatiso", "createdon", "datecreated", "createddate", "date", "timestamp")
DATE = (*CREATED, "createdtime", "creationdate", "datetime", "time", "when", "modified", "updated", "updatedat")
TAGS = ("tags", "tag", "labels", "categories", "category")
TYPE = ("kind", "memorytype", "type")
PERSON = "userid"
EXPIRY = ("expirationdate", "expiresat", "expires")
_STATE = ("state", "lifecyclestate", "status")
_RETIRED_STATES = ("deleted", "archived", "paused", "superseded", "replaced", "forgotten")
_RETIRED_MARKS = {
    **dict.fromkeys(("deleted", "isdeleted", "deletedat"), "deleted"),
    **dict.fromkeys(("archived", "isarchived", "archivedat"), "archived"),
    **dict.fromkeys(("replacedby", "supersededby"), "replaced"),
}
_UNSET = ("", "false", "no", "0", "null", "none", "never", "[]")
NO_TEXT = "the text is missing or empty"
_OPTIONS = {"scope": "scope", "evidence": "evidence", "sensitivity": "sensitivity", "ttldays": "ttl_days"}
_KINDS = {name: kind for kind in KINDS for name in (kind, f"{kind}s")} | {
    "semantic": "fact",
    "procedural": "procedure",
    "proceduralmemory": "procedure",
    "howto": "procedure",
    "todo": "task",
    "episodic": "event",
}


@lru_cache(maxsize=256)
def field_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def kind_called(label: str) -> str | None:
    return _KINDS.get(field_name(label))


def named(record: object) -> dict[str, Any]:
    """Its fields by plain name, without those that are null or empty."""
    if not isinstance(record, dict):
        return {}
    return {field_name(name): value for name, value in record.items() if value is not None and value != ""}


def from_json(record: object, place: Position, dates: Dates, *, ours: bool = False) -> Iterable[Found]:
    if not isinstance(record, dict):
        return [Skip(place, "not a JSON object")]
    fields = named(record)
    if "text" not in fields:
        if "relationtype" in fields or _is_a("relation", fields):
            return [_relation(fields, place)]
        if "observations" in fields or _is_a("entity", fields):
            return _entity(fields, place, dates)
    return [memory(named(fields.get("metadata")) | fields, place, dates, ours=ours)]


def memory(fields: dict[str, Any], place: Position, dates: Dates, *, ours: bool = False) -> Item | Skip:
    """In a record of `ours`, an unknown kind is a mistake to report. Elsewhere it is another tool's label."""
    text = _first(fields, TEXT)
    if not isinstance(text, str) or not text.strip():
        return Skip(place, NO_TEXT if isinstance(text, str | None) else "the text is no string")
    if state := _retired(fields):
        return Skip(place, f"it is marked as {state}", on_purpose=True)
    item = Item(place, text)
    if isinstance(person := fields.get(PERSON), str | int):
        item.person = str(person).strip() or None
    for name in TAGS:
        if name in fields:
            if isinstance(fields[name], str | list) and len(fields[name]) > MAX_LINE:
                return Skip(place, "there are too many tags")
            tags = re.split("[,;\n]", fields[name]) if isinstance(fields[name], str) else fields[name]
            if not isinstance(tags, list) or any(isinstance(tag, list | dict) for tag in tags):
                return Skip(place, "the tags are neither a list of strings nor a string")
            item.tags += [str(tag).strip() for tag in tags if tag is not None and str(tag).strip()]
    if (date := _first(fields, DATE)) is not None:
        item.created = dates.read(date, place)
        if item.created is None:
            return Skip(place, "the date cannot be read: write it as 2026-03-01 or 2026-03-01T09:00:00Z")
    if (label := _first(fields, TYPE)) is not None:
        if not isinstance(label, str):
            return Skip(place, "the kind is no string")
        item.kind = label if ours and "kind" in fields else kind_called(label)
        if item.kind is None and label.strip() not in ("", *item.tags):
            item.tags.append(label.strip())
    # Other tools may mean something else by the rest. To pass over a sensitivity would be to widen who reads it.
    taken = _OPTIONS.keys() if ours else ["sensitivity"]
    item.options = {_OPTIONS[name]: fields[name] for name in taken if name in fields}
    if days := re.fullmatch(r"\s*(\d{1,9})(\.0*)?\s*", str(item.options.get("ttl_days"))):  # "30" and 30.0
        item.options["ttl_days"] = int(days[1])
    return _expiring(item, _first(fields, EXPIRY), dates)


def _retired(fields: dict[str, Any]) -> str | None:
    state = str(_first(fields, _STATE)).strip().lower()
    if state in _RETIRED_STATES:
        return state
    # A memory that was restored is active again, and may still bear the date on which it was put away.
    marks = [name for name in _RETIRED_MARKS if name in fields and not (state == "active" and name.endswith("at"))]
    return next((_RETIRED_MARKS[name] for name in marks if _is_set(fields[name])), None)


def _expiring(item: Item, expiry: object, dates: Dates) -> Item | Skip:
    if not _is_set(expiry):
        return item
    # A bare day is the last on which it holds, in UTC, as mem0 has it.
    is_a_day = re.fullmatch(r"\d{4}-\d\d-\d\d", str(expiry))
    expires = dates.read(f"{expiry}T00:00:00Z" if is_a_day else expiry, item.place)
    if expires is None:
        return Skip(item.place, "the expiry cannot be read: write it as 2026-03-01 or 2026-03-01T09:00:00Z")
    item.expires = min(expires + times.DAY, times.NEVER) if is_a_day else expires
    return item


def _is_set(value: object) -> bool:
    return str(value).strip().lower() not in _UNSET


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> object:
    for name in names:
        if name in fields:
            return fields[name]
    return None


def _is_a(graph_part: str, fields: dict[str, Any]) -> bool:
    return isinstance(label := fields.get("type"), str) and label.lower() == graph_part


def _relation(fields: dict[str, Any], place: Position) -> Relation | Skip:
    parts = [fields.get(name, "") for name in ("from", "relationtype", "to")]
    if all(isinstance(part, str) and part.strip() for part in parts):
        return Relation(place, *parts)
    return Skip(place, "a relation needs `from`, `relationType` and `to`")


def _entity(fields: dict[str, Any], place: Position, dates: Dates) -> Iterator[Found]:
    name, entity_type, given = fields.get("name"), fields.get("entitytype"), fields.get("observations", [])
    if not isinstance(name, str) or not name.strip() or not isinstance(entity_type, str | None):
        yield Skip(place, "an entity's `name` and `entityType` must be text")
        return
    entity, skips = Entity(place, name.strip(), entity_type, []), []
    empty = Skip(place, "an observation is empty or no string")
    for observation in given if isinstance(given, list) else [given]:
        found: Item | Skip = empty
        if isinstance(observation, dict):
            found = memory(named(observation), place, dates)
        elif isinstance(observation, str) and observation.strip():
            found = Item(place, observation)
        if isinstance(found, Item):
            found.text = f"{entity.name}: {found.text.strip()}"
            entity.observations.append(found)
        else:
            skips.append(found)
    yield entity
    yield from skips
