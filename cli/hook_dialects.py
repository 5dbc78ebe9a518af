"""From what a host gives its hook to a `HookCall`, and from our answer to what that host takes."""

import os
import re
from pathlib import Path
from typing import Any

from vault.base.hook_call import HookAnswer, HookCall

from .hook_table import DEFAULT_HOST, HOOKS

Payload = dict[str, Any]


def real_host(named: str, payload: Payload) -> str:
    """Cursor, VS Code and Copilot CLI also run the hooks that were written for another host."""
    if named == DEFAULT_HOST and payload.keys() & {"cursor_version", "workspace_roots"}:
        return "cursor"
    if named in (DEFAULT_HOST, "vscode", "copilot"):
        if "hookEventName" in payload or "copilot-chat" in Path(str(payload.get("transcript_path"))).parent.parent.name:
            return "vscode"
        if "COPILOT_PROJECT_DIR" in os.environ:  # it sets this for its hooks, and not for its shell
            return "copilot"
    return named


def read(host: str, event: str, payload: Payload, *, is_borrowed: bool) -> HookCall:
    """A borrowed hook was written for another host. It leaves a resume to this host's own, which may run too."""
    conversation = str(_first(payload, "conversation_id", "session_id", "sessionId") or "")
    subagent = _first(payload, "agent_id", "agentId")
    if event == "subagent-start" or subagent:
        # It has a context of its own, and its prompt was written by a model.
        return HookCall(host, f"{conversation}/{subagent}" if subagent else "")
    hooks, source = HOOKS[host], payload.get("source")
    text = payload.get(hooks.reply_key if event == "stop" else "prompt")
    has_lost_briefing = source == "resume" and not hooks.keeps_briefing and not is_borrowed
    return HookCall(
        host,
        conversation,
        text if isinstance(text, str) else "",
        is_emptied=source in ("compact", "clear") or has_lost_briefing,
        takes_context=hooks.answers_prompts,
        briefs_after_compaction=not hooks.starts_after_compaction,
    )


def folder(host: str, payload: Payload) -> Path | None:
    """That of the project, unless the hook's environment has a better one."""
    if host == DEFAULT_HOST and os.environ.get("CLAUDE_PROJECT_DIR"):  # its `cwd` follows the agent's shell
        return None
    named = payload["workspace_roots"][0] if payload.get("workspace_roots") else payload.get("cwd")
    return Path(re.sub(r"^/(?=[A-Za-z]:/)", "", named)) if named else None  # Cursor writes /c:/ for a drive


def output(host: str, event: str, answer: HookAnswer) -> Payload | None:
    """Only the hosts that take Claude Code's shape show a message to the user."""
    if key := HOOKS[host].context_key:
        return None if answer.is_for_user else {key: answer.text}
    if answer.is_for_user:
        return {"systemMessage": answer.text}
    return {"hookSpecificOutput": {"hookEventName": HOOKS[host].events[event], "additionalContext": answer.text}}


def _first(payload: Payload, *keys: str) -> Any:
    return next((payload[key] for key in keys if payload.get(key)), None)
