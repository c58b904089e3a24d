"""Grapheme-to-phoneme conversion (G2P): spoken words to phonemes in Swara's notation, one entry a word.

espeak-ng is given a clause at a time, in which it joins some words ("of the") and splits others ("McDonald"). The word
boundaries are found by aligning the clause with the same words transcribed one at a time.

`with_phrase_breaks` adds phrase breaks where a reader would breathe in a long run of words that has no punctuation.
"""

import dataclasses
import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engine.text.direction import Direction
from engine.text.languages.record import Language, Phonemiser
from engine.text.languages.registry import all_cues, language_of_word, language_of_words, languages_by_script
from engine.text.phonemes import espeak
from engine.text.phonemes.notation import STRESS_MARKS, VOWELS, Accent, DerivedAccent, to_notation
from engine.text.scripts import Script

_BOUNDARY = "|"
_DIACRITICS = STRESS_MARKS + "ːʰ\u0303"
# How far, in symbols, the alignment may stray from the diagonal.
_ALIGNMENT_BAND = 16
_GAP_COST = 2

# espeak-ng cuts a word short at 160 bytes, and a clause when its own buffers fill.
_MAX_RUN_LETTERS = 32
_MAX_CLAUSE_LETTERS = 200

_PUNCTUATION = {mark: mark for mark in ";:,.!?—…()“”"} | {
    "।": ".", "॥": ".", "|": ".", "–": "—", "[": "(", "]": ")", "«": "“", "»": "”",
}  # fmt: skip
_STRONG_FORMS = {"ɐ": "A", "ɐn": "æn", "ðə": "ði", "tə": "tu", "tʊ": "tu"}
_FIRST_VOWEL = re.compile(f"ˌ?([{''.join(sorted(VOWELS))}])")
_QUOTES = "“”"
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d]")

# About 19 symbols are said in a second.
_MAX_PHRASE_SYMBOLS = 80
_MIN_PHRASE_SYMBOLS = 22
_ENDS_PHRASE = re.compile("[;:,.!?—…][”)]*$")


@dataclass(frozen=True)
class PhonemeWord:
    """A word as spoken, and its phonemes with the punctuation next to it."""

    text: str
    phonemes: str


@dataclass
class _Part:
    """A run of letters in one script, or (with no phonemiser) a punctuation mark."""

    word_index: int
    text: str
    phonemiser: Phonemiser | None
    phonemes: str = ""


def phonemize(
    spoken: str, accent: str | None = None, language: str | None = None, directions: Sequence[Direction] = ()
) -> tuple[PhonemeWord, ...]:
    """Return one entry for each word of `spoken.split()`, each read in a language of its own script.

    `spoken` is meant to come from `prepare_text`, which has put symbols into words or warned of them. `language` is
    that of the sentence, and is detected if it is not given. It matters only where languages share a script.
    `accent` names one of a language's `other_accents`. A language that lacks it is said in its usual one.
    `directions` has one for each word, or none.
    """
    language = language or language_of_words(spoken)
    candidates = languages_by_script()
    words = spoken.split()
    parts = [part for index, word in enumerate(words) for part in _parts(index, word, candidates, language)]
    for phonemiser in {id(part.phonemiser): part.phonemiser for part in parts if part.phonemiser}.values():
        chosen = phonemiser.other_accents.get(accent or "", phonemiser.accent)
        own_parts = [part for part in parts if part.phonemiser is phonemiser]
        for part, said in zip(own_parts, _phonemize_parts(parts, phonemiser, chosen), strict=True):
            part.phonemes = said
    for index, own in itertools.groupby(parts, lambda part: part.word_index) if directions else ():
        _apply_direction([part for part in own if part.phonemiser], directions[index])
    phonemes = [""] * len(words)
    for part in parts:
        phonemes[part.word_index] += part.phonemes
    return tuple(map(PhonemeWord, words, phonemes))


def _apply_direction(parts: list[_Part], direction: Direction) -> None:
    """Give a word's runs of letters the phonemes that its mark holds, or the stress that emphasis needs."""
    if direction.phonemes is not None:
        for part in parts:
            part.phonemes = direction.phonemes if part is parts[0] else ""
    elif direction.emphasis > 0:
        for part in parts:
            if "ˈ" not in part.phonemes:
                strong = _STRONG_FORMS.get(part.phonemes, part.phonemes)
                part.phonemes = _FIRST_VOWEL.sub(r"ˈ\1", strong, count=1)


def _parts(
    word_index: int, word: str, candidates: dict[Script, list[Language]], sentence_language: str | None
) -> Iterator[_Part]:
    word = unicodedata.normalize("NFC", _INVISIBLE.sub("", word)).replace("’", "'")
    scripts = tuple(candidates)
    is_after_letters = False
    for match in _part_pattern(scripts).finditer(word):
        text = match.group()
        if match.lastindex is None:
            if mark := _punctuation(text, word, is_after_letters):
                yield _Part(word_index, text, None, mark)
            continue
        is_after_letters = True
        phonemiser = _phonemiser(text, candidates[scripts[match.lastindex - 1]], sentence_language)
        if phonemiser and phonemiser.plain_letters:
            text = phonemiser.plain_letters(text)
        if phonemiser and text:
            yield _Part(word_index, text, phonemiser)


@functools.lru_cache(maxsize=1)
def _part_pattern(scripts: tuple[Script, ...]) -> re.Pattern[str]:
    """Return a pattern for a run of letters, with a group for each script, or else for a mark."""
    runs = []
    for script in scripts:
        character = f"[{script.characters}{script.digits or '0-9'}]"
        if script.has_apostrophes:
            character += f"|(?<=[{script.characters}])['-](?=[{script.letters}])"
        runs.append(f"((?:{character}){{1,{_MAX_RUN_LETTERS}}})")
    return re.compile("|".join([*runs, r"\.{3,}|-{2,}|^-$|."]))


def _phonemiser(word: str, candidates: list[Language], sentence_language: str | None) -> Phonemiser | None:
    """Return the phonemiser of the word's language, or else the first that its script has."""
    own = language_of_word(word, candidates, sentence_language)
    return next((language.phonemiser for language in (own, *candidates) if language.phonemiser), None)


def _punctuation(text: str, word: str, is_after_letters: bool) -> str | None:
    if text == '"':
        return "”" if is_after_letters else "“"
    if text.startswith("..."):
        return "…"
    if text.startswith("--") or word == "-":
        return "—"
    return _PUNCTUATION.get(text)


def _phonemize_parts(parts: list[_Part], phonemiser: Phonemiser, accent: Accent | DerivedAccent) -> list[str]:
    """Return the phonemes of those parts of a sentence that are the phonemiser's."""
    if isinstance(accent, DerivedAccent):
        return list(map(accent.derive, *(_phonemize_parts(parts, phonemiser, source) for source in accent.sources)))
    if phonemiser.say_words:
        said = phonemiser.say_words([part.text if part.phonemiser else part.phonemes for part in parts], accent)
        return [phonemes for part, phonemes in zip(parts, said, strict=True) if part.phonemiser is phonemiser]
    return [phonemes for clause in _clauses(parts, phonemiser) for phonemes in _transcribe(clause, phonemiser, accent)]


def _clauses(parts: list[_Part], phonemiser: Phonemiser) -> Iterator[list[str]]:
    """Group a phonemiser's words that have neither a pause nor another language between them."""
    clause: list[str] = []
    num_letters = 0
    for part in parts:
        if part.phonemiser is None and part.phonemes in _QUOTES:
            continue
        if clause and (part.phonemiser is not phonemiser or num_letters > _MAX_CLAUSE_LETTERS):
            yield clause
            clause = []
            num_letters = 0
        if part.phonemiser is phonemiser:
            clause.append(part.text)
            num_letters += len(part.text) + 1
    if clause:
        yield clause


def _transcribe(words: list[str], phonemiser: Phonemiser, accent: Accent) -> list[str]:
    """Return espeak-ng's phonemes for each word of a clause."""
    transcriptions = espeak.transcribe([" ".join(words), *words], accent)
    together, *alone = (to_notation(ipa, accent) for ipa in transcriptions)
    said = _split_clause(together, alone)
    return list(map(phonemiser.post_process, words, said)) if phonemiser.post_process else said


def _split_clause(clause: str, alone: list[str]) -> list[str]:
    """Return the part of `clause` for each word, given each word's phonemes in isolation. No part has a space."""
    groups = clause.split()
    if len(groups) == len(alone) and all(word and " " not in word for word in alone):
        return groups
    reference = "".join(symbol for symbol in _BOUNDARY.join(alone) if symbol not in _DIACRITICS)
    positions = [index for index, symbol in enumerate(clause) if symbol not in _DIACRITICS] + [len(clause)]
    sounds = "".join(clause[index] for index in positions[:-1])
    cuts = [0]
    for sound_index in _boundary_positions(reference, sounds):
        cut = positions[sound_index]
        # A stress mark stands before its vowel, so it goes with the next word.
        cuts.append(cut - 1 if cut and clause[cut - 1] in STRESS_MARKS else cut)
    parts = [clause[start:end].strip() for start, end in zip(cuts, [*cuts[1:], len(clause)], strict=True)]
    return [(part or word).replace(" ", "") for part, word in zip(parts, alone, strict=True)]


def _substitution_cost(expected: str, found: str) -> float:
    if expected == found or (expected, found) == (_BOUNDARY, " "):
        return 0
    if expected in (_BOUNDARY, " ") or found == " ":
        return math.inf
    return 1 if (expected in VOWELS) == (found in VOWELS) else 3


def _boundary_positions(reference: str, sounds: str) -> list[int]:
    """Align by edit distance, and return where in `sounds` each boundary of `reference` falls."""
    band = _ALIGNMENT_BAND + abs(len(reference) - len(sounds))
    cost: dict[tuple[int, int], float] = {(0, 0): 0}
    came_from: dict[tuple[int, int], tuple[int, int]] = {}
    for row in range(len(reference) + 1):
        for column in range(max(0 if row else 1, row - band), min(len(sounds), row + band) + 1):
            step = _substitution_cost(reference[row - 1], sounds[column - 1]) if row and column else math.inf
            cost[row, column], came_from[row, column] = min(
                (cost.get((row - 1, column - 1), math.inf) + step, (row - 1, column - 1)),
                (cost.get((row - 1, column), math.inf) + _GAP_COST, (row - 1, column)),
                (cost.get((row, column - 1), math.inf) + _GAP_COST, (row, column - 1)),
            )
    boundaries = []
    cell = (len(reference), len(sounds))
    while cell != (0, 0):
        row, column = came_from[cell]
        if row < cell[0] and reference[row] == _BOUNDARY:
            boundaries.append(column)
        cell = (row, column)
    return boundaries[::-1]


def with_phrase_breaks(words: Sequence[PhonemeWord]) -> list[PhonemeWord]:
    """Add a comma to the phonemes of each word that a reader would breathe after. Its text stays as it is."""
    ends = [place + 1 for place, word in enumerate(words) if _ENDS_PHRASE.search(word.phonemes)]
    breathing = list(words)
    for start, end in itertools.pairwise([0, *ends, len(words)]):
        for place in _phrase_breaks(words, start, end):
            breathing[place] = dataclasses.replace(words[place], phonemes=words[place].phonemes + ",")
    return breathing


def _phrase_breaks(words: Sequence[PhonemeWord], start: int, end: int) -> Iterator[int]:
    """Divide a long run before the conjunction nearest its middle, and its parts likewise. Yield the words before."""
    offsets = list(itertools.accumulate(len(word.phonemes) + 1 for word in words[start:end]))
    if not offsets or offsets[-1] <= _MAX_PHRASE_SYMBOLS:
        return
    shorter_parts = {}
    for place, offset in enumerate(offsets[:-1], start):
        shorter_part = min(offset, offsets[-1] - offset)
        if shorter_part >= _MIN_PHRASE_SYMBOLS and _is_between_clauses(words[place].text, words[place + 1].text):
            shorter_parts[place] = shorter_part
    if shorter_parts:
        best = max(shorter_parts, key=shorter_parts.__getitem__)
        yield from _phrase_breaks(words, start, best + 1)
        yield best
        yield from _phrase_breaks(words, best + 1, end)


def _is_between_clauses(word: str, following: str) -> bool:
    """Return whether `following` starts a clause. In "of which" and "and when" it does not."""
    cues = all_cues()
    if re.fullmatch(cues.unfinished_endings, word) or re.fullmatch(cues.conjunctions, word.lower()):
        return False
    return re.fullmatch(cues.clause_openers, following.lower()) is not None
