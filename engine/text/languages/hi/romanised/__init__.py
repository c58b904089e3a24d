"""Romanised Hindi (Hinglish): finding it among English, and transliterating it into Devanagari."""
