"""Text normalisation (text normalization): all languages' rules that turn numbers, dates and signs into words."""
