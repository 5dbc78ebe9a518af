"""Transcripts and exports, as turns to keep."""
