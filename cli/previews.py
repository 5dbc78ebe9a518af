"""What a change to many memories or turns would do, or has done. Without styles, since it may go with a question."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from vault.base.inputs import count, one_line, shortened
from vault.base.replies import Reply

Lines = Callable[[Reply], Iterable[str]]
_MOST_LISTED = 20
_MOST_SKIPS_SHOWN = 50
_LONGEST_QUOTE = 200


def forgotten(reply: Reply) -> Iterator[str]:
    yield from _some(map(_placed, reply["memories"]))
    yield f"{'Would forget' if reply['dry_run'] else 'Forgot'} {count(reply['forgotten'], 'memory', 'memories')}."


def moved(reply: Reply) -> Iterator[str]:
    if reply["dry_run"]:
        yield from _some(map(_placed, reply["memories"]))
    else:
        yield from _some(
            _quoted({**old, "id": new}) for old, new in zip(reply["memories"], reply["new_ids"], strict=False)
        )
    verb, where = "Would move" if reply["dry_run"] else "Moved", one_line(reply["to"] or "the global scope")
    yield f"{verb} {count(reply['moved'], 'memory', 'memories')} to {where}."


def erased(reply: Reply) -> Iterator[str]:
    if reply["dry_run"] and reply["erased"]:
        yield from all_that_is_erased({**reply, "warnings": []}, is_whole=False)
    yield f"{'Would erase' if reply['dry_run'] else 'Erased'} {count(reply['erased'], 'memory', 'memories')} for good."


def retired(imported: Reply) -> Iterator[str]:
    if imported["retired"]:
        yield "No longer in the file, and so to be retired:" if "dry_run" in imported else "Retired:"
        yield from _some(map(_quoted, imported["retired_memories"]))


def skips(imported: Reply) -> Iterator[str]:
    for skip in imported["skips"][:_MOST_SKIPS_SHOWN]:
        line = f" line {skip['line']}" if skip["line"] else ""
        yield one_line(f"Skipped {skip.get('file', '')}{line}: {skip['reason']}")
    if len(imported["skips"]) > _MOST_SKIPS_SHOWN:
        yield f"Skipped {imported['skipped'] - _MOST_SKIPS_SHOWN:,} more, which --json lists."


def conversations_imported(reply: Reply) -> Iterator[str]:
    yield from skips(reply)
    hosts = ", ".join(f"{host} {number:,}" for host, number in reply.get("hosts", {}).items())
    yield (
        f"{'Would import' if reply.get('dry_run') else 'Imported'} {count(reply['turns'], 'turn')} of "
        f"{count(reply['conversations'], 'conversation')}{f' ({hosts})' if hosts else ''}: {reply['masked']:,} masked, "
        f"{reply['duplicates']:,} already there or erased, {reply['skipped']:,} skipped."
    )
    if reply["turns"] and not reply.get("dry_run"):
        yield "Keywords find them now. A running server, or `memseal reembed`, adds the search by meaning."


def conversations_erased(reply: Reply) -> Iterator[str]:
    yield from _some(
        f"{_quoted({**each, 'text': each['title']})} ({count(each['turns'], 'turn')}, "
        f"{one_line(each.get('project') or 'global')})"
        for each in reply["conversations"]
    )
    yield f"{'Would erase' if reply['dry_run'] else 'Erased'} {count(reply['erased'], 'turn')} for good."


def import_undone(reply: Reply) -> Iterator[str]:
    forgot, brought = ("Would forget", "Would bring") if reply["dry_run"] else ("Forgot", "Brought")
    returning = ("forgotten", "superseded")  # each is listed in the state that it had before
    yield from _some(_placed(each) for each in reply["memories"] if each["state"] not in returning)
    yield f"{forgot} {count(reply['forgotten'], 'memory', 'memories')} of import {reply['batch'][:8]}."
    if reply["restored"]:
        yield from _some(_quoted(each) for each in reply["memories"] if each["state"] in returning)
        yield f"{brought} back {reply['restored']:,} that it had retired."
    if reply["kept"]:
        yield f"Staying, since also stored in another way: {reply['kept']:,}."


def once_seen(lines: Lines) -> Lines:
    """For the result of a change whose memories or conversations the owner has just been shown."""
    return lambda reply: lines({**reply, "memories": [], "conversations": []})


def all_that_is_erased(preview: Mapping[str, Any], *, is_whole: bool = True) -> Iterator[str]:
    sections = {
        "Memories, with their history:": list(map(_placed, preview["memories"])),
        "Evidence that quotes them, taken from memories that stay:": list(map(_quoted, preview["evidence"])),
        "Observations:": list(map(_quoted, preview["observations"])),
        "Candidates:": list(map(_quoted, preview["candidates"])),
        "Lines that quote them, taken from turns that stay:": list(map(_quoted, preview["turns"])),
        "Relations:": [f"  {one_line(relation)}" for relation in preview["relations"]],
        "These stay:": [f"  {warning}" for warning in preview["warnings"]],
    }
    for heading, lines in sections.items():
        yield from [heading, *(lines if is_whole else _some(lines))] if lines else []


def _some(lines: Iterable[str]) -> Iterator[str]:
    lines = list(lines)
    yield from lines[:_MOST_LISTED]
    if len(lines) > _MOST_LISTED:
        yield f"  ... and {len(lines) - _MOST_LISTED:,} more, which --json lists"


def _placed(memory: Mapping[str, Any]) -> str:
    state = "" if memory["state"] == "active" else f"{memory['state']}, "
    return f"{_quoted(memory)} ({state}{one_line(memory['project'] or 'global')})"


def _quoted(thing: Mapping[str, Any]) -> str:
    return f"  {thing['id'][:8]}  {shortened(one_line(thing['text']), _LONGEST_QUOTE)}"
