"""Finding, starting and calling a vault's resident. It imports nothing but the standard library and `base`."""
