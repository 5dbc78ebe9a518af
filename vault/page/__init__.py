"""The owner's page: an edge, like the command, which parses, calls the vault and shows the result."""
