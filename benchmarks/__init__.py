"""Measurements of quality and speed. Each module runs with `python -m benchmarks.NAME`."""
