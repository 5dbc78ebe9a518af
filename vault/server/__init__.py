"""What hosts talk to: MCP, and hooks. Importing `mcp` takes over a second, so only a server imports what needs it."""
