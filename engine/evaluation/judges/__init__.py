"""The models and measures that score speech."""
