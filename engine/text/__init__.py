"""Written English and Hindi to spoken words, chunks and phonemes."""
