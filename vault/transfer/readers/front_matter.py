"""What a Markdown file's name and front matter make of it: one of Claude Code's memories, an editor's rules, a note."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml  # type: ignore[import-untyped, unused-ignore]

from vault.base import inputs
from vault.transfer.items import Found, Item, Position, Reading, Skip
from vault.transfer.readers import markdown
from vault.transfer.readers.decisions import NO_LONGER_HOLDS, NUMBERED
from vault.transfer.readers.fields import DATE, NO_TEXT, TAGS, TYPE, field_name, kind_called, named
from vault.transfer.readers.file_dates import Dates
from vault.transfer.readers.markdown_blocks import without_comments
from vault.transfer.readers.notes import (
    FRONT_MATTER,
    MAX_LEAD,
    RULE_FILES,
    About,
    is_a_statement,
    mentions,
    stated,
    under,
)

_SHORT_NOTE = 1000  # characters
_CLAUDE_TYPES = ("user", "feedback", "project", "reference")
_GLOBS = ("globs", "paths", "applyto")  # as Cursor, Claude Code and Copilot call them
_NOT_PROPERTIES = {
    *(*TAGS, *TYPE, *_GLOBS, "title", "name", "sensitivity", "alwaysapply", "trigger", "id", "uid"),
    *("permalink", "slug", "layout", "navorder", "sidebarposition", "cssclass", "cssclasses", "publish", "draft"),
}
_NO_SUBJECT = re.compile(r"(?i)(?:readme|index|notes?|memory|memories|claude|agents?|gemini|untitled)(?:\.local)?")
_SLUG = re.compile(r"(?!\d{4}-\d\d-\d\d)(?:[a-z\d_.-]+|[A-Z\d_.-]+)")
_TOP_HEADING = re.compile(r"(?m)^(?:# |===)")
_BLANK = re.compile(r"""null|~|\[\]|["']*+(?:\{\{[^{}]*+\}\}|<%[^%]*+%>)?["']*+""")  # the last two are a template's
_DECISION_OR_QUERY = re.compile(rf"(?im)^(?:#+ decision|```(?:{'|'.join(markdown.QUERIES)}))\b")
_INDEX_LINE = re.compile(r"(?m)^[-*+ \t]*+\[[^\]\n]*\]\((?!\.\.|/)([^):\n]{1,200}\.[mM][dD])\).*$")
_FIELD = re.compile(r"(?m)^ *+(\w[\w -]*+):[^\S\n]*+(.*(?:\n *+- .*)*+)")


def read(text: str, path: Path, format: str | None, dates: Dates) -> Reading:
    found: list[Found] = []
    header, given, body = _split(text)
    fields = {name: worded for name, value in named(given).items() if (worded := _worded(value))}
    if path.name.lower() == "memory.md":
        body = _without_index(body, path.parent, found)
    is_memory = bool(header) and (format == "claude-memory" or _is_claudes(fields))
    about = About() if is_memory else _about(path, given, fields, body, dates)
    whole = without_comments(body)
    if format != "markdown" and _stays_whole(whole, fields, about, is_memory):
        found += [*_as_one(whole, fields, about), *markdown.read("", dates, about)]
    else:
        found += markdown.read(body, dates, about)
    if header and not found:
        found.append(Skip(Position(1), NO_TEXT, on_purpose=True))
    _mark([each for each in found if isinstance(each, Item)], fields, dates.read(_date(path, fields), Position(1)))
    return Reading(format or ("claude-memory" if is_memory else "markdown"), found, len(found))


def _split(text: str) -> tuple[str, dict[str, Any], str]:
    """The front matter, its fields, and the text with blank lines in its place, so that lines keep their numbers."""
    header = FRONT_MATTER.match(text)
    if not header:
        return "", {}, text
    given = _parsed(header[1])
    if "alwaysApply" in given and (own := FRONT_MATTER.match(text, header.end())):
        header, given = own, given | _parsed(own[1])  # Cursor puts its own above one that it did not write
    if isinstance(given.get("metadata"), dict):
        given = given.pop("metadata") | given
    return header[1], given, "\n" * text.count("\n", 0, header.end()) + text[header.end() :]


def _is_claudes(fields: dict[str, str]) -> bool:
    """Obsidian's notes have a `type` or a `description` too, so it takes two signs, or a type that only Claude uses."""
    signs = ("name" in fields) + ("description" in fields) + (fields.get("type") in _CLAUDE_TYPES)
    return not fields.keys() & {"title", *_GLOBS} and (signs > 1 or fields.get("type") in ("user", "feedback"))


def _stays_whole(body: str, fields: dict[str, str], about: About, is_memory: bool) -> bool:
    if is_memory:
        return len(body) < inputs.MAX_CONTENT - len(fields.get("description", "")) - 2
    is_short = bool(fields.keys() & {"name", "type"}) and len(body) <= _SHORT_NOTE
    return is_short and about.kind is None and not _DECISION_OR_QUERY.search(body)


def _as_one(body: str, fields: dict[str, str], about: About) -> list[Item]:
    summary, title = fields.get("description", ""), about.title or about.name
    text = body if summary in body else f"{summary}\n\n{body}".strip()
    about.properties.pop("description", None)
    if not mentions(text, title) and (about.title or not body.startswith("# ")):
        text = text and under([title], text)
    return [Item(Position(1), text, summary=summary or None)] if text else []


def _about(path: Path, given: dict[str, Any], fields: dict[str, str], body: str, dates: Dates) -> About:
    if path.name.lower().endswith(RULE_FILES) or fields.keys() & {*_GLOBS, "alwaysapply"}:
        purpose = fields.get("description", "")
        apart = {"description": purpose} if is_a_statement(purpose) else {}  # where it leads no piece
        if fields.get("alwaysapply", "").lower() == "true":
            return About(kind="rule", properties=apart)
        globs = ", ".join(fields[name] for name in _GLOBS if fields.get(name, "*") not in ("*", "**", "**/*"))
        if globs:
            apart = apart if _TOP_HEADING.search(body) else {}
            return About(name=purpose, condition=f"In files {globs}", kind="rule", properties=apart)
        return About(condition=purpose, kind="rule")
    # Obsidian titles a note by its file's name. Elsewhere `tips.md` or `SETUP.md` is only a name for the file.
    is_note = bool(given) or _is_in_obsidian(path) or not (_SLUG.fullmatch(path.stem) or _TOP_HEADING.search(body))
    name = inputs.salvaged(path.stem) if is_note and path.is_file() and not _NO_SUBJECT.fullmatch(path.stem) else ""
    title = fields.get("title") or fields.get("name", "")
    unwanted = _NOT_PROPERTIES | {name for name in DATE if dates.read(fields.get(name), Position(1)) is not None}
    unwanted -= {"title", "name"} if len(title) > MAX_LEAD else set()
    properties = {key: fields.get(field_name(key)) for key in given if field_name(key) not in unwanted}
    return About(
        title=title if len(title) <= MAX_LEAD else "",
        name=name,
        is_note=bool(name or title),
        number=int(numbered[1]) if (numbered := NUMBERED.match(path.stem)) else None,
        status=fields.get("status", ""),
        date=_date(path, fields),
        properties={key: value for key, value in properties.items() if value},
    )


def _is_in_obsidian(path: Path) -> bool:
    return any((folder / ".obsidian").is_dir() for folder in path.resolve().parents)


def _date(path: Path, fields: dict[str, str]) -> str:
    in_name = re.findall(r"^\d{4}-\d\d-\d\d", path.name)
    return next(iter([fields[name] for name in DATE if name in fields] + in_name), "")


def _mark(items: list[Item], fields: dict[str, str], created: int | None) -> None:
    """Gives each piece what the front matter says of the whole. An odd tag or date does not cost the note."""
    labels = [label.strip("\"'[]# ") for name in (*TAGS, *TYPE) for label in re.split("[,;]", fields.get(name, ""))]
    type = next((fields[name] for name in TYPE if name in fields), "")
    kind = "rule" if type == "feedback" else kind_called(type)
    tags = [tag for tag in dict.fromkeys(labels) if 0 < len(tag) <= inputs.MAX_TAG]
    tags = [tag for tag in tags if tag != type or not kind_called(type)][: inputs.MAX_TAGS]
    outdated = "supersededby" in fields or bool(NO_LONGER_HOLDS.match(fields.get("status", "")))
    for item in items:
        item.kind, item.tags, item.outdated = item.kind or kind, tags, item.outdated or outdated
        item.created = created if item.created is None else item.created
        item.options = {"sensitivity": fields["sensitivity"]} if "sensitivity" in fields else {}


def _without_index(text: str, folder: Path, found: list[Found]) -> str:
    """MEMORY.md has a line for each file beside it. Those files say it all, and better."""
    listed = [line for line in _INDEX_LINE.finditer(text) if os.path.isfile(folder / unquote(line[1]))]  # noqa: PTH113
    if listed:
        reason = f"the index's links ({len(listed):,}) are left out, since their files come in with the folder"
        found.append(Skip(Position(text.count("\n", 0, listed[0].start()) + 1), reason, on_purpose=True))
    starts = {line.start() for line in listed}
    return _INDEX_LINE.sub(lambda line: "" if line.start() in starts else line[0], text)


def _parsed(header: str) -> dict[str, Any]:
    with suppress(yaml.YAMLError, RecursionError):
        # With aliases, a few lines could stand for gigabytes. This loader builds only strings, lists and dicts.
        has_alias = "&" in header and any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(header))
        if not has_alias and isinstance(fields := yaml.load(header, yaml.BaseLoader), dict):
            return fields
    # Much of it is not YAML: a colon in a description is enough, and so is Cursor's `globs: *.ts`.
    return {name: re.split(r"\n *- ", value) for name, value in _FIELD.findall(header)}


def _worded(value: object) -> str:
    if isinstance(value, dict):
        value = [stated(name, text) for name, each in value.items() if (text := _worded(each))]
    if isinstance(value, list):
        return ", ".join(filter(None, map(_worded, value)))
    return "" if _BLANK.fullmatch(text := str(value).strip()) else text
