"""Codex's rollouts. What the model was sent and said is in `response_item` lines, which most events only repeat."""

import re

from vault.conversations.sources import tool_calls
from vault.conversations.sources.gathering import CHANGE, TEXT, Piece, derived_id, harmless, is_random
from vault.conversations.sources.growing_file import GrowingFile, LineReader
from vault.conversations.sources.loose_json import Object, as_object, as_objects, as_text, as_texts, as_time, parsed

_LEFT_OUT = {
    *("world_state", "token_usage_record", "security_risk_score", "dynamic_tools_updated"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item"),
}
_ITEMS_LEFT_OUT = {
    *("reasoning", "web_search_call", "tool_search_call", "tool_search_output", "image_generation_call"),
    *("compaction", "compaction_summary", "context_compaction", "ghost_snapshot", "configuration_update"),
    *("agent_message", "other"),
}
_TYPED = ("user.text", "user.image", "user.audio")
# Older releases do not say where each part of a user's message came from.
_INJECTED = re.compile(
    r"\s*(?:</?(?:environment_context|user_instructions|user_shell_command|user_action|skill|image|goal_context"
    r"|recommended_plugins|codex_internal_context|permissions)[\s>]|# AGENTS\.md instructions"
    r"|Another language model started to solve this problem|Warning: (?:apply_patch was|The maximum number of))"
)
_EDITORS_CONTEXT = re.compile(r"\A\s*# (?:Context from my IDE|Files mentioned by).*\n## My request[^\n]*:", re.DOTALL)
_PATCH_FAILED = ("apply_patch verification failed", "patch rejected")


class CodexReader(LineReader):
    host = "codex"

    def __init__(self, file: GrowingFile) -> None:
        super().__init__(file)
        self._before = as_text(file.noted.get("before"))  # the id of the task, or the key of the turn before
        self._is_in_task = bool(file.noted.get("is_in_task"))  # older releases mark neither a start nor an end
        self._calls: set[str] = set()
        self._last_reply = Piece(TEXT, "")

    def take(self, record: Object) -> bool:
        kind, payload = as_text(record.get("type")), as_object(record.get("payload"))
        if kind == "session_meta":
            self._begin(payload)
        elif kind == "turn_context":  # a conversation may be resumed in another folder
            self.turns.move_to(as_text(payload.get("cwd")))
        elif kind == "response_item":
            return self._item(payload, as_time(record.get("timestamp")))
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "compacted":  # the summary was first recorded as though it were a reply
            if as_text(payload.get("message")).rstrip().endswith(self._last_reply.text.strip()):
                self.turns.take_back(self._last_reply.id, TEXT)
        else:
            return kind in _LEFT_OUT
        return True

    def _begin(self, meta: Object) -> None:
        """In a fork, this line of the original follows the fork's own."""
        self._before = as_text(meta.get("id"))
        if not self.turns.conversation:
            self.turns.conversation, self.turns.folder = self._before, as_text(meta.get("cwd"))
            self.is_left_out = bool(as_object(meta.get("source")).keys() & {"subagent", "internal"})

    def _event(self, event: Object) -> None:
        kind, item = event.get("type"), as_object(event.get("item"))
        if kind in ("task_started", "turn_started"):
            task = as_text(event.get("turn_id"))
            self._before, self._is_in_task = task if is_random(task) else self._before, True
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            self._is_in_task = False
            self.turns.at_work(False)
        elif kind == "item_completed" and as_text(item.get("id")) not in self._calls:
            # Only here stands what a script of the model's did, when it calls its tools through one.
            if item.get("type") == "CommandExecution" and item.get("source") != "user_shell":
                self._used_tool(tool_calls.deeds("shell", item))
            elif item.get("type") == "FileChange" and item.get("status") == "completed":
                self._used_tool([Piece(CHANGE, as_text(path)) for path in as_object(item.get("changes"))])

    def _used_tool(self, deeds: list[Piece]) -> None:
        """A command in the background may end after its task has."""
        self.turns.used_tool(deeds)
        self.turns.at_work(self._is_in_task)

    def _item(self, item: Object, time: int | None) -> bool:
        kind, call = as_text(item.get("type")), as_text(item.get("call_id"))
        if kind == "message" and item.get("role") == "user":
            self._user(item, time)
        elif kind == "message" and item.get("role") == "assistant":
            self._last_reply = Piece(TEXT, "\n".join(as_texts(item.get("content"))), f"line {self.file.line}")
            self.turns.reply(self._last_reply.text, self._last_reply.id)
            self.turns.at_work(self._is_in_task or item.get("phase") == "commentary")
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            arguments = parsed(as_text(item.get("arguments"))) or item.get("input") or item.get("action")
            self.turns.used_tool(tool_calls.deeds(item.get("name", "shell"), arguments, call))
            self._calls.add(call)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            if isinstance(output := item.get("output"), str) and output.startswith(_PATCH_FAILED):
                self.turns.take_back(call, CHANGE)
        else:
            return kind == "message" or kind in _ITEMS_LEFT_OUT
        return True

    def _user(self, item: Object, time: int | None) -> None:
        content = item.get("content")
        parts = as_objects(content) or [{"text": content}]
        origins = as_object(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
        if isinstance(origins, list) and len(origins) == len(parts):
            parts = [part for part, origin in zip(parts, origins, strict=True) if origin in (*_TYPED, "unknown")]
        if not (parts := [part for part in parts if not _INJECTED.match(as_text(part.get("text")))]):
            return
        prompt, turns = _EDITORS_CONTEXT.sub("", "\n".join(as_texts(parts))), self.turns
        turns.conversation = turns.conversation or as_text(self.file.path.stem[-36:])
        turns.folder = turns.folder or self.host
        bookmark = self.bookmark(before=self._before, is_in_task=self._is_in_task)
        if not is_random(key := as_text(item.get("id"))):
            # A fork gives new times to the lines that it copies, and keeps the ids of their tasks.
            key = derived_id(self._before or turns.conversation, None if self._is_in_task else time, harmless(prompt))
        self._before = key
        turns.user(key, prompt, time, bookmark)
