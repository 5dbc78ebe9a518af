"""The owner's policy, kept in the ledger. Each setting has the value that it was last given, on any device."""

import re
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property

from vault import masking
from vault.errors import RefusedError
from vault.ledger.records import Entry
from vault.masking.masker import Masker
from vault.masking.unmasked import Unmasked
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
    agents_across_projects: bool = False
    unmasked: list[str] = field(default_factory=list)
    paused_projects: list[str] = field(default_factory=list)
    keep_conversations: bool = False
    conversation_days: int | None = None

    @cached_property
    def mask_rules(self) -> dict[str, masking.Finder]:
        chosen = {name: masking.OPTIONAL_RULES[name] for name in self.mask if name in masking.OPTIONAL_RULES}
        return chosen | {name: compile_pattern(pattern) for name, pattern in self.patterns.items()}

    @cached_property
    def spared(self) -> Unmasked | None:
        return Unmasked(self.unmasked) if self.unmasked else None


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


class _Latest:
    """The policy as it was last folded from its records, which is done again only when there are others."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.policy = Policy()


def current(tx: Transaction) -> Policy:
    latest, rows = tx.per_connection(_Latest), tx.column("SELECT n FROM policies")
    if latest.rows != rows:
        latest.policy, latest.rows = _folded(tx.entries(rows)), rows
    return latest.policy


def paused_during(tx: Transaction, start: int, end: int) -> list[str]:
    """The projects that were paused at any time from `start` to `end`."""
    entries = records(tx)
    paused = _folded([entry for entry in entries if entry.fields.get("at", 0) <= start]).paused_projects
    later = (entry.fields["settings"] for entry in entries if start < entry.fields.get("at", 0) <= end)
    return [*paused, *(name for settings in later for name in settings.get("paused_projects", []))]


def following_since(tx: Transaction) -> int | None:
    """When `keep_conversations` was turned on, or None if it is off."""
    since = None
    for entry in sorted(records(tx), key=lambda entry: entry.stamp):
        if (is_on := entry.fields.get("settings", {}).get("keep_conversations")) is not None:
            since = (since or entry.fields["at"]) if is_on else None
    return since


def records(tx: Transaction) -> list[Entry]:
    return tx.entries(tx.column("SELECT n FROM policies"))


def _folded(entries: list[Entry]) -> Policy:
    settings = asdict(Policy())
    for entry in sorted(entries, key=lambda entry: entry.stamp):
        for setting, value in entry.fields.get("settings", {}).items():
            name, _, key = setting.partition(".")
            if name in settings and key:
                settings[name] = {k: v for k, v in {**settings[name], key: value}.items() if v is not None}
            elif name in settings:
                settings[name] = value
    return Policy(**settings)


def masker(tx: Transaction) -> Masker:
    """For one operation, with the owner's rules as well as the built-in ones."""
    policy = current(tx)
    return Masker(policy.mask_rules, policy.spared)


VIEW = View.of_rows("policies", TYPE)
