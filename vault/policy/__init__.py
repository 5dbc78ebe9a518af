"""What the owner has decided."""

from vault.policy.rules import MAX_OBSERVATION_DAYS, TYPE, VIEW, Masker, Policy, compile_pattern, current

__all__ = ["MAX_OBSERVATION_DAYS", "TYPE", "VIEW", "Masker", "Policy", "compile_pattern", "current"]
