"""Text in a language that Swara has no rules for, which a model trained on it reads as it is written."""

import re
import textwrap
import unicodedata

from engine.errors import SwaraError
from engine.text.prepare import MAX_TEXT_CHARS, Chunk, PreparedText, prepare_text

READ_LANGUAGES = ("en", "hi")


def prepare_plain(text: str, language: str, max_chars: int) -> PreparedText:
    if len(text) > MAX_TEXT_CHARS:
        raise SwaraError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Split it up.")
    chunks = []
    for sentence in re.split(r"(?<=[.?!。])\s+|\n\s*\n", unicodedata.normalize("NFC", text)):
        parts = [part for part in textwrap.wrap(sentence, max_chars) if any(map(str.isalnum, part))]
        chunks += [Chunk(part, part, language, "sentence" if part is parts[-1] else "word") for part in parts]
    if not chunks:
        raise SwaraError("There is nothing to speak: the text has no words.")
    return PreparedText(tuple(chunks), (), ())


def spoken_form(text: str, language: str) -> str:
    if language not in READ_LANGUAGES:
        return text
    return " ".join(chunk.spoken for chunk in prepare_text(text, language).chunks)


def bare_letters(spoken: str) -> str:
    """Return what a recogniser should write: no case or punctuation, and Hangul as its letters."""
    kept = (char if unicodedata.category(char)[0] in "LMN" else " " for char in re.sub("['’]", "", spoken.lower()))
    return " ".join(unicodedata.normalize("NFD", "".join(kept)).split())
