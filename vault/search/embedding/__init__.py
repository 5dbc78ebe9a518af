"""Turning text into vectors. Nothing heavy is imported until a model is needed."""
