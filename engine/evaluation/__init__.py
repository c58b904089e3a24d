"""Judges of speech. They score results, and nothing that makes a voice may import them."""
