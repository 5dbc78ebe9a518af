"""What the owner has decided, and what follows from it for each caller."""

from vault.policy.rules import MAX_OBSERVATION_DAYS, Policy, current, following_since, masker, paused_during

__all__ = ["MAX_OBSERVATION_DAYS", "Policy", "current", "following_since", "masker", "paused_during"]
