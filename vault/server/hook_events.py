"""What each of a host's hooks does, whether in the resident or in the hook's own process."""

from collections.abc import Callable

from vault.base.hook_call import HookCall
from vault.internal import InternalVault


def respond(
    owners: InternalVault, event: str, call: HookCall, inject: Callable[[str], None], *, capture: bool = True
) -> bool:
    """`inject` gets the text for the model before anything is captured. Returns whether it is time to distil."""
    vault = owners.as_agent(call.host)
    if event in ("session-start", "subagent-start"):
        if text := vault.text_for_session_start(call.conversation, is_emptied=call.is_emptied):
            inject(text)
    elif event == "user-prompt":
        if call.takes_context and (text := vault.text_for_prompt(call.text, call.conversation)):
            inject(text)
        if capture:
            vault.capture(call.text, reply=False)
    elif event == "stop" and capture:
        vault.capture(call.text, reply=True)
    elif event == "pre-compact":
        vault.start_conversation_anew(call.conversation)
        return vault.is_capturing()
    return False
