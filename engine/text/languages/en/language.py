"""The record of English. Its abbreviations, addresses and codes are read in English in any text."""

import string

from engine.text.languages.en.abbreviations import ABBREVIATION_RULES
from engine.text.languages.en.addresses import ADDRESS_RULES
from engine.text.languages.en.cues import CUES
from engine.text.languages.en.dates import DATES, SHORT_MONTH_RULES, WEEKDAY_RANGE_RULES, say_time
from engine.text.languages.en.mixtures import MIXTURE_RULES, PHONE_RULES
from engine.text.languages.en.money import MONEY, OLD_MONEY_RULES
from engine.text.languages.en.numbers import NUMBERS, ORDINAL_RULES, POWER_RULES
from engine.text.languages.en.phonemes import PHONEMISER
from engine.text.languages.en.pronouncing.lexicon import is_everyday_word
from engine.text.languages.en.rulers import RULER_RULES
from engine.text.languages.en.sentences import SENTENCES
from engine.text.languages.en.stammers import STAMMER_RULES
from engine.text.languages.en.units import UNITS
from engine.text.languages.en.words import WORDS
from engine.text.languages.record import Language, Recognition, Rules
from engine.text.scripts import LATIN_SCRIPT

ENGLISH = Language(
    code="en",
    name="English",
    native_name="English",
    script=LATIN_SCRIPT,
    aliases=("eng", "अंग्रेज़ी", "अंग्रेजी"),
    is_ordinary_word=is_everyday_word,
    rules=Rules(
        numbers=NUMBERS,
        words=WORDS,
        cues=CUES,
        dates=DATES,
        money=MONEY,
        units=UNITS,
        say_time=say_time,
        own_rules={
            "addresses": (*ADDRESS_RULES, *STAMMER_RULES),
            "money": OLD_MONEY_RULES,
            "phones": PHONE_RULES,
            "marked numerals": ORDINAL_RULES,
            "codes": MIXTURE_RULES,
            "roman numerals": RULER_RULES,
            "abbreviations": (*SHORT_MONTH_RULES, *ABBREVIATION_RULES),
            "symbols": (*WEEKDAY_RANGE_RULES, *POWER_RULES),
        },
    ),
    phonemiser=PHONEMISER,
    alphabet=string.ascii_lowercase + "'",
    voices=("american-female", "british-male"),
    sentences=SENTENCES,
    recognition=Recognition(whisper="base", max_tokens_per_s=9, min_fit=0.55),
)
