"""Replies as short plain lines, for `serve --compact`.

A line is `FIELDS: TEXT`. Its first colon ends the fields, and no text holds a line break, so stored text can pose
neither as a field nor as another line.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from vault.base import inputs, times
from vault.base.replies import Reply

LEGEND = " Each line is `id date marks: text`, and ⏎ is a line break. explain_memory has the whole of an `excerpt`."
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_PLAIN_NAME = re.compile(r"[\w./@+~-]+")
_ID_LENGTH = 8
_EXCERPT_LENGTH = 200
_HANDOFF_IS_FRESH_FOR = 3 * times.DAY
# By how each begins. Any other warning is shown in full.
_SHORT_WARNINGS = {
    "These matches are weak": "weak matches",
    "Memories with `conflicts_with`": "conflicts: supersede or forget one",
}


def reply_text(tool: str, reply: Reply, now: int) -> str:
    if tool == "recall_memory":
        reply = _without_old_handoffs(reply, now)
    lines = [*_FORMS.get(tool, _any_reply)(reply)]
    if reply.get("omitted") and "text" not in reply:  # a briefing says so itself
        lines.append(f"omitted: {reply['omitted']}")
    lines += map(_warning, reply.get("warnings", ()))
    return "\n".join(lines) or "nothing"


def _stored(reply: Reply) -> Iterator[str]:
    yield _fields("reinforced" if reply["reinforced"] else "stored", _id(reply["id"]), reply.get("scope"))
    if reply["redacted"]:
        yield _line([f"masked {reply['redacted']}"], ", ".join(reply["redactedRules"]))
    for each in reply["similar"]:
        mark = "perhaps replaced" if each.get("perhaps_replaced") else None
        yield _brief_line(["similar", _id(each["id"]), _date(each.get("created")), mark], each["text"])
    if reply.get("note"):
        yield _line(["note"], reply["note"])


def _recalled(reply: Reply) -> Iterator[str]:
    yield from _handoffs(reply["handoffs"])
    for memory in reply["memories"]:
        fields = [*_memory_fields(memory), _named("project", memory.get("project"))]
        yield _line([*fields, "excerpt"], memory["passage"]) if memory.get("passage") else _line(fields, memory["text"])
    for each in reply.get("observations", ()):
        yield _line(["observation", _id(each["id"]), _date(each["created"]), _name(each["source"])], each["text"])
    if not (reply["memories"] or reply["omitted"]):
        yield "no memories found"


def _without_old_handoffs(reply: Reply, now: int) -> Reply:
    """The briefing still has them."""
    own = reply.get("handoff")
    handoffs = [own, *({**other, "is_other": True} for other in own.get("others", ()))] if own else []
    earliest = times.iso(now - _HANDOFF_IS_FRESH_FOR)
    return {**reply, "handoffs": [each for each in handoffs if each["created"] >= earliest]}


def _handoffs(handoffs: list[Reply]) -> Iterator[str]:
    for each in handoffs:
        label = "other handoff" if each.get("is_other") else "handoff"
        fields = [label, _id(each["id"]), _date(each["created"]), _named("tree", each.get("work_tree"))]
        has_more = bool(each.get("next_steps") or each.get("open_questions"))
        yield _brief_line(fields, each["summary"], has_more=has_more)


def _briefing(reply: Reply) -> Iterator[str]:
    """It is made of safe lines already."""
    if reply["text"]:
        yield reply["text"]


def _listing(reply: Reply) -> Iterator[str]:
    for memory in reply["memories"]:
        yield _line([*_memory_fields(memory), *_details(memory)], memory["text"])
    yield f"total: {reply['total']}"
    if reply["tags"]:
        yield "tags: " + ", ".join(f"{_name(tag)} {count}" for tag, count in reply["tags"].items())
    if reply["cursor"]:
        yield f"cursor: {reply['cursor']}"


def _explanation(reply: Reply) -> Iterator[str]:
    memory = reply["memory"]
    yield _line([*_memory_fields(memory), *_details(memory), _named("project", memory.get("project"))], memory["text"])
    for version in reply["chain"]:
        fields = ["version", _id(version["id"]), _date(version["created"]), version["state"]]
        if version["id"] != memory["id"]:
            yield _line(fields, version["text"])
        elif len(reply["chain"]) > 1:  # its text stands above
            yield _fields(*fields)
    for event in reply["events"]:
        fields = ["event", _id(event["id"]), _date(event["at"]), event["type"], _named("by", event["source"])]
        yield _fields(*fields, _id_after("supersedes", event.get("supersedes")))
        for name, value in event.items():
            if name not in ("id", "at", "type", "source", "supersedes"):
                yield from _values(f"  {name}", value)


def _forgotten(reply: Reply) -> Iterator[str]:
    fields = [reply["state"], _id(reply["id"])]
    yield _brief_line(fields, reply["text"]) if reply["text"] else _fields(*fields)
    if "erased" in reply:
        yield f"erased: {reply['erased']}"


def _rated(reply: Reply) -> Iterator[str]:
    yield f"rated {_id(reply['id'])} reinforcement {reply['reinforcement']:g}"


def _handed_off(reply: Reply) -> Iterator[str]:
    if reply["id"]:
        yield _fields("handoff", _id(reply["id"]), _id_after("supersedes", reply["superseded"]))
    else:
        yield _id_after("cleared handoff", reply["superseded"]) or "no handoff to clear"


def _turns(reply: Reply) -> Iterator[str]:
    conversation = None
    for turn in reply["turns"]:
        if conversation != (conversation := turn["conversation"]):
            place = [_name(turn["host"]), _named("project", turn.get("project"))]
            yield _line(["conversation", _id(conversation), *place], turn["title"])
        fields = [_id(turn["id"]), _date(turn["created"]), "part" if turn.get("is_partial") else None]
        yield _line([*fields, "user"], turn["user"])
        yield _line([_id(turn["id"]), "assistant"], turn["assistant"])
    if reply.get("cursor"):
        yield f"cursor: {reply['cursor']}"
    if not (reply["turns"] or reply.get("omitted")):
        yield "no turns found"


def _any_reply(reply: Reply) -> Iterator[str]:
    for name, value in reply.items():
        if value is not None and name not in ("omitted", "warnings"):
            yield from _values(name, value)


_FORMS: dict[str, Callable[[Reply], Iterator[str]]] = {
    "store_memory": _stored,
    "recall_memory": _recalled,
    "get_briefing": _briefing,
    "list_memories": _listing,
    "explain_memory": _explanation,
    "forget_memory": _forgotten,
    "rate_memory": _rated,
    "handoff": _handed_off,
    "search_conversations": _turns,
    "read_conversation": _turns,
}


def _memory_fields(memory: Reply) -> list[str | None]:
    successor, rivals = memory.get("perhaps_replaced_by"), memory.get("conflicts_with")
    return [
        _id(memory["id"]),
        _date(memory["created"]),
        memory["state"] if memory.get("state", "active") != "active" else None,
        "outdated" if memory.get("outdated") else "outdated?" if successor else None,
        _id_after("see", successor),
        f"conflicts {','.join(map(_id, rivals))}" if rivals else None,
        "pinned" if memory.get("pinned") else None,
        memory.get("sensitivity"),
        f"until {_date(memory['expires'])}" if memory.get("expires") else None,
    ]


def _details(memory: Reply) -> list[str | None]:
    """What a recall has no room for."""
    return [
        memory["kind"],
        "global" if memory["scope"] == "global" else None,
        f"x{memory['reinforce_count']}" if memory["reinforce_count"] > 1 else None,
        *(f"#{_name(tag)}" for tag in memory["tags"]),
    ]


def _warning(warning: str) -> str:
    shorter = (short for start, short in _SHORT_WARNINGS.items() if warning.startswith(start))
    return next(shorter, None) or _line(["warning"], warning)


def _values(name: str, value: Any) -> Iterator[str]:
    """A line for each item of a list. What is not text is shown as JSON."""
    for item in value if isinstance(value, list) and value else [value]:
        yield _line([name], item if isinstance(item, str) else inputs.json_text(item))


def _line(fields: list[str | None], text: str) -> str:
    return f"{_fields(*fields)}: {inputs.printable(_LINE_BREAK.sub('⏎', text))}"


def _brief_line(fields: list[str | None], text: str, *, has_more: bool = False) -> str:
    is_excerpt = has_more or len(text) > _EXCERPT_LENGTH
    return _line([*fields, "excerpt" if is_excerpt else None], text[:_EXCERPT_LENGTH])


def _fields(*fields: str | None) -> str:
    return " ".join(filter(None, fields))


def _id(id: str) -> str:
    return id[:_ID_LENGTH]


def _id_after(label: str, id: str | None) -> str | None:
    return f"{label} {_id(id)}" if id else None


def _named(label: str, name: str | None) -> str | None:
    return f"{label} {_name(name)}" if name else None


def _name(name: str) -> str:
    """A tag, project or client is named by others. An odd name is a JSON string, with no colon to end the fields."""
    return name if _PLAIN_NAME.fullmatch(name) else inputs.json_text(name).replace(":", r"\u003a")


def _date(time: str | None) -> str | None:
    return time and times.local_day(time)
