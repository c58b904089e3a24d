"""Spoken words to Kokoro's symbols, one entry a word."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from engine.text.phonemes import espeak
from engine.text.phonemes.espeak import Accent
from engine.text.phonemes.kokoro_symbols import to_kokoro
from engine.text.phonemes.word_boundaries import split_clause
from engine.text.scripts import DEVANAGARI, LATIN, plain_devanagari, plain_latin

# espeak-ng cuts a word short at 160 bytes, and a clause when its own buffers fill.
_MAX_RUN_LETTERS = 32
_MAX_CLAUSE_LETTERS = 200

_PART = re.compile(
    f"(?P<latin>(?:[0-9{LATIN}]|(?<=[{LATIN}])['-](?=[{LATIN}])){{1,{_MAX_RUN_LETTERS}}})"
    f"|(?P<devanagari>[{DEVANAGARI}०-९]{{1,{_MAX_RUN_LETTERS}}})"
    r"|\.{3,}|-{2,}|^-$|."
)
_PUNCTUATION = {mark: mark for mark in ";:,.!?—…()“”"} | {
    "।": ".", "॥": ".", "|": ".", "–": "—", "[": "(", "]": ")", "«": "“", "»": "”",
}  # fmt: skip
_QUOTES = "“”"

# Spellings that lead espeak-ng to the right sound.
_RESPELLINGS = {
    "lakh": "lahk", "lakhs": "lahks", "paise": "pie-say", "paisa": "pie-sah", "rupee": "roopee", "xi": "shee",
    "vi": "vye", "shh": "shush", "swara": "swahra",
}  # fmt: skip
_LETTER_NAMES = {"A": "eigh", "A's": "eighs", "I": "eye", "I's": "eyes"}
_WEAK_ARTICLES = {("a", "ə"): "ɐ", ("an", "ən"): "ɐn", ("the", "ðɪ"): "ði"}


@dataclass(frozen=True)
class PhonemeWord:
    """A word as spoken, and its Kokoro symbols with the punctuation next to it."""

    text: str
    phonemes: str


@dataclass
class _Part:
    """A run of letters in one script, or (with no accent) a punctuation mark."""

    word_index: int
    text: str
    accent: Accent | None
    phonemes: str = ""


def phonemize(spoken: str, british: bool = False) -> tuple[PhonemeWord, ...]:
    """Return one entry for each word of `spoken.split()`. Latin letters are read as English, Devanagari as Hindi.

    `spoken` is meant to come from `prepare_text`, which has put symbols into words or warned of them.
    """
    words = spoken.split()
    parts = [part for index, word in enumerate(words) for part in _parts(index, word, "en" if british else "en-us")]
    for accent, clause in _clauses(parts):
        _transcribe_clause(clause, accent)
    phonemes = [""] * len(words)
    for part in parts:
        phonemes[part.word_index] += part.phonemes
    return tuple(map(PhonemeWord, words, phonemes))


def _parts(word_index: int, word: str, english: Accent) -> Iterator[_Part]:
    word = unicodedata.normalize("NFC", re.sub("[\u00ad\u200b-\u200d]", "", word)).replace("’", "'")
    after_letters = False
    for match in _PART.finditer(word):
        text = match.group()
        if match.lastgroup == "latin":
            yield _Part(word_index, plain_latin(text), english)
        elif match.lastgroup == "devanagari":
            if letters := plain_devanagari(text):
                yield _Part(word_index, letters, "hi")
        elif text == '"':
            yield _Part(word_index, text, None, "”" if after_letters else "“")
        elif text.startswith("..."):
            yield _Part(word_index, text, None, "…")
        elif text.startswith("--") or word == "-":
            yield _Part(word_index, text, None, "—")
        elif text in _PUNCTUATION:
            yield _Part(word_index, text, None, _PUNCTUATION[text])
        after_letters = after_letters or match.lastgroup is not None


def _clauses(parts: list[_Part]) -> Iterator[tuple[Accent, list[_Part]]]:
    """Group the runs of letters that have neither a pause nor a change of script between them."""
    clause: list[_Part] = []
    accent: Accent | None = None
    num_letters = 0
    for part in parts:
        if part.accent is None and part.phonemes in _QUOTES:
            continue
        if part.accent != accent or num_letters > _MAX_CLAUSE_LETTERS:
            if accent:
                yield accent, clause
            clause, accent, num_letters = [], part.accent, 0
        clause.append(part)
        num_letters += len(part.text) + 1
    if accent:
        yield accent, clause


def _transcribe_clause(clause: list[_Part], accent: Accent) -> None:
    words = [part.text for part in clause]
    spellings = [
        _LETTER_NAMES[word] if _is_letter_name(words, index) else _RESPELLINGS.get(word.lower(), word)
        for index, word in enumerate(words)
    ]
    together, *alone = (to_kokoro(ipa, accent) for ipa in espeak.transcribe([" ".join(spellings), *spellings], accent))
    for part, phonemes in zip(clause, split_clause(together, alone), strict=True):
        part.phonemes = _WEAK_ARTICLES.get((part.text.lower(), phonemes), phonemes)


def _is_letter_name(words: list[str], index: int) -> bool:
    """Tell the letters in "F B I" and "plan A is" from the pronoun and the article."""
    word = words[index]
    if word not in _LETTER_NAMES:
        return False
    before = words[index - 1] if index else ""
    after = words[index + 1] if index + 1 < len(words) else ""
    if word.endswith("'s") or any(re.fullmatch("[A-Z](?:'s)?", neighbour) for neighbour in (before, after)):
        return True
    return word == "A" and bool(before) and not after[:1].isupper()
