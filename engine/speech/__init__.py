"""Text and a voice in, finished audio out."""
