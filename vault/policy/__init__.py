"""What the owner has decided, and what follows from it for each caller."""

from vault.policy.rules import MAX_OBSERVATION_DAYS, Policy, as_of, current, following_since, masker

__all__ = ["MAX_OBSERVATION_DAYS", "Policy", "as_of", "current", "following_since", "masker"]
