"""Taking values from JSON that others wrote, in which any field may be missing or of another type."""

import json
import re
from datetime import datetime
from typing import Any

from vault.base import times
from vault.conversations.sources import limits

Object = dict[str, Any]

DECODER = json.JSONDecoder(strict=False)  # a raw tab in a text is no reason to lose it
_SURROGATE = re.compile("[\ud800-\udfff]")
_TEXT_PARTS = (None, "text", "input_text", "output_text")
_LATEST_IN_SECONDS = 10**11  # the year 5138, or 1973 in milliseconds


def parsed(text: str) -> Any:
    """None for what is no JSON."""
    try:
        return None if is_mostly_brackets(text) else DECODER.decode(text)
    except (ValueError, RecursionError):
        return None


def is_mostly_brackets(text: str) -> bool:
    most = max(limits.MANY_CONTAINERS, len(text) // limits.LEAST_CHARACTERS_A_CONTAINER)
    return len(text) > most and text.count("{") + text.count("[") > most


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Object]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_text(value: Any) -> str:
    """With no NUL and no lone surrogate, neither of which can be stored."""
    if not isinstance(value, str):
        return ""
    if not value.isascii():
        value = _SURROGATE.sub("\ufffd", value)
    return str(value.replace("\0", ""))


def as_texts(content: Any) -> list[str]:
    """Those of a message's content, which is a text, a part, or a list of either."""
    parts = content if isinstance(content, list) else [content]
    texts = [_text_of(part) if isinstance(part, dict) else part for part in parts]
    return [text for text in map(as_text, texts) if text]


def _text_of(part: Object) -> Any:
    return part.get("text") if part.get("type") in _TEXT_PARTS and not part.get("thought") else None


def as_time(value: Any) -> int | None:
    """From ISO 8601, or from a count since the epoch in seconds or any finer unit."""
    try:
        if isinstance(value, str) and not re.fullmatch(r"\d{9,}(\.\d*)?", value):
            time = times.milliseconds(datetime.fromisoformat(re.sub(" ?UTC$", "Z", value.strip().upper())))
            return time if 0 < time <= times.NEVER else None
        if isinstance(value, bool) or not 0 < (seconds := float(value)) < _LATEST_IN_SECONDS * 10**9:
            return None
    except (ValueError, TypeError, OverflowError, OSError):
        return None
    while seconds >= _LATEST_IN_SECONDS:
        seconds /= 1000
    return round(seconds * 1000)
