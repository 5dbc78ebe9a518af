"""Long-term memory for AI agents that nobody but its owner can read.

The names below, `vault.types`, `vault.errors` and `vault.workflow` are public. Every other module may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from vault.errors import MemsealError

__version__ = "0.1.0"
__all__ = [
    "Briefing",
    "Explanation",
    "Handoff",
    "Listing",
    "Memory",
    "MemsealError",
    "Recalled",
    "Similar",
    "Stored",
    "Vault",
    "Version",
]

if TYPE_CHECKING:
    from vault.api import Vault
    from vault.types import Briefing, Explanation, Handoff, Listing, Memory, Recalled, Similar, Stored, Version
else:

    def __getattr__(name: str) -> object:
        """The library is imported when it is first used, so that a hook which only calls the resident starts fast."""
        if name == "types":
            return import_module("vault.types")
        if name not in __all__:
            raise AttributeError(f"module 'vault' has no attribute {name!r}")
        return getattr(import_module("vault.api" if name == "Vault" else "vault.types"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "types"})
