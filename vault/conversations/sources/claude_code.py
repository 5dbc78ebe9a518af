"""Claude Code's transcripts: a line for each message, or for each block of a reply."""

import re

from vault.conversations.sources import tool_calls
from vault.conversations.sources.gathering import CHANGE, COMMAND, derived_id, harmless, is_random
from vault.conversations.sources.growing_file import LineReader
from vault.conversations.sources.loose_json import Object, as_object, as_objects, as_text, as_texts, as_time

_LEFT_OUT = {
    *("summary", "progress", "queue-operation", "last-prompt", "tag", "mode", "permission-mode", "pr-link"),
    *("file-history-snapshot", "file-history-delta", "attribution-snapshot", "content-replacement"),
    *("agent-name", "agent-color", "agent-setting", "task-summary", "worktree-state", "speculation-accept"),
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch"),
    *("call-started", "tools-used", "cost-state", "bridge-session", "relocated"),
}
_REFUSED = ("The user doesn't want to", "Permission to use", "Permission for this", "<tool_use_error>")
_NOT_TYPED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly")
_INTERRUPTED = "[Request interrupted by user"
_COMPACTED = "This session is being continued from a previous conversation"
# A command that is put to the model opens so. One that the host answers itself opens with its name.
_SLASH_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>([^<]*)</command-name>"
    r"\s*(?:<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


class ClaudeCodeReader(LineReader):
    host = "claude-code"
    _is_named_by_user = False

    def take(self, record: Object) -> bool:
        kind, message = as_text(record.get("type")), as_object(record.get("message"))
        if record.get("isSidechain"):
            return True
        # Later lines follow the agent's shell, while hooks keep to the folder in which the host was started.
        self.turns.folder = self.turns.folder or as_text(record.get("cwd"))
        if kind in ("user", "assistant") and not message:
            return False
        if kind == "user":
            self._user(record, message.get("content"))
        elif kind == "assistant":
            self._assistant(record, message)
        elif kind == "attachment":
            attached = as_object(record.get("attachment"))
            if attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
                self._user(attached | record, attached.get("prompt"))  # typed while the assistant was at work
        elif kind == "system":
            if record.get("subtype") == "turn_duration":
                self.turns.at_work(False)
        elif kind == "custom-title":
            self.turns.title, self._is_named_by_user = as_text(record.get("customTitle")), True
        elif kind == "ai-title":
            if not self._is_named_by_user:
                self.turns.title = as_text(record.get("aiTitle"))
        else:
            return kind in _LEFT_OUT
        return True

    def _user(self, record: Object, content: object) -> None:
        results = [block for block in as_objects(content) if block.get("type") == "tool_result"]
        for failure in (result for result in results if result.get("is_error")):
            has_run = not "".join(as_texts(failure.get("content"))).startswith(_REFUSED)
            self.turns.take_back(as_text(failure.get("tool_use_id")), *([CHANGE] if has_run else [CHANGE, COMMAND]))
        is_persons = as_object(record.get("origin")).get("kind", "human") == "human"
        if results or not is_persons or any(map(record.get, _NOT_TYPED)):
            return
        prompt = "\n".join(filter(None, map(_after_reminders, as_texts(content))))
        if as_texts(content) and not prompt:
            return
        if prompt.startswith(_INTERRUPTED):
            self.turns.at_work(False)
        elif not prompt.startswith(_COMPACTED):
            if command := _SLASH_COMMAND.match(prompt):
                prompt = f"{command[1]} {command[2] or ''}"
            turns, path = self.turns, self.file.path
            turns.conversation = as_text(record.get("sessionId")) or turns.conversation or as_text(path.stem)
            turns.folder = turns.folder or as_text(path.parent.name) or self.host
            created = as_time(record.get("timestamp"))
            key = as_text(record.get("uuid"))
            if not is_random(key):
                key = derived_id(key or f"{turns.conversation} {self.file.line}", created, harmless(prompt))
            turns.user(key, prompt, created, self.bookmark())

    def _assistant(self, record: Object, message: Object) -> None:
        if record.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            self.turns.at_work(False)
            return
        content = message.get("content")
        for block in as_objects(content) or [{"text": content}]:
            if block.get("type") == "tool_use":
                self.turns.used_tool(tool_calls.deeds(block.get("name"), block.get("input"), block.get("id")))
            elif texts := as_texts(block):
                self.turns.reply(texts[0])
            else:
                self.turns.at_work()
        if message.get("stop_reason") in ("tool_use", "pause_turn"):
            self.turns.at_work()


def _after_reminders(text: str) -> str:
    """The host also puts them before the person's words. What they quote cannot forge the last end tag."""
    _, end, rest = text.rpartition("</system-reminder>")
    return rest.strip() if end and text.startswith("<system-reminder>") else text
