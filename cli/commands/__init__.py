"""The commands, by subject. Each parses its options, calls the vault and shows the result."""
