"""Replies as a person reads them. Stored text is made harmless before it is styled."""

import shutil
from collections import Counter
from collections.abc import Iterator
from typing import Any

import typer

from vault.base.inputs import count, one_line, printable, shortened
from vault.base.replies import Reply
from vault.base.times import local_day

ELSEWHERE = " Those of other projects need --all-projects."
_LONGEST_SHOWN = 600
_MARGIN = 10  # an id, and the gap behind it
_NARROWEST = 12  # with less room than that, the terminal's own wrapping is no worse


def dim(text: str) -> str:
    return typer.style(one_line(text), dim=True)


def bold(text: str) -> str:
    return typer.style(one_line(text), bold=True)


def short(id: str) -> str:
    return typer.style(id[:8], fg="cyan")


def indented(text: str, by: int = _MARGIN) -> str:
    """Later lines start under the first, so that they cannot pass for another memory."""
    return "\n".join(printable(text).splitlines()).replace("\n", "\n" + " " * by)


def beside_an_id(text: str) -> str:
    """Indented and, on a terminal, broken between words to fit it."""
    room = shutil.get_terminal_size((0, 0)).columns - _MARGIN
    if room < _NARROWEST:
        return indented(text)
    from rich.console import Console  # it knows how wide each character is
    from rich.text import Text

    lines = Text(indented(text, by=0)).wrap(Console(), room, overflow="fold")
    return indented("\n".join(line.plain.rstrip() for line in lines))


def under_an_id(text: str, colour: str | None = None) -> str:
    return " " * _MARGIN + typer.style(beside_an_id(one_line(text)), fg=colour, dim=None if colour else True)


def fields(report: Reply) -> Iterator[str]:
    shown = {name.replace("_", " "): value for name, value in report.items() if name != "warnings"}
    width = max(map(len, shown), default=0)
    for name, value in shown.items():
        yield f"{typer.style(one_line(name).ljust(width), dim=True)}  {one_line(_words(value))}"


def _words(value: Any) -> str:
    if isinstance(value, dict):
        shown = {name: item if name == "pid" else _words(item) for name, item in value.items()}  # it is no count
        return ", ".join(f"{name.replace('_', ' ')}: {item}" for name, item in shown.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_words, value)) or "none"
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    return f"{value:,}" if isinstance(value, int) else str(value)


def memories(listed: list[Reply]) -> Iterator[str]:
    """A project goes by the last part of its name, unless another one here ends in the same."""
    last_parts = {name: name.rstrip("/").rpartition("/")[2] for each in listed if (name := each.get("project"))}
    uses = Counter([*last_parts.values(), "global"])
    for shown in listed:
        part = last_parts.get(shown.get("project", ""), "")
        yield from memory({**shown, "project": part} if part and uses[part] == 1 else shown)


def memory(shown: Reply) -> Iterator[str]:
    text = f"... {shown['passage']} ..." if "passage" in shown else shown["text"]
    yield f"{short(shown['id'])}  {beside_an_id(text if 'score' in shown else shortened(text, _LONGEST_SHOWN))}"
    facts = [
        f"score {shown['score']:.2f}" if "score" in shown else None,
        shown.get("state") if shown.get("state") != "active" else None,
        shown["kind"],
        shown.get("project", shown["scope"]),
        local_day(shown["created"]),
        "pinned" if "pinned" in shown else None,
        shown.get("sensitivity"),
        f"stored {shown['reinforce_count']} times" if shown["reinforce_count"] > 1 else None,
        f"until {shown['expires'][:10]}" if "expires" in shown else None,
        " ".join(f"#{tag}" for tag in shown["tags"]),
        "".join(f"conflicts with {id[:8]} " for id in shown.get("conflicts_with", [])),
    ]
    yield under_an_id(" · ".join(filter(None, facts)))
    doubts = ["rated outdated"] if "outdated" in shown else []
    doubts += [f"perhaps replaced by {shown['perhaps_replaced_by'][:8]}"] if "perhaps_replaced_by" in shown else []
    if doubts:
        yield under_an_id(" · ".join(doubts), "yellow")
    if "parts" in shown:
        yield under_an_id(", ".join(f"{name} {value:.3f}" for name, value in shown["parts"].items() if value))


def handoff(shown: Reply) -> Iterator[str]:
    yield bold("Handoff") + " " + dim(f"from {shown['source']}, {local_day(shown['created'])}. {shown['note']}")
    if "work_tree" in shown:
        yield dim(f"It is that of another work tree, {shown['work_tree']}. Its id is {shown['id'][:8]}.")
    yield f"  {indented(shown['summary'], 2)}"
    yield from (f"  next: {one_line(step)}" for step in shown["next_steps"])
    yield from (f"  open: {one_line(question)}" for question in shown["open_questions"])
    for other in shown.get("others", []):
        where = dim(f"work tree {other['work_tree']}, {local_day(other['created'])}:")
        yield f"{short(other['id'])}  {where} {one_line(other['summary'])}"


def stored(reply: Reply, verb: str = "Stored") -> Iterator[str]:
    masked = f", with {count(reply['redacted'], 'secret')} masked ({', '.join(reply['redactedRules'])})"
    yield f"{'Reinforced' if reply['reinforced'] else verb} {short(reply['id'])}{masked if reply['redacted'] else ''}"
    yield from similar(reply)
    if "note" in reply:
        yield dim(reply["note"])


def similar(reply: Reply) -> Iterator[str]:
    for each in reply["similar"]:
        relation = "perhaps replaces" if each.get("perhaps_replaced") else "similar to"
        yield f"  {dim(relation)} {short(each['id'])}  {one_line(each['text'])}"


def pair(reply: Reply) -> Iterator[str]:
    yield from ("", *memories([reply["older"], reply["newer"]]))


def conflicts(reply: Reply) -> Iterator[str]:
    if not reply["pairs"]:
        yield "No memory seems replaced by another."
        return
    yield "Settle each with `memseal forget OLDER --replaced-by NEWER` or `memseal conflicts --both-hold OLDER NEWER`."
    for each in reply["pairs"]:
        yield from pair(each)
    if reply["omitted"]:
        yield dim(f"{reply['omitted']:,} more are beyond --limit.")


def pinned(reply: Reply) -> str:
    return outcome({**reply, "state": "pinned" if reply["pinned"] else "not pinned"})


def recalled(reply: Reply, *, all_projects: bool) -> Iterator[str]:
    if "handoff" in reply:
        yield from (*handoff(reply["handoff"]), "")
    yield from memories(reply["memories"])
    for seen in reply.get("observations", []):
        yield f"{short(seen['id'])}  {beside_an_id(seen['text'])}"
        yield under_an_id(f"observation · {seen['source']} · {local_day(seen['created'])}")
    if reply["omitted"]:
        yield dim(f"{reply['omitted']} more did not fit in --max-tokens.")
    elif not reply["memories"]:
        yield "No memories found." + ("" if all_projects else ELSEWHERE)


def listing(reply: Reply, *, all_projects: bool) -> Iterator[str]:
    yield from memories(reply["memories"])
    more = "; for more, add" if reply["cursor"] else ""
    yield dim(f"{len(reply['memories']):,} of {count(reply['total'], 'memory', 'memories')}{more}")
    if reply["cursor"]:
        yield dim(f"--cursor {reply['cursor']}")
    if not (reply["total"] or all_projects):
        yield dim(ELSEWHERE)


def explanation(reply: Reply) -> Iterator[str]:
    yield from memory({**reply["memory"], "text": one_line(reply["memory"]["text"])})
    yield f"\n{bold('Versions')}"
    for version in reply["chain"]:
        yield f"{short(version['id'])}  {beside_an_id(version['text'])}"
        yield under_an_id(f"{version['state']} · {version['created']} · by {version['source']}")
        if version["evidence"]:
            yield under_an_id(f"evidence: {version['evidence']}")
    yield f"\n{bold('Events')}"
    for event in reply["events"]:
        details = {name: value for name, value in event.items() if name not in ("at", "type", "id", "evidence")}
        yield f"{dim(event['at'])}  {event['type']:<9}  {short(event['id'])}  {dim(_words(details))}"


def outcome(reply: Reply) -> str:
    return f"{short(reply['id'])} is {reply['state']}{': ' if reply['text'] else '.'}{indented(reply['text'], 2)}"
