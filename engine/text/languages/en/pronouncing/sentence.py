"""G2P for the English words of a sentence, in context: weak forms, letter names, homographs and parts of speech."""

import re
from collections.abc import Callable, Sequence

from engine.text.languages.en.pronouncing.homographs import Kind, choose_reading, log_odds_over_noun, readings_of
from engine.text.languages.en.pronouncing.lexicon import DEFAULT, LAST, Entry, gold_entry, look_up, with_s
from engine.text.phonemes.notation import STRESS_MARKS, VOWELS
from engine.text.scripts import LATIN

_WORD = re.compile(f"[0-9{LATIN}]")
_PHRASE_ENDS = frozenset(";:,.!?—…)")
# Before a consonant, and before a vowel.
_WEAK_FORMS = {"a": ("ɐ", "ɐ"), "an": ("ɐn", "ɐn"), "the": ("ðə", "ði"), "to": ("tə", "tʊ"), "i": ("ˌI", "ˌI")}
_PREFIXES = {"re": ("ɹˌi", "ɹˌiː"), "de": ("dˌi", "dˌiː")}  # American, then British. Alone, they are other words.
_MARGIN = 1.0  # The log odds that it takes to leave the lexicon's usual reading.
# The lexicon has one reading of these, where their stems have two.
_PLURAL_HOMOGRAPHS = ("tears", "bows", "rows", "sows")


def say_words(parts: Sequence[str], british: bool, guess: Callable[[str], str]) -> list[str]:
    """Return the phonemes of each of a sentence's words and marks, which are empty unless it is an English word.

    `guess` says an out-of-vocabulary word.
    """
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
            phonemes = _say(words, place, next_sound, british) or guess(words[place])
            said[owners[place]] = phonemes + said[owners[place]]
            next_sound = phonemes.lstrip(STRESS_MARKS)[:1]
        elif words[place] in _PHRASE_ENDS:
            next_sound = ""
        elif words[place].isalpha():
            next_sound = words[place][0]
    return said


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
