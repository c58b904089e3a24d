"""Audio analysis: VAD, levels and SNR, log-mel spectrograms and F0."""
