"""The one way by which a caller's text comes in: checked against its limits, then masked."""

from collections.abc import Mapping
from typing import Any

from vault.base import inputs
from vault.masking.card_codes import names_a_card_code
from vault.masking.engine import mask
from vault.masking.passwords import names_a_secret
from vault.masking.patterns import Finder
from vault.masking.unmasked import Unmasked


class Masker:
    """Checks and masks the free text of one operation, and counts what it masked."""

    def __init__(self, extra: Mapping[str, Finder] | None = None, unmasked: Unmasked | None = None) -> None:
        self._extra = extra or {}
        self._unmasked = unmasked
        self.rules: list[str] = []

    def __call__(self, text: str) -> str:
        masked = mask(text, self._extra, self._unmasked)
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
        is_keyword = _names_a_secret(key) or names_a_card_code(key.removesuffix("s"))
        lead = f"{key if names_a_secret(key) else key.removesuffix('s')}: " if is_keyword else ""
        masked = self(f"{lead}{value}")
        return value if masked == f"{lead}{value}" else masked.removeprefix(lead)


def _names_a_secret(key: str) -> bool:
    return any(map(names_a_secret, (key, key.removesuffix("s")))) or key.lower() == "ssn"
