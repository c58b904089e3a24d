"""Blind listening tests, and the ranking that comes of them."""
