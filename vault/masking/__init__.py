"""Replace credentials and financial identifiers in prose with `[REDACTED:<rule>]`."""

from vault.masking.contacts import OPTIONAL_RULES
from vault.masking.engine import Masked, mask
from vault.masking.passwords import names_a_secret
from vault.masking.patterns import Finder

__all__ = ["OPTIONAL_RULES", "Finder", "Masked", "mask", "names_a_secret"]
