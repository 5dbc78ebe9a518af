"""Reading and changing the policy. No tool leads here: it is the owner's alone."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vault import masking, policy
from vault.base import inputs, toml_file
from vault.context import Context
from vault.errors import InvalidInputError, RefusedError
from vault.memories import writing
from vault.policy import Policy, rules
from vault.store.transaction import Transaction
from vault.types import KINDS, SENSITIVITIES, Report

_MOST_PATTERNS = 32
_SWITCH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def show(context: Context) -> Report:
    """The policy in force."""
    with context.store.reading() as tx:
        return asdict(policy.current(tx))


def load(context: Context, file: str | Path) -> Report:
    """Replace the policy with a TOML file's. What the file leaves out has its default."""
    document = toml_file.Document(Path(file))
    if not document.data:  # as a failed redirection leaves it; loading it would drop every mask
        raise InvalidInputError(f"{file} has no settings.", "write at least one; the old policy stays")
    checked: Report = asdict(Policy())
    for name, value in document.data.items():
        for key, item in value.items() if isinstance(value, dict) else [(None, value)]:
            with document.blaming(name, *filter(None, [key])):
                _put(checked, name, key, item)
    with context.store.writing() as tx:
        return _save(context, tx, checked)


def change(context: Context, setting: str, value: Any = None) -> Report:
    """Change one setting, such as `capture` or `patterns.badge`. With no value it goes back to its default."""
    checked, (table, _, item) = show(context), setting.partition(".")
    name, key = _put(checked, table, item or None, value)
    with context.store.writing() as tx:
        return _save(context, tx, {f"{name}.{key}": checked[name].get(key)} if key else {name: checked[name]})


def mask(context: Context, text: str) -> Report:
    """What would be kept of `text`. Nothing is stored."""
    with context.store.reading() as tx:
        masker = policy.masker(tx)
    masked = masker.text("text", text, inputs.MAX_CONTENT)
    return {"text": masked, "redacted": len(masker.rules), "redactedRules": masker.distinct_rules}


def _save(context: Context, tx: Transaction, settings: Report) -> Report:
    if context.agent:
        raise RefusedError("Only the owner sets the policy.", "run `memseal policy`")
    writing.append(tx, context, rules.TYPE, {"settings": settings})
    return asdict(policy.current(tx))


def _put(settings: Report, name: str, key: str | None, value: Any) -> tuple[str, str | None]:
    """Returns the name and key in their proper spelling."""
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
        settings[name][key] = _days(name, value, writing.MAX_TTL_DAYS)
    elif isinstance(default, bool):
        settings[name] = _SWITCH[inputs.choice(f"value of `{name}`", str(value), list(_SWITCH))]
    elif isinstance(default, int):
        settings[name] = _days(name, value, policy.MAX_OBSERVATION_DAYS)
    else:
        choices = list(masking.OPTIONAL_RULES) if name == "mask" else SENSITIVITIES[:-1]
        settings[name] = [inputs.choice(f"value of `{name}`", item, choices) for item in inputs.tags(value)]
    return name, key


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
