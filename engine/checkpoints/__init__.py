"""Checkpoints: their format, which ones a run keeps, and their backup on the Hub."""
