"""Which part of a prompt a person wrote and lets memseal see. Hosts send text of their own down the same path."""

import re
from collections.abc import Iterable, Iterator

Span = tuple[int, int]

# A host puts these beside the person's words: what a hook injected, and what is open in the editor.
_ATTACHMENTS = "hook_context|ide_opened_file|ide_selection"
# These open a message that no person typed. Some are families, such as local-command-stdout.
_NOTICES = (
    r"task[-_]notification|subagent[-_]notification|system[-_](?:reminder|notification)"
    r"|(?:teammate|agent|cross-session)-message|local-command[\w-]*+|command-(?:name|message|args)"
    r"|bash-(?:input|stdout|stderr)|hook_prompt|turn_aborted"
)
_MENTIONED_FILES = "--- Content from referenced files ---"  # Gemini CLI ends a prompt with those that it names by @
_OPENS_WITH_NOTICE = re.compile(rf"\s*+<(?:{_NOTICES})(?![\w-])")
_PRIVATE_TAG = re.compile(r"<\s*+(/?)\s*+private(?:\s[^<>]*+)?>", re.IGNORECASE)


def persons_words(prompt: str) -> str:
    """Empty for a host's notice, all of which is left out since what it quotes could forge its end.

    Each kind of span is found in the whole prompt, so that cutting one never cuts away the start of another.
    """
    attached = list(_blocks(prompt, _ATTACHMENTS))
    if _opens_with_notice(prompt, attached):
        return ""
    if (start := prompt.find(_MENTIONED_FILES)) >= 0:
        attached.append((start, len(prompt)))
    return _without(prompt, [*attached, *_blocks(prompt, _NOTICES), *_private(prompt)]).strip()


def without_private(text: str) -> str:
    return _without(text, _private(text))


def pieces_without_private(pieces: list[str]) -> list[str]:
    """What is left of each piece of one text, in which a tag may be opened in one piece and closed in another."""
    spans = sorted(_private("".join(pieces)), reverse=True)
    if not spans:
        return pieces
    kept, start = [], 0
    for piece in pieces:
        end, within = start + len(piece), []
        while spans and spans[-1][0] < end:
            first, last = spans.pop()
            within.append((first - start, last - start))
        if (reach := max((last for _, last in within), default=0)) > len(piece):
            spans.append((end, start + reach))
        kept.append(_without(piece, within))
        start = end
    return kept


def has_private(text: str) -> bool:
    return bool(_PRIVATE_TAG.search(text))


def is_notice(prompt: str) -> bool:
    return _opens_with_notice(prompt, _blocks(prompt, _ATTACHMENTS))


def _opens_with_notice(prompt: str, attached: Iterable[Span]) -> bool:
    return bool(_OPENS_WITH_NOTICE.match(_without(prompt, attached)))


def _private(text: str) -> Iterator[Span]:
    """A mistake hides more and never less: an unclosed tag hides all after it, and an unopened one all before it."""
    depth = start = 0
    for tag in _PRIVATE_TAG.finditer(text):
        is_closing = bool(tag[1])
        if depth == 0:
            start = 0 if is_closing else tag.start()
        depth = max(depth - 1, 0) if is_closing else depth + 1
        if depth == 0:
            yield start, tag.end()
    if depth:
        yield start, len(text)


def _blocks(text: str, names: str) -> Iterator[Span]:
    """A block reaches to the last end tag of its name. A tag that has none is a person's mention of it."""
    last_ends = {tag[1]: tag.end() for tag in re.finditer(rf"</({names})>", text)}
    for tag in re.finditer(rf"<({names})(?![\w-])", text):
        if tag.start() < last_ends.get(tag[1], 0):
            yield tag.start(), last_ends[tag[1]]


def _without(text: str, spans: Iterable[Span]) -> str:
    kept, position = [], 0
    for start, end in sorted(spans):
        if start > position:
            kept.append(text[position:start])
        position = max(position, end)
    return " ".join([*kept, text[position:]])
