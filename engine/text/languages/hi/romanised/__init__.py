"""Hindi in Latin letters: finding it among English, and writing it in Devanagari."""
