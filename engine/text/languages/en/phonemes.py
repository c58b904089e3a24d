"""English G2P, in American, British and Indian accents. espeak-ng says only the words that no dictionary has.

Words are said in context: with weak forms, letter names, and homographs by their parts of speech. Indian English is
made of the sounds that it shares with Hindi, with the vowels of British English and every r of American English.
"""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from engine.text.languages.en.pronouncing.homographs import Kind, choose_reading, log_odds_over_noun, readings_of
from engine.text.languages.en.pronouncing.lexicon import DEFAULT, LAST, Entry, gold_entry, look_up, with_s
from engine.text.languages.record import Phonemiser
from engine.text.phonemes import espeak
from engine.text.phonemes.notation import STRESS_MARKS, TIE, VOWELS, Accent, DerivedAccent, to_notation
from engine.text.scripts import LATIN

_WORD = re.compile(f"[0-9{LATIN}]")
_PHRASE_ENDS = frozenset(";:,.!?—…)")
# Before a consonant, and before a vowel.
_WEAK_FORMS = {"a": ("ɐ", "ɐ"), "an": ("ɐn", "ɐn"), "the": ("ðə", "ði"), "to": ("tə", "tʊ"), "i": ("ˌI", "ˌI")}
_PREFIXES = {"re": ("ɹˌi", "ɹˌiː"), "de": ("dˌi", "dˌiː")}  # American, then British. Alone, they are other words.
_MARGIN = 1.0  # The log odds that it takes to leave the lexicon's usual reading.
# The lexicon has one reading of these, where their stems have two.
_PLURAL_HOMOGRAPHS = ("tears", "bows", "rows", "sows")


def _say_words(parts: Sequence[str], accent: Accent) -> list[str]:
    """Return the phonemes of each of a sentence's words and marks, which are empty unless it is an English word."""
    british = accent is _BRITISH_ACCENT
    words: list[str] = []
    owners: list[int] = []
    for number, part in enumerate(parts):
        is_whole = "-" not in part or gold_entry(part, british)
        pieces = [part] if is_whole else list(filter(None, re.split("(-)", part)))
        words += pieces
        owners += [number] * len(pieces)

    said = [""] * len(parts)
    next_sound = ""  # Empty at the end of a phrase.
    for place in reversed(range(len(words))):
        if _WORD.match(words[place]):
            phonemes = _say(words, place, next_sound, british) or _guess(words[place], accent)
            said[owners[place]] = phonemes + said[owners[place]]
            next_sound = phonemes.lstrip(STRESS_MARKS)[:1]
        elif words[place] in _PHRASE_ENDS:
            next_sound = ""
        elif words[place].isalpha():
            next_sound = words[place][0]
    return said


def _guess(word: str, accent: Accent) -> str:
    """Say an out-of-vocabulary word."""
    (ipa,) = espeak.transcribe([word], accent)
    return to_notation(ipa, accent).replace(" ", "")


def _say(words: Sequence[str], place: int, next_sound: str, british: bool) -> str | None:
    word = words[place]
    lower = word.lower()
    if _is_letter_name(words, place):
        entry = look_up(word[0].upper() + word[1:], british)
        return entry[DEFAULT] if entry else None
    if lower in _WEAK_FORMS and next_sound:
        return _WEAK_FORMS[lower][next_sound in VOWELS]
    if lower in _PREFIXES and words[place + 1 : place + 2] == ["-"]:
        return _PREFIXES[lower][british]
    if lower == "used":
        return _say_used(words, place, british)
    if phonemes := _say_homograph(words, place, british):
        return phonemes
    entry = look_up(word, british)
    if entry is None:
        return None
    if LAST in entry and not next_sound:
        return entry[LAST]
    return _by_part_of_speech(entry, words, place)


def _is_letter_name(words: Sequence[str], place: int) -> bool:
    """Tell the letters in "F B I" and "plan A is" from the pronoun and the article."""
    word = words[place]
    if not re.fullmatch("[A-Zb-hj-z](?:'s)?", word):
        return False
    before = words[place - 1] if place else ""
    after = words[place + 1] if place + 1 < len(words) else ""
    if word not in ("A", "I") or any(re.fullmatch("[A-Z](?:'s)?|-", other) for other in (before, after)):
        return True
    return word == "A" and before[:1].isalpha() and not after[:1].isupper()


def _say_used(words: Sequence[str], place: int, british: bool) -> str:
    """Tell the habit in "she used to sing" and "I am used to it" from "it is used to cut"."""
    before = [word.lower() for word in words[max(0, place - 2) : place]]
    after = " ".join(words[place + 1 : place + 3]).lower()
    is_passive = any(word in ("is", "are", "was", "were", "be", "been", "being") for word in before)
    has_object = re.fullmatch(r"to (?:it|the|a|this|that|them|\w+ing)", after)
    is_habit = after.partition(" ")[0] == "to" and (has_object or not is_passive)
    return ("jˈuː" if british else "jˈu") + ("st" if is_habit else "zd")


def _say_homograph(words: Sequence[str], place: int, british: bool) -> str | None:
    """Say a homograph that the model knows, or the plural or possessive of one."""
    word = words[place].lower()
    stem = word
    if not readings_of(word) and word.endswith("s"):
        entry = gold_entry(word, british)
        if entry is None or len(entry) > 1 or word in _PLURAL_HOMOGRAPHS:
            stem = word[:-1].removesuffix("'")
    readings = readings_of(stem)
    if stem != word:
        impossible = ("past", "verb") if word.endswith("'s") else ("past",)
        readings = [reading for reading in readings if reading.kind not in impossible]
    if not readings:
        return None
    reading = choose_reading(readings, words, place)
    phonemes = reading.british if british else reading.american
    return phonemes if stem == word else with_s(phonemes, british)


def _by_part_of_speech(entry: Entry, words: Sequence[str], place: int) -> str:
    """Return the entry's usual phonemes, unless the word's place clearly calls for another part of speech."""
    kinds: dict[str, Kind] = {"VERB": "verb", "ADJ": "adjective"}
    for key, kind in kinds.items():
        if key in entry and log_odds_over_noun(kind, words, place) > _MARGIN:
            return entry[key]
    if "NOUN" in entry and log_odds_over_noun("verb", words, place) < -_MARGIN:
        return entry["NOUN"]
    return entry[DEFAULT]


_INDIAN_SOUNDS = {
    # Stops are retroflex for t and d, and dental for th.
    "t": "ʈ",
    "d": "ɖ",
    "θ": "tʰ",
    "ð": "d",
    "v": "ʋ",
    "w": "ʋ",
    # The vowels of "face" and "goat" do not glide.
    "A": "eː",
    "Q": "oː",
    "ɒ": "ɔ",
    "ɑ": "a",
    "ɜː": "ɜ",
    "ɐ": "ə",
    "ᵊ": "ə",
    "ᵻ": "ɪ",
    "a": "æ",
}
_BRITISH_SOUND = re.compile("|".join(_INDIAN_SOUNDS))
# Only this r is tapped. Kokoro's Hindi voices are understood less well with a tap before a consonant.
_R_BEFORE_VOWEL = re.compile(f"ɹ(?=[{STRESS_MARKS}{''.join(sorted(VOWELS))}])")

_SHARED_REWRITES = {
    # espeak-ng announces a numeral such as "xii" with the word "Roman".
    "ɹˌOmən ": "",
    "ɹˌQmən ": "",
    "e^ə": "ɛː",
    "ə^l": "ᵊl",
    TIE: "",
    "ʔˌn\u0329": "tn",
    "ʔn\u0329": "tn",
    "n\u0329": "ᵊn",
    "m\u0329": "ᵊm",
    "l\u0329": "ᵊl",
    "ɑ\u0303": "ɑn",
    "ɔ\u0303": "ɔn",
    "\u0303": "",
    "ʲ": "",
    "r": "ɹ",
    "ɚ": "əɹ",
    "ɹɹ": "ɹ",
    "ɐ": "ə",
    "e": "A",
    "o": "ɔ",
    "x": "k",
    "ç": "k",
    "ɬ": "l",
    "ʔ": "t",
}
_AMERICAN_REWRITES = {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ː": "", "ɪə": "iə", "ɪˌO": "iˌO", "ɾ": "T"}
_BRITISH_REWRITES = {"iə": "ɪə", "ɾ": "t"}

# espeak-ng reads the name of a letter that it has no rule for.
_ACCENTS_WITH_RULES = "éèêëïçñöü"
_LATIN_WITHOUT_BASE = {
    "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ð": "th", "þ": "th", "đ": "d", "ħ": "h", "ı": "i", "ĸ": "k", "ł": "l",
    "ŋ": "ng", "ŧ": "t",
}  # fmt: skip

_AMERICAN_ACCENT = Accent("en-us", "en_dict", (_SHARED_REWRITES, _AMERICAN_REWRITES))
_BRITISH_ACCENT = Accent("en", "en_dict", (_SHARED_REWRITES, _BRITISH_REWRITES))


def _to_indian(british: str, american: str) -> str:
    """Return a word's Indian phonemes, given its British and its American ones."""
    tapped = _R_BEFORE_VOWEL.sub("ɾ", _with_every_r(british, american))
    return _BRITISH_SOUND.sub(lambda match: _INDIAN_SOUNDS[match[0]], tapped)


def _with_every_r(british: str, american: str) -> str:
    """Put back each r that British English drops after a vowel."""
    if british.count("ɹ") >= american.count("ɹ"):
        return british
    restored = ""
    for _, start, end, other_start, other_end in difflib.SequenceMatcher(None, british, american).get_opcodes():
        part = british[start:end]
        restored += part
        if "ɹ" in american[other_start:other_end] and "ɹ" not in part:
            restored += "ɹ"
    return restored


def _plain_letters(word: str) -> str:
    """Replace the letters that English spelling rules do not cover: Łódź becomes Lodz."""
    return word if word.isascii() else "".join(map(_plain_letter, word))


def _plain_letter(letter: str) -> str:
    if letter in _ACCENTS_WITH_RULES:
        return letter
    base = "".join(_LATIN_WITHOUT_BASE.get(part, part) for part in unicodedata.normalize("NFKD", letter.lower()))
    base = base.encode("ascii", "ignore").decode()
    return base.capitalize() if letter.isupper() else base


PHONEMISER = Phonemiser(
    accent=_AMERICAN_ACCENT,
    other_accents={
        "british": _BRITISH_ACCENT,
        "indian": DerivedAccent((_BRITISH_ACCENT, _AMERICAN_ACCENT), _to_indian),
    },
    alphabet="AIOTWYbdfhijklmnpstuvwzæðŋɐɑɔəɛɜɡɪɹʃʊʌʒʤʧˈˌθᵊᵻ",
    plain_letters=_plain_letters,
    say_words=_say_words,
)
