"""Long-term memory for AI agents that nobody but its owner can read.

The names below, `vault.types`, `vault.errors` and `vault.workflow` are public. Every other module may change.
"""

from vault.api import Vault
from vault.errors import MemsealError
from vault.types import Briefing, Explanation, Handoff, Listing, Memory, Recalled, Similar, Stored, Version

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
