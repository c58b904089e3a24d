"""Benchmarks of the training tasks."""
