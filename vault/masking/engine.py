"""Running the rules over a text, and putting a mask in place of each thing that they find."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple

from vault.masking import (
    card_codes,
    command_lines,
    financial,
    issued_keys,
    passwords,
    private_keys,
    recovery_codes,
    web_credentials,
)
from vault.masking.contacts import OPTIONAL_RULES
from vault.masking.patterns import Finder, Found, regex
from vault.masking.unmasked import Unmasked


@dataclass(frozen=True)
class Masked:
    """Masked text, and the name of the rule behind each new mask, in order."""

    text: str
    rules: tuple[str, ...]


class _Owners(NamedTuple):
    """What the owner's policy adds to the built-in rules, and what it takes from them."""

    extra: Mapping[str, Finder]
    unmasked: Unmasked | None


_MAX_PASSES = 4
# Where two rules match at one position, the earlier names the mask.
_RULES = (
    *private_keys.RULES,
    *issued_keys.RULES,
    *recovery_codes.RULES,
    *web_credentials.RULES,
    *financial.RULES,
    *passwords.RULES,
    *command_lines.RULES,
    *card_codes.RULES,
)


def _ranks_by_hint() -> dict[str, list[int]]:
    ranks: dict[str, list[int]] = {}
    for rank, rule in enumerate(_RULES):
        for hint in rule.hints.split():
            ranks.setdefault(hint, []).append(rank)
    return ranks


_HINTS = _ranks_by_hint()


def mask(text: str, extra: Mapping[str, Finder] = MappingProxyType({}), unmasked: Unmasked | None = None) -> Masked:
    """Mask what the built-in rules and the `extra` ones find, except the `unmasked` values.

    A finder is shown the stretches between masks, never a mask, and gives offsets into the stretch it was shown.
    """
    pieces = [text]
    if "[REDACTED:" in text:
        # Only known names count, or a secret dressed up as a mask would pass.
        names = sorted({rule.name for rule in _RULES} | {*OPTIONAL_RULES, *extra})
        pieces = re.split(rf"(\[REDACTED:(?:{'|'.join(map(re.escape, names))})])", text)
    rules: list[str] = []
    pieces[::2] = [_mask_stretch(stretch, _Owners(extra, unmasked), rules, _MAX_PASSES) for stretch in pieces[::2]]
    return Masked("".join(pieces), tuple(rules))


def _mask_stretch(text: str, owners: _Owners, rules: list[str], passes: int) -> str:
    # A mask makes new word boundaries, so what is left is searched again. Text that keeps yielding secrets is
    # masked whole, which keeps the result both idempotent and linear.
    spans = _merged_spans(text, owners) if text else []
    if not spans:
        return text
    pieces, position = [], 0
    for start, end, name in spans if passes else [(0, len(text), spans[0][2])]:
        pieces += [_mask_stretch(text[position:start], owners, rules, passes - 1), f"[REDACTED:{name}]"]
        rules.append(name)
        position = end
    return "".join(pieces) + _mask_stretch(text[position:], owners, rules, passes - 1)


_COLOUR = r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[\d;]{0,24}[mK]"


@cache
def _quick(pattern: str) -> Any:
    """RE2 has no look-around, but passes over a text dozens of times faster than the rules do."""
    import re2

    return re2.compile(pattern.encode())


def _spans(text: str, owners: _Owners) -> list[Found]:
    lowered = text.lower()
    hinted = [_RULES[rank] for rank in sorted({rank for hint in _HINTS if hint in lowered for rank in _HINTS[hint]})]
    encoded = lowered.encode(errors="replace")
    likely = [rule for rule in hinted if not rule.needs or _quick(rule.needs).search(encoded)]
    finders = [(rule.name, rule.find) for rule in likely] + list(owners.extra.items())
    found = [(max(start, 0), min(end, len(text)), name) for name, find in finders for start, end in find(text)]
    return owners.unmasked.drop_from(found, text) if found and owners.unmasked else found


def _spans_in_colour(text: str, owners: _Owners) -> list[Found]:
    """A terminal's colour code may stand between two words or in the middle of one, so it is read both ways."""
    blanked = regex(_COLOUR).sub(lambda code: " " * len(code[0]), text)
    kept = [i for i, (was, now) in enumerate(zip(text, blanked, strict=True)) if was == now]
    joined = _spans("".join(text[i] for i in kept), owners)
    return _spans(blanked, owners) + [
        (kept[start], kept[end - 1] + 1, name) for start, end, name in joined if start < end
    ]


def _merged_spans(text: str, owners: _Owners) -> list[Found]:
    found = (_spans_in_colour if regex(_COLOUR).search(text) else _spans)(text, owners)
    merged: list[Found] = []
    for start, end, name in sorted(found, key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
        elif start < end:
            merged.append((start, end, name))
    return merged
