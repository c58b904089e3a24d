"""The record of Hindi."""

from engine.text.languages.hi.sentences import SENTENCES
from engine.text.languages.record import Language, Recognition

HINDI = Language(
    code="hi",
    name="Hindi",
    native_name="हिंदी",
    aliases=("hin", "हिन्दी"),
    has_rules=True,
    has_phonemes=True,
    voices=("hindi-female", "hindi-male"),
    sentences=SENTENCES,
    recognition=Recognition(
        whisper="small",
        unfit_whispers=("tiny", "base"),  # They answer in Urdu script, or with noise.
        mistaken_for=("ur",),
        max_tokens_per_s=26,  # Whisper spends several tokens on a Devanagari letter.
        min_fit=0.4,  # Right transcripts mostly fit above 0.44, and wrong ones below 0.36.
    ),
)
