"""Neural codecs, and corpora as their tokens."""
