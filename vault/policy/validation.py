"""Checking what the owner gives for a setting of the policy."""

import re
from typing import Any

from vault import masking
from vault.base import inputs
from vault.base.vocabulary import KINDS, SENSITIVITIES
from vault.errors import InvalidInputError
from vault.masking.names import project_name
from vault.policy import rules
from vault.policy.rules import Policy

_MOST_PATTERNS = 32
_MOST_ITEMS = 64
_NO_LIMIT = ("none", "off")
_SWITCH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def put(settings: dict[str, Any], name: str, key: str | None, value: Any) -> tuple[str, str | None]:
    """Check one value and put it into `settings`. Returns the name and key in their proper spelling."""
    name = inputs.choice("setting", name.replace("-", "_"), list(settings))
    key = inputs.choice("kind", key, KINDS) if key and name == "lifetime_days" else key
    default = getattr(Policy(), name)
    if value is None and key and isinstance(default, dict):
        settings[name].pop(key, None)
    elif value is None and not key:
        settings[name] = default
    elif isinstance(default, dict) != bool(key):
        raise InvalidInputError(
            f"`{name}` has the wrong shape.", "`memseal policy` shows each setting as it is written"
        )
    elif name == "patterns" and key:
        settings[name][key] = _pattern(key, value, len(settings[name]))
    elif key:
        settings[name][key] = _days(name, value, inputs.MAX_TTL_DAYS)
    elif isinstance(default, bool):
        settings[name] = _SWITCH[inputs.choice(f"value of `{name}`", str(value), list(_SWITCH))]
    elif name == "conversation_days":
        settings[name] = None if str(value).lower() in _NO_LIMIT else _days(name, value, inputs.MAX_TTL_DAYS)
    elif isinstance(default, int):
        settings[name] = _days(name, value, rules.MAX_OBSERVATION_DAYS)
    elif name == "unmasked":
        settings[name] = _items(name, value)
    elif name == "paused_projects":
        settings[name] = [project_name(item) for item in _items(name, value)]
    else:
        choices = list(masking.OPTIONAL_RULES) if name == "mask" else SENSITIVITIES[:-1]
        settings[name] = [inputs.choice(f"value of `{name}`", item, choices) for item in _items(name, value)]
    return name, key


def _items(name: str, value: Any) -> list[str]:
    """A list, or on the command line one text with commas."""
    given = value.split(",") if isinstance(value, str) else value
    return list(dict.fromkeys(inputs.texts(f"`{name}` value", given, _MOST_ITEMS, inputs.MAX_NAME)))


def _days(name: str, value: Any, most: int) -> int:
    typed = isinstance(value, str) and re.fullmatch(r"[0-9]{1,9}", value.strip())
    return inputs.number(f"`{name}`", int(value) if typed else value, 1, most)


def _pattern(name: str, pattern: Any, others: int) -> str:
    if not re.fullmatch("[a-z][a-z0-9_-]{0,31}", name) or others >= _MOST_PATTERNS:
        raise InvalidInputError(
            "That pattern's name is not usable, or there are too many patterns.",
            f"give at most {_MOST_PATTERNS}, each named in up to 32 lower-case letters, digits and dashes",
        )
    try:
        rules.compile_pattern(inputs.text("pattern", pattern, inputs.MAX_NAME * 2))
    except re.error:
        raise InvalidInputError(
            f"The pattern {name} is not a regular expression that RE2 can run.",
            "mend it; look-around and back-references are left out so that no pattern can hang a write",
        ) from None
    return str(pattern)
