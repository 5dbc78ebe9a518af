"""Which part of a prompt a person wrote and lets memseal see. Hosts send text of their own down the same path."""

import re

# A host puts these beside the person's words: what a hook injected, and what is open in the editor.
_ATTACHMENTS = "hook_context|ide_opened_file|ide_selection"
# These open a message that no person typed. Some are families, such as local-command-stdout.
_NOTICES = (
    r"task[-_]notification|subagent[-_]notification|system[-_](?:reminder|notification)"
    r"|(?:teammate|agent|cross-session)-message|local-command[\w-]*+|command-(?:name|message|args)"
    r"|bash-(?:input|stdout|stderr)|hook_prompt|turn_aborted"
)
_OPENS_WITH_NOTICE = re.compile(rf"\s*+<(?:{_NOTICES})(?![\w-])")
_PRIVATE_TAG = re.compile(r"<\s*+(/?)\s*+private(?:\s[^<>]*+)?>", re.IGNORECASE)


def persons_words(prompt: str) -> str:
    """Empty for a host's notice, all of which is left out since what it quotes could forge its end."""
    text = _without_blocks(without_private(prompt), _ATTACHMENTS)
    if _OPENS_WITH_NOTICE.match(prompt) or _OPENS_WITH_NOTICE.match(text):
        return ""
    return _without_blocks(text, _NOTICES).strip()


def without_private(text: str) -> str:
    """A mistake hides more and never less: an unclosed tag hides all after it, and an unopened one all before it."""
    kept: list[str] = []
    depth = position = 0
    for tag in _PRIVATE_TAG.finditer(text):
        is_closing = bool(tag[1])
        if depth == 0 and is_closing:
            kept.clear()
        elif depth == 0:
            kept.append(text[position : tag.start()])
        depth = max(depth - 1, 0) if is_closing else depth + 1
        position = tag.end()
    return " ".join([*kept, "" if depth else text[position:]])


def _without_blocks(text: str, names: str) -> str:
    """A block reaches to the last end tag of its name. A tag that has none is a person's mention of it, and stays."""
    last_ends = {tag[1]: tag.end() for tag in re.finditer(rf"</({names})>", text)}
    kept, position = [], 0
    for tag in re.finditer(rf"<({names})(?![\w-])", text):
        if position <= tag.start() < last_ends.get(tag[1], 0):
            kept.append(text[position : tag.start()])
            position = last_ends[tag[1]]
    return " ".join([*kept, text[position:]])
