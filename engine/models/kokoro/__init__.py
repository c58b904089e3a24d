"""Kokoro-82M (StyleTTS 2 with an iSTFTNet decoder) as torch modules, and its adaptation to a speaker."""

NAME = "kokoro"
ACCENTS = ("american", "british", "indian")
# For each language that Kokoro speaks, the starting styles that a clone blends. The first is the default voice's.
STARTING_ACCENTS = {"en": ("american", "american", "british"), "hi": ("hindi",)}
# How many letters wav2vec2 writes for speech that Kokoro would say in a second.
LETTERS_PER_S = {"en": 15.0, "hi": 10.1}
