"""Text from callers: its limits, and the forms in which it is compared or is safe to show.

An error names the field and never quotes its text.
"""

import json
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from vault.errors import InvalidInputError

T = TypeVar("T")

MAX_CONTENT = 65_536
MAX_QUERY = 4_096
MAX_NOTE = 4_096
MAX_NAME = 256
MAX_TAGS = 32
MAX_TAG = 64
MAX_TTL_DAYS = 36_500
LONGEST_TYPED = 500  # a longer prompt is taken to hold something pasted

_SURROGATE = re.compile("[\ud800-\udfff]")
_RAISED_OR_LOWERED = re.compile("([²³¹¼-¾\u2070-\u209f\u2150-\u215f])")
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def text(name: str, value: object, limit: int) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"The {name} is not text.", f"give the {name} as a string")
    if len(value) > limit:
        raise InvalidInputError(
            f"The {name} is too long: {len(value):,} characters, and the limit is {limit:,}.", "shorten or split it"
        )
    if not value.strip():
        raise InvalidInputError(f"The {name} is empty.", f"give the {name} some text")
    if "\0" in value:
        raise InvalidInputError(f"The {name} holds a NUL character.", "remove it: memseal keeps text, not binary data")
    if not is_unicode(value):
        raise not_unicode(name)
    return value


def is_unicode(value: str) -> bool:
    return not _SURROGATE.search(value)


def not_unicode(name: str) -> InvalidInputError:
    return InvalidInputError(
        f"The {name} is not valid Unicode: it holds a lone surrogate, or bytes that are not UTF-8.",
        "send it as UTF-8, with no character cut in half",
    )


def seems_pasted(prompt: str) -> bool:
    """The user did not write a pasted page or log."""
    return "\n" in prompt or len(prompt) > LONGEST_TYPED


def salvaged(value: str) -> str:
    """What can be used of text from a hook, which has nobody to refuse it to. A cut never leaves half a secret."""
    if len(value) > MAX_CONTENT:
        value = value[:MAX_CONTENT].rstrip(string.ascii_letters + string.digits + string.punctuation)
    return _SURROGATE.sub(" ", value.replace("\0", " "))


def texts(name: str, values: object, most: int, limit: int) -> list[str]:
    """A list of short texts without its blank items. A bare string is one item."""
    items = [values] if isinstance(values, str) else [] if values is None else values
    if not isinstance(items, list | tuple | set | frozenset):
        raise InvalidInputError(f"The {name}s are not a list.", f"give the {name}s as a list of strings")
    if len(items) > most:
        raise InvalidInputError(f"There are {len(items):,} {name}s, and the limit is {most}.", "give fewer")
    return [text(name, item, limit).strip() for item in items if not isinstance(item, str) or item.strip()]


def tags(values: object) -> list[str]:
    return texts("tag", values.split(",") if isinstance(values, str) else values, MAX_TAGS, MAX_TAG)


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if isinstance(value, str) and value.strip().lower() in choices:
        return value.strip().lower()
    raise InvalidInputError(f"That is not a known {name}.", f"use one of: {', '.join(choices)}")


def number(name: str, value: object, least: int, most: int) -> int:
    if isinstance(value, int) and not isinstance(value, bool) and least <= value <= most:
        return value
    raise InvalidInputError(f"{name} is out of range.", f"give a whole number from {least:,} to {most:,}")


def folded(value: str) -> str:
    """The same for texts that differ only in case, spacing or Unicode form. 10² and 102 stay apart."""
    if not value.isascii():
        pieces = _RAISED_OR_LOWERED.split(value)
        value = "".join(piece if i % 2 else unicodedata.normalize("NFKC", piece) for i, piece in enumerate(pieces))
    return " ".join(value.casefold().split())


def printable(value: str) -> str:
    """Text that cannot steer a terminal or reorder what surrounds it."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), value.replace("\r\n", "\n"))


def one_line(value: str) -> str:
    """Text that cannot begin a line of its own, and so cannot pose as a heading or a field."""
    return printable(" ".join(value.split()))


def shortened(value: str, longest: int) -> str:
    """For showing only, and only what is masked already."""
    return value if len(value) <= longest else f"{value[:longest]} ..."


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def json_text(value: object) -> str:
    """JSON that is readable in any script, and as safe on a terminal as `printable` text."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
