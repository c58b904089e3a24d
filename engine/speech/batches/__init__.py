"""Batches: a table of texts, each of which becomes a file."""
