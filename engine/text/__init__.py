"""The text front end: normalisation, sentence segmentation, grapheme-to-phoneme conversion (G2P) and tokenizers."""
