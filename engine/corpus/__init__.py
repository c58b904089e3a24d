"""Datasets: importing, checking, editing and exporting them, and loading them for the trainer."""
