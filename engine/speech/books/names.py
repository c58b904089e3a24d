"""Finds a book's names and rare words, which are the ones most likely to be said wrongly."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from engine.text.g2p import phonemize
from engine.text.languages.registry import languages_by_script
from engine.text.prepare import NothingToSpeak, prepare_text
from engine.text.pronunciations import load_pronunciations

MAX_NAMES = 500
_MIN_LETTERS = 3


@dataclass(frozen=True)
class Name:
    written: str
    count: int


def find_names(texts: Iterable[str]) -> list[Name]:
    """Return the words that their language does not count as ordinary, the most frequent first."""
    text = re.sub(r"'s\b", "", "\n".join(texts).replace("’", "'"))
    names: list[Name] = []
    for script, languages in languages_by_script().items():
        checks = [language.is_ordinary_word for language in languages if language.is_ordinary_word]
        spellings: dict[str, Counter[str]] = {}
        for word, count in Counter(re.findall(script.word, text)).items():
            spellings.setdefault(word.lower(), Counter())[word] = count
        inside = Counter(re.findall(f"(?<=[{script.characters},;] ){script.word}", text))
        for key, counts in spellings.items():
            written = counts.most_common(1)[0][0]
            # An ordinary word is a name too where it keeps its capital inside sentences, as "Rose" does.
            is_used_as_name = written.istitle() and "'" not in key and inside[written] > max(1, inside[key])
            is_rare = bool(checks) and not any(is_ordinary(key if key in counts else written) for is_ordinary in checks)
            if len(key) >= _MIN_LETTERS and (is_rare or is_used_as_name):
                names.append(Name(written, counts.total()))
    return sorted(names, key=lambda name: (-name.count, name.written))[:MAX_NAMES]


def how_said(word: str) -> str:
    """Return the phonemes that a word is said with, by the pronunciation list as it is now."""
    try:
        chunks = prepare_text(word, None, load_pronunciations()).chunks
    except NothingToSpeak:
        return ""
    return " ".join(said.phonemes for chunk in chunks for said in phonemize(chunk.spoken, None, chunk.language))
