"""Segmentation: splitting a text into blocks, tokens, sentences and chunks."""
