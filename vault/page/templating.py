"""Filling in templates. Every value is escaped, and only `markup` and `rich_text` make markup of text."""

from datetime import date, datetime
from functools import cache

import jinja2

from vault.base import inputs, times
from vault.internal import without_turn_ids
from vault.page import markup, rich_text
from vault.page.visit import as_choice

_WRITERS = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "opencode": "opencode",
    "cursor": "Cursor",
    "chatgpt": "ChatGPT",
    "claude.ai": "Claude.ai",
}
_THE_OWNERS_WAYS = {"page": "This page", "cli": "Command line", "python": "Python", "jsonl": "JSON Lines"}


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)


def day(time: str) -> str:
    """In the owner's zone."""
    local = date.fromisoformat(times.local_day(time))
    return f"{local.day} {local:%b} {local.year}"


def hour(time: str) -> str:
    try:
        return f"{datetime.fromisoformat(time).astimezone():%H:%M}"
    except (ValueError, OverflowError, OSError):  # as in `local_day`
        return time[11:16]


def moment(time: str) -> str:
    return f"{day(time)}, {hour(time)}"


def writer(client: str) -> str:
    """A host's MCP client begins its name with the host's, as codex-mcp-client does."""
    known = next((label for name, label in _WRITERS.items() if client.startswith(name)), None)
    return known or _THE_OWNERS_WAYS.get(client, client)


def short_name(project: str | None) -> str:
    """Without the site or the folders that lead to it."""
    return "/".join(project.replace("\\", "/").rstrip("/").split("/")[-2:]) if project else "Global"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("vault.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for each in (day, hour, moment, writer, short_name, as_choice, without_turn_ids):
        environment.filters[each.__name__] = each
    environment.filters |= {
        "counted": inputs.count,
        "grouped": "{:,}".format,
        "marked": markup.marked,
        "excerpt": markup.excerpt,
        "compared_with": markup.compared_with,
        "advice": markup.advice,
        "markdown": rich_text.from_markdown,
    }
    return environment
