"""Serving clips to the trainer: selection, features, sampling and batches."""
