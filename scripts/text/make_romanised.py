"""Makes the two `assets/romanised_*.json.gz`: `python -m scripts.text.make_romanised TEXT_SETS`.

The words and their frequencies are from wordfreq, wikipron and Dakshina. How sounds are spelled is counted in Dakshina.
"""

import math
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

import wordfreq

from engine.text.languages.hi.phonemes import SCHWA, kept_schwas, units_of
from engine.text.languages.hi.romanised import finding, spelling
from engine.text.languages.hi.romanised.spelling import FIRST_SOUND, best_spelling, known_word, skeleton
from engine.text.tables import save_table
from scripts.text.sets import hindi_pronunciations, is_held_out, romanisations

_GRAMMAR_WORDS = Path(__file__).with_name("hindi_grammar_words.txt")
_SILENT = "∅"  # An inherent vowel that is not said.
# Each sound's possible spellings, the usual one first. A dot stands for no letter.
_POSSIBLE = {
    "क": "k q", "क़": "q k", "ख": "kh k", "ख़": "kh k", "ग": "g gh", "ग़": "g gh", "घ": "gh g", "ङ": "n", "च": "ch c chh",
    "छ": "chh ch", "ज": "j z", "ज़": "z j", "झ": "jh z j", "ञ": "n y", "ट": "t th tt", "ठ": "th t tth", "ड": "d dh dd r",
    "ड़": "d r dh", "ढ": "dh d rh", "ढ़": "dh rh d r", "ण": "n", "त": "t th", "थ": "th t", "द": "d dh", "ध": "dh d",
    "न": "n", "प": "p", "फ": "ph f", "फ़": "f ph", "ब": "b bh", "भ": "bh b", "म": "m",
    "य": "y i .", "र": "r", "ल": "l ll", "व": "v w o u", "श": "sh s", "ष": "sh s", "स": "s sh ss", "ह": "h .",
    "जञ": "g", "अ": "a e", "आ": "a aa", "इ": "i e ee y", "ई": "i ee e ii y ie", "उ": "u oo o", "ऊ": "u oo o uu",
    "ऋ": "ri ru r", "ए": "e ey ei ay ai ae a", "ऐ": "ai e ae ei ay a", "ओ": "o oo ou", "औ": "au ou o ao aw ow",
    "ऑ": "o a au", "ं": "n m .", "ँ": "n . m", "ः": "h .", SCHWA: "a e . u o aa", _SILENT: ". a",
}  # fmt: skip
_VOWELS = "अआइईउऊऋएऐओऔऑ" + SCHWA
_SMOOTHING = 0.01  # Of the counts of a sound in any place. People who chat are less careful than Dakshina's writers.
_LISTED_FREQUENCY = 3e-7  # For a word that wordfreq lacks.
_NUM_ENGLISH = 40_000
_MAX_LEAD = 10.0  # An English word whose Hindi is less likely by more than this is never taken for Hindi.


def sounds_of(word: str) -> list[str]:
    """Return a word's sounds. After a space, each names what about its place changes how it is spelled."""
    units = units_of(word)
    kept = iter(kept_schwas(units))
    units = [unit if unit != SCHWA or next(kept) else _SILENT for unit in units]
    last = len(units) - (2 if units[-1] in (_SILENT, "ं", "ँ") else 1)
    sounds = []
    for place, unit in enumerate(units):
        before = units[place - 1] if place else ""
        after = "".join(units[place + 1 : place + 3])
        notes = ["first"] if place == 0 else ["last"] if place >= last else []
        if unit in _VOWELS and before and before in _VOWELS + _SILENT:
            notes.append("glide")
        elif (
            unit in _POSSIBLE
            and after[:1] in _POSSIBLE
            and _POSSIBLE[unit][0] == _POSSIBLE[after[0]][0]
            and unit not in _VOWELS
        ):
            notes.append("doubled")
        elif unit == SCHWA and (before == "ह" or after.startswith("ह")):
            notes.append("by-h")
        sounds.append(" ".join(["जञ" if unit + after[:1] == "जञ" else unit, *notes]))
    return sounds


def possible_spellings(sound: str) -> list[str]:
    unit, *notes = sound.split()
    spellings = [letters.strip(".") for letters in _POSSIBLE[unit].split()]
    if "glide" in notes:
        spellings += ["y" + letters for letters in spellings[:3]]
    if unit not in _VOWELS and unit not in (_SILENT, "ं", "ँ") and "first" not in notes:
        spellings.append(spellings[0] + spellings[0][-1])  # As in "darr".
    if "doubled" in notes:
        spellings.append("")
    return [letters for letters in dict.fromkeys(spellings) if letters or "first" not in notes]


def count_spellings(pairs: list[tuple[list[str], str, int]], sounds: list[str]) -> dict[str, dict[str, float]]:
    """Return the log probability of each spelling of each sound, by two rounds of Viterbi training."""
    table = {sound: {x: -float(rank) for rank, x in enumerate(possible_spellings(sound))} for sound in sounds}
    for _ in range(2):
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for own_sounds, latin, count in pairs:
            _, used = best_spelling([table[sound] for sound in own_sounds], latin)
            for sound, letters in zip(own_sounds, used, strict=False):
                counts[sound][letters] += count
        for sound, spellings in table.items():
            floor = 0.3 + _SMOOTHING * counts[sound].total() / len(spellings)
            smoothed = {x: counts[sound][x] + floor + (3 if rank == 0 else 0) for rank, x in enumerate(spellings)}
            table[sound] = {x: round(math.log(count / sum(smoothed.values())), 1) for x, count in smoothed.items()}
    return table


def word_frequencies(folder: Path, romanised_words: set[str]) -> dict[str, float]:
    """Return the frequency of each well-formed Hindi word."""
    frequencies = dict.fromkeys(hindi_pronunciations(folder), _LISTED_FREQUENCY / 2)
    frequencies |= dict.fromkeys(romanised_words, _LISTED_FREQUENCY)
    frequencies |= wordfreq.get_frequency_dict("hi")
    words = {unicodedata.normalize("NFC", word): value for word, value in frequencies.items()}
    starts_well = (word for word in words if re.match("[अ-ह]", word))
    return {word: words[word] for word in starts_well if all(unit in _POSSIBLE for unit in units_of(word))}


def make_words(folder: Path) -> None:
    """Write the table of known words, by their skeletons."""
    rows = [row for row in romanisations(folder) if not is_held_out(row[0])]
    frequencies = word_frequencies(folder, {word for word, _, _ in rows})
    sounds = {word: sounds_of(word) for word in frequencies}
    inventory = sorted({sound for own in sounds.values() for sound in own})
    spellings = count_spellings(
        [(sounds[word], latin, count) for word, latin, count in rows if word in sounds], inventory
    )

    code_of = {sound: chr(FIRST_SOUND + number) for number, sound in enumerate(inventory)}
    words = defaultdict(list)
    for word in sorted(frequencies, key=lambda word: (-frequencies[word], word)):
        usual = "".join(possible_spellings(sound)[0] for sound in sounds[word])
        codes = "".join(code_of[sound] for sound in sounds[word])
        words[skeleton(usual)].append(f"{word} {codes} {math.log(frequencies[word]):.1f}")
    first_letters = ["".join(sorted({letters[:1] for letters in spellings[sound]})) for sound in inventory]
    table = {"words": words, "spellings": [spellings[sound] for sound in inventory], "first_letters": first_letters}
    save_table(spelling.TABLE, table)


def grammar_words() -> dict[str, tuple[str, float]]:
    """Return the Devanagari of each way to type a grammar word, and its log probability."""
    lines = [line for line in _GRAMMAR_WORDS.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    typed = {}
    for entry in " | ".join(lines).split(" | "):
        word, *spellings = entry.split()
        frequency = max(wordfreq.word_frequency(word, "hi"), 2e-4)  # In talk, all of them are at least this common.
        for rank, latin in enumerate(spellings):
            share = 0.7 if rank == 0 else 0.3 / rank**2
            typed[latin] = (word, round(math.log(frequency * share), 1))
    return typed


def make_odds() -> None:
    """Write the table of common English words, each with its log probability as English and as Hindi."""
    english = {}
    for word in wordfreq.top_n_list("en", _NUM_ENGLISH):
        if word.isascii() and word.isalpha():
            own = round(math.log(wordfreq.word_frequency(word, "en")), 1)
            hindi = known_word(word)
            is_rival = hindi is not None and hindi.log_probability > own - _MAX_LEAD
            english[word] = (own, round(hindi.log_probability, 1) if hindi and is_rival else None)
    save_table(finding.TABLE, {"english": english, "grammar": grammar_words()})


if __name__ == "__main__":
    make_words(Path(sys.argv[1]))
    make_odds()
