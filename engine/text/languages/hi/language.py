"""The record of Hindi."""

import unicodedata

from engine.text.languages.hi.abbreviations import ABBREVIATION_RULES
from engine.text.languages.hi.cues import CUES
from engine.text.languages.hi.dates import DATES
from engine.text.languages.hi.money import MONEY
from engine.text.languages.hi.numbers import NUMBERS, ORDINAL_RULES
from engine.text.languages.hi.phonemes import PHONEMISER
from engine.text.languages.hi.romanised.finding import find_romanised
from engine.text.languages.hi.romanised.spelling import is_common_word
from engine.text.languages.hi.sentences import SENTENCES
from engine.text.languages.hi.times import TIME_RULES, say_time
from engine.text.languages.hi.units import UNITS
from engine.text.languages.hi.visarga import repair_visarga
from engine.text.languages.hi.words import WORDS
from engine.text.languages.record import Language, Recognition, Rules
from engine.text.scripts import DEVANAGARI_SCRIPT

_GRAMMAR_WORDS = "है हैं हूँ हूं हो था थी थे का की के को में से पर ने और नहीं करो करें बजे"
_ALPHABET = "".join(char for char in map(chr, range(0x901, 0x94E)) if unicodedata.category(char)[0] in "LM")

HINDI = Language(
    code="hi",
    name="Hindi",
    native_name="हिंदी",
    script=DEVANAGARI_SCRIPT,
    aliases=("hin", "हिन्दी"),
    marker_words=frozenset(_GRAMMAR_WORDS.split()),
    is_ordinary_word=is_common_word,
    rules=Rules(
        numbers=NUMBERS,
        words=WORDS,
        cues=CUES,
        dates=DATES,
        money=MONEY,
        units=UNITS,
        say_time=say_time,
        own_rules={"times": TIME_RULES, "marked numerals": ORDINAL_RULES, "abbreviations": ABBREVIATION_RULES},
        repair_typing=repair_visarga,
        find_romanised=find_romanised,
    ),
    phonemiser=PHONEMISER,
    english_accent="indian",
    alphabet=_ALPHABET,
    letters_per_s=10.5,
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
