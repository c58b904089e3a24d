"""Models that listen: Whisper for transcripts, wav2vec2 for sounds and their times."""
