"""What every language's G2P uses: the phoneme notation, and espeak-ng."""
