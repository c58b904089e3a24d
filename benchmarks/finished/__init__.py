"""Benchmarks of finished files: delivery, books, dubs and acted lines."""
