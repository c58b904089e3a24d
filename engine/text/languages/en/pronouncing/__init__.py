"""English words to phonemes: a lexicon, a choice among homographs, and espeak-ng for the rest."""
