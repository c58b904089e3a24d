"""Kokoro-82M (StyleTTS 2 with an iSTFTNet decoder) as torch modules, and its adaptation to a speaker."""
