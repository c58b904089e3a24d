"""Text in a language that Swara has no rules for, which a model trained on it reads as it is written."""

import re
import textwrap
import unicodedata

from engine.errors import SwaraError
from engine.text.languages.registry import get_language
from engine.text.prepare import Chunk, PreparedText, check_length, prepare_text


def prepare_plain(text: str, language: str, max_chars: int) -> PreparedText:
    """Split `text` into sentences, and those into parts of at most `max_chars`, without changing a word."""
    check_length(text)
    chunks = []
    for sentence in re.split(r"(?<=[.?!。])\s+|\n\s*\n", unicodedata.normalize("NFC", text)):
        parts = [part for part in textwrap.wrap(sentence, max_chars) if any(map(str.isalnum, part))]
        chunks += [Chunk(part, part, language, "sentence" if part is parts[-1] else "word") for part in parts]
    if not chunks:
        raise SwaraError("There is nothing to speak: the text has no words.")
    return PreparedText(tuple(chunks), (), ())


def spoken_form(text: str, language: str) -> str:
    """Return all that is said for `text`. In a language with no rules, that is the text itself."""
    if not get_language(language).has_rules:
        return text
    return " ".join(chunk.spoken for chunk in prepare_text(text, language).chunks)


def bare_letters(spoken: str) -> str:
    """Return what a recogniser should write: no case or punctuation, and Hangul as its letters."""
    words = re.sub("['’]", "", spoken.lower())
    kept = (char if unicodedata.category(char)[0] in "LMN" else " " for char in words)
    return " ".join(unicodedata.normalize("NFD", "".join(kept)).split())
