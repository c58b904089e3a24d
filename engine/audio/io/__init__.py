"""Reading and writing audio files, and mastering them for a platform."""
