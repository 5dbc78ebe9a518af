"""One call of a hook, in our own terms, whichever host made it, and its answer."""

from typing import NamedTuple


class HookCall(NamedTuple):
    host: str
    conversation: str = ""  # the host's name for it, if it has one
    text: str = ""  # the prompt or the reply
    is_emptied: bool = False  # the model has lost what it was given, as it does in a compaction
    takes_context: bool = True  # what the hook says reaches the model
    briefs_after_compaction: bool = False  # with a prompt, since the host calls no other hook then


class HookAnswer(NamedTuple):
    text: str
    is_for_user: bool = False  # and not for the model
