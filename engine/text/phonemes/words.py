"""Spoken words to phonemes in Swara's notation, one entry a word."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from engine.text.languages.detection import language_of_word, language_of_words, languages_in
from engine.text.languages.record import Language, Phonemiser
from engine.text.languages.registry import scripts_with_rules
from engine.text.phonemes import espeak
from engine.text.phonemes.notation import Accent, DerivedAccent, to_notation
from engine.text.phonemes.word_boundaries import split_clause
from engine.text.scripts import Script

# espeak-ng cuts a word short at 160 bytes, and a clause when its own buffers fill.
_MAX_RUN_LETTERS = 32
_MAX_CLAUSE_LETTERS = 200

_PUNCTUATION = {mark: mark for mark in ";:,.!?—…()“”"} | {
    "।": ".", "॥": ".", "|": ".", "–": "—", "[": "(", "]": ")", "«": "“", "»": "”",
}  # fmt: skip
_QUOTES = "“”"
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d]")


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


def phonemize(spoken: str, accent: str | None = None, language: str | None = None) -> tuple[PhonemeWord, ...]:
    """Return one entry for each word of `spoken.split()`, each read in a language of its own script.

    `spoken` is meant to come from `prepare_text`, which has put symbols into words or warned of them. `language` is
    that of the sentence, and is detected if it is not given. It matters only where languages share a script.
    `accent` names one of a language's `other_accents`. A language that lacks it is said in its usual one.
    """
    language = language or language_of_words(spoken)
    candidates = {script: languages_in(script) for script in scripts_with_rules()}
    words = spoken.split()
    parts: list[_Part] = []
    for index, word in enumerate(words):
        parts += _parts(index, word, candidates, language)
    for phonemiser, clause in _clauses(parts):
        chosen = phonemiser.other_accents.get(accent or "", phonemiser.accent)
        for part, said in zip(clause, _transcribe([part.text for part in clause], phonemiser, chosen), strict=True):
            part.phonemes = said
    phonemes = [""] * len(words)
    for part in parts:
        phonemes[part.word_index] += part.phonemes
    return tuple(map(PhonemeWord, words, phonemes))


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


def _clauses(parts: list[_Part]) -> Iterator[tuple[Phonemiser, list[_Part]]]:
    """Group the runs of letters that have neither a pause nor a change of language between them."""
    clause: list[_Part] = []
    phonemiser: Phonemiser | None = None
    num_letters = 0
    for part in parts:
        if part.phonemiser is None and part.phonemes in _QUOTES:
            continue
        if part.phonemiser is not phonemiser or num_letters > _MAX_CLAUSE_LETTERS:
            if phonemiser:
                yield phonemiser, clause
            clause = []
            phonemiser = part.phonemiser
            num_letters = 0
        clause.append(part)
        num_letters += len(part.text) + 1
    if phonemiser:
        yield phonemiser, clause


def _transcribe(words: list[str], phonemiser: Phonemiser, accent: Accent | DerivedAccent) -> list[str]:
    """Return the phonemes of each word of a clause."""
    if isinstance(accent, DerivedAccent):
        return list(map(accent.derive, *(_transcribe(words, phonemiser, source) for source in accent.sources)))
    spellings = phonemiser.respell(words) if phonemiser.respell else words
    transcriptions = espeak.transcribe([" ".join(spellings), *spellings], accent)
    together, *alone = (to_notation(ipa, accent) for ipa in transcriptions)
    said = zip(words, split_clause(together, alone), strict=True)
    return [phonemiser.corrections.get((word.lower(), phonemes), phonemes) for word, phonemes in said]
