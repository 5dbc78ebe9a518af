"""The owner's policy, kept in the ledger. Each setting has the value that it was last given, on any device."""

import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from vault import masking
from vault.base import inputs
from vault.errors import RefusedError
from vault.store.transaction import Transaction, View

TYPE = "policy"
MAX_OBSERVATION_DAYS = 90
_PATTERN_SECONDS = 1.0


@dataclass(frozen=True)
class Policy:
    agents_read: list[str] = field(default_factory=lambda: ["public", "internal"])
    capture: bool = False
    auto_promote: bool = False
    observation_days: int = 30
    mask: list[str] = field(default_factory=list)
    lifetime_days: dict[str, int] = field(default_factory=dict)
    patterns: dict[str, str] = field(default_factory=dict)

    @cached_property
    def mask_rules(self) -> dict[str, masking.Finder]:
        chosen = {name: masking.OPTIONAL_RULES[name] for name in self.mask if name in masking.OPTIONAL_RULES}
        return chosen | {name: compile_pattern(pattern) for name, pattern in self.patterns.items()}


def compile_pattern(pattern: str) -> masking.Finder:
    """RE2 cannot backtrack, so no pattern can hang a write. Raises `re.error` for one that it cannot run."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error:
        raise re.error("not valid in RE2") from None

    def find(text: str) -> Iterator[tuple[int, int]]:
        # One search is linear, but a text can hold many matches that each look far ahead.
        deadline = time.monotonic() + _PATTERN_SECONDS
        for found in compiled.finditer(text):
            if time.monotonic() > deadline:
                raise RefusedError("A pattern in the policy is too slow on this text.", "simplify it: `memseal policy`")
            if found.end() > found.start():
                yield found.span()

    return find


def current(tx: Transaction) -> Policy:
    rows = tx.column("SELECT n FROM policies")
    if "policy" not in tx.cache or tx.cache["policy"][0] != rows:
        settings = asdict(Policy())
        for entry in sorted(tx.entries(rows), key=lambda entry: entry.stamp):
            for setting, value in entry.fields.get("settings", {}).items():
                name, _, key = setting.partition(".")
                if name in settings and key:
                    settings[name] = {k: v for k, v in {**settings[name], key: value}.items() if v is not None}
                elif name in settings:
                    settings[name] = value
        tx.cache["policy"] = rows, Policy(**settings)
    policy: Policy = tx.cache["policy"][1]
    return policy


class Masker:
    """Checks and masks the free text of one operation, and counts what it masked."""

    def __init__(self, tx: Transaction | None = None) -> None:
        self._extra = current(tx).mask_rules if tx else {}
        self.rules: list[str] = []

    def __call__(self, text: str) -> str:
        masked = masking.mask(text, self._extra)
        self.rules += masked.rules
        return masked.text

    @property
    def distinct_rules(self) -> list[str]:
        return list(dict.fromkeys(self.rules))

    def text(self, name: str, value: object, limit: int) -> str:
        return self(inputs.text(name, value, limit))

    def optional(self, name: str, value: object, limit: int = inputs.MAX_NOTE) -> str | None:
        return None if value is None or value == "" else self.text(name, value, limit)

    def tags(self, values: object) -> list[str]:
        distinct: dict[str, str] = {}
        for tag in map(self, inputs.tags(values)):
            distinct.setdefault(inputs.folded(tag), tag)
        return list(distinct.values())

    def value(self, value: Any, key: str = "") -> Any:
        """Mask JSON data. A secret's keyword is often its key, so each scalar is read beside that."""
        if isinstance(value, dict):
            return {self(name): self.value(item, key if _names_a_secret(key) else name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, key) for item in value]
        if isinstance(value, bool) or value is None or value == "":
            return value
        lead = f"{key if masking.names_a_secret(key) else key.removesuffix('s')}: " if _names_a_secret(key) else ""
        masked = self(f"{lead}{value}")
        return value if masked == f"{lead}{value}" else masked.removeprefix(lead)


def _names_a_secret(key: str) -> bool:
    return any(map(masking.names_a_secret, (key, key.removesuffix("s")))) or key.lower() == "ssn"


VIEW = View.of_rows("policies", TYPE)
