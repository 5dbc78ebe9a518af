"""The one process that keeps a vault open, and serves all its hosts' servers and hooks as agents."""
