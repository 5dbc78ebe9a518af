"""What each of a host's hooks does, whether in the resident or in the hook's own process."""

import json
from collections.abc import Callable
from typing import Any

from vault.base.vocabulary import HOOK_EVENTS
from vault.internal import InternalVault

_MAX_CONTEXT = 10_000


def respond(
    owners: InternalVault, event: str, payload: dict[str, Any], say: Callable[[bytes], None], *, capture: bool = True
) -> bool:
    """`say` gets the hook's output before anything is captured. Returns whether it is time to distil."""
    vault = owners.as_agent("claude-code")
    conversation = str(payload.get("session_id") or "")

    def inject(text: str) -> None:
        if len(text) > _MAX_CONTEXT:
            text = text[:_MAX_CONTEXT].rpartition("\n")[0]
        if text:
            output = {"hookEventName": HOOK_EVENTS[event], "additionalContext": text}
            say(json.dumps({"hookSpecificOutput": output}).encode() + b"\n")

    if event == "session-start":
        inject(vault.text_for_session_start(conversation, is_emptied=payload.get("source") in ("compact", "clear")))
    elif event == "user-prompt":
        inject(vault.text_for_prompt(payload["prompt"], conversation))
        if capture:
            vault.capture(payload["prompt"], reply=False)
    elif event == "stop" and capture:
        vault.capture(payload["last_assistant_message"], reply=True)
    elif event == "pre-compact":
        vault.start_conversation_anew(conversation)
        return vault.is_capturing()
    return False
