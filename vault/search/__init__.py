"""Finding passages of text: their terms and vectors, an index of both, and ranking."""
