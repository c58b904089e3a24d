"""Datasets: reading them, finding their faults, mending them, and serving them to the trainer."""
