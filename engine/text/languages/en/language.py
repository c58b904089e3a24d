"""The record of English."""

from engine.text.languages.en.sentences import SENTENCES
from engine.text.languages.record import Language, Recognition

ENGLISH = Language(
    code="en",
    name="English",
    native_name="English",
    aliases=("eng", "अंग्रेज़ी", "अंग्रेजी"),
    has_rules=True,
    has_phonemes=True,
    voices=("american-female", "british-male"),
    sentences=SENTENCES,
    recognition=Recognition(whisper="base", max_tokens_per_s=9, min_fit=0.55),
)
