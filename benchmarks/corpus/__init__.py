"""Benchmarks of datasets: indexing, checks, features and long recordings."""
