"""Replace credentials and financial identifiers in prose with `[REDACTED:<rule>]`."""

from vault.masking.engine import OPTIONAL_RULES, Finder, Masked, mask, names_a_secret

__all__ = ["OPTIONAL_RULES", "Finder", "Masked", "mask", "names_a_secret"]
