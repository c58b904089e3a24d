"""Splitting a text into blocks, tokens, sentences and chunks."""
