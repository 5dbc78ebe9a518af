"""What each of a host's hooks does, whether in the resident or in the hook's own process."""

from collections.abc import Callable

from vault.base.hook_call import HookAnswer, HookCall
from vault.internal import InternalVault, KeychainError


def respond(
    owners: InternalVault, event: str, call: HookCall, say: Callable[[HookAnswer], None], *, capture: bool = True
) -> bool:
    """`say` gets the answer before anything is captured. Returns whether it is time to distil."""
    vault = owners.as_agent(call.host)
    if event in ("session-start", "subagent-start"):
        try:
            if text := vault.text_for_session_start(call.conversation, is_emptied=call.is_emptied):
                say(HookAnswer(text))
        except KeychainError as error:
            if event == "session-start":  # the user is told once, and not at every prompt
                say(HookAnswer(f"memseal has no briefing for this conversation. {error}", is_for_user=True))
    elif event == "user-prompt":
        may_brief = call.briefs_after_compaction
        if call.takes_context and (text := vault.text_for_prompt(call.text, call.conversation, may_brief=may_brief)):
            say(HookAnswer(text))
        if capture:
            vault.capture(call.text, reply=False)
    elif event == "stop" and capture:
        vault.capture(call.text, reply=True)
    elif event == "pre-compact":
        vault.start_conversation_anew(call.conversation)
        return vault.is_capturing()
    return False
