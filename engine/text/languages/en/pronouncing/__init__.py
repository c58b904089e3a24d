"""English G2P: lexicon look-up, homograph disambiguation, and espeak-ng for out-of-vocabulary words."""
