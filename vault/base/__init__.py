"""Plumbing that knows nothing of vaults: files, inputs, times, settings and HTTP endpoints."""
