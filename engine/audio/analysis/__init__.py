"""Measuring audio: speech, levels, mels and pitch."""
