"""F5-TTS: a diffusion transformer that clones a voice by going on from a reference and its transcript."""
