"""Kokoro's network, as torch modules."""
