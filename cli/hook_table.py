"""Each host's hooks, as data: where `install` writes them, and how `memseal hook` is called and answers."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple


class Hooks(NamedTuple):
    root: str  # a key of `hosts.table.roots`
    file: str  # JSON, or the script of a plugin
    events: Mapping[str, str]  # ours, and what the host calls each
    has_groups: bool = True  # an event lists groups of hooks, and not the hooks themselves
    version: int | None = None  # of the file, where the host wants one
    settings: Mapping[str, Any] = MappingProxyType({"type": "command"})  # beside a hook's command line
    line_keys: tuple[str, str] = ("command", "command")  # where that line goes: for a POSIX shell, for PowerShell
    takes_arguments: bool = False  # as a list, which needs no shell
    context_key: str | None = None  # of our text in the output. None for Claude Code's shape
    answers_prompts: bool = True  # what a prompt's hook says reaches the model
    keeps_briefing: bool = True  # in a conversation that is resumed
    starts_after_compaction: bool = True  # it calls the start's hook again then
    reply_key: str = "last_assistant_message"
    is_proven: bool = True  # a test has seen the briefing reach this host's model


_CLAUDES_EVENTS = {
    "session-start": "SessionStart",
    "user-prompt": "UserPromptSubmit",
    "stop": "Stop",
    "pre-compact": "PreCompact",
    "subagent-start": "SubagentStart",
}
DEFAULT_HOST = "claude-code"
HOOKS = {
    "claude-code": Hooks("claude", "settings.json", _CLAUDES_EVENTS, takes_arguments=True),
    "codex": Hooks("codex", "hooks.json", _CLAUDES_EVENTS),
    # Its PreCompress fires before every request, whether or not anything is compressed.
    "gemini": Hooks(
        "gemini",
        ".gemini/settings.json",
        {"session-start": "SessionStart", "user-prompt": "BeforeAgent", "stop": "AfterAgent"},
        keeps_briefing=False,
        reply_key="prompt_response",
    ),
    "cursor": Hooks(
        "home",
        ".cursor/hooks.json",
        {
            "session-start": "sessionStart",
            "user-prompt": "beforeSubmitPrompt",
            "stop": "afterAgentResponse",
            "pre-compact": "preCompact",
        },
        has_groups=False,
        version=1,
        settings={},
        context_key="additional_context",
        starts_after_compaction=False,
        reply_key="text",
        is_proven=False,
    ),
    # Neither this nor Copilot CLI tells a hook the reply. Each of the two also runs the other's file.
    "vscode": Hooks(
        "home",
        ".copilot/hooks/memseal-vscode.json",
        {ours: theirs for ours, theirs in _CLAUDES_EVENTS.items() if ours != "stop"},
        has_groups=False,
        version=1,
        answers_prompts=False,
        is_proven=False,
    ),
    "copilot": Hooks(
        "copilot",
        "hooks/memseal.json",
        {
            "session-start": "sessionStart",
            "user-prompt": "userPromptSubmitted",
            "pre-compact": "preCompact",
            "subagent-start": "subagentStart",
        },
        has_groups=False,
        version=1,
        settings={"type": "command", "timeoutSec": 10},
        line_keys=("bash", "powershell"),
        context_key="additionalContext",
        keeps_briefing=False,
        starts_after_compaction=False,
    ),
    "opencode": Hooks("opencode", "plugins/memseal.js", _CLAUDES_EVENTS, context_key="context"),
}
