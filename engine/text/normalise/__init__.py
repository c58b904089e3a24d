"""Rules that turn figures, signs and abbreviations into words."""
