"""Workflows: state machines whose definitions, moves, values and notes are records."""
