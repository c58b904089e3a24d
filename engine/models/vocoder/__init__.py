"""From levelled mels to a waveform."""
