"""Speech recognition (ASR) and alignment: Whisper, wav2vec2, a CTC recogniser, DTW and forced alignment."""
