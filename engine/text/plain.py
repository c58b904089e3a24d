"""Text in any language, with normalisation rules or without: chunking, the spoken form, and letters for ASR.

A model that was trained on a language without rules reads it as it is written.
"""

import bisect
import dataclasses
import itertools
import re
import textwrap
import unicodedata

from engine.errors import SwaraError
from engine.text.languages.registry import detect_language, detect_plain_language, get_language
from engine.text.left_out import has_words
from engine.text.marks import read_marks
from engine.text.prepare import Chunk, PreparedText, check_length, pauses_between, prepare_text


def prepare_plain(text: str, language: str, max_chars: int) -> PreparedText:
    """Split `text` into sentences, and those into parts of at most `max_chars`, without changing a word.

    Of the marks, only pauses are followed.
    """
    check_length(text)
    marked = read_marks(text)
    content = marked.content
    edges = [0, *(bisect.bisect_left(content.origins, pause.offset) for pause in marked.pauses), len(content.text)]
    chunks = []
    nums_pauses_before = []
    for num_pauses_before, (start, end) in enumerate(itertools.pairwise(edges)):
        for sentence in re.split(r"(?<=[.?!。])\s+|\n\s*\n", unicodedata.normalize("NFC", content.text[start:end])):
            parts = [part for part in textwrap.wrap(sentence, max_chars) if has_words(part)]
            chunks += [Chunk(part, part, language, "sentence" if part is parts[-1] else "word") for part in parts]
            nums_pauses_before += [num_pauses_before] * len(parts)
    if not chunks:
        raise SwaraError("There is nothing to speak: the text has no words.")
    lead_s, *pauses_s = pauses_between(marked.pauses, nums_pauses_before)
    paused = (dataclasses.replace(chunk, pause_s=pause_s) for chunk, pause_s in zip(chunks, pauses_s, strict=True))
    return PreparedText(tuple(paused), tuple(dict.fromkeys(marked.warnings)), (), lead_s or 0.0)


def main_language(text: str) -> str:
    """Return the language that most of a text is spoken in, with reading rules or without, in any script."""
    if plain := detect_plain_language(text):
        return plain
    try:
        return detect_language(" ".join(chunk.spoken for chunk in prepare_text(text).chunks))
    except SwaraError:
        return detect_language(text)


def spoken_form(text: str, language: str) -> str:
    """Return all that is said for `text`. In a language with no rules, that is the text itself."""
    if not get_language(language).has_rules:
        return text
    return " ".join(chunk.spoken for chunk in prepare_text(text, language).chunks)


def bare_letters(spoken: str) -> str:
    """Normalise text for comparing with a transcript: no case or punctuation, and Hangul as its letters."""
    words = re.sub("['’]", "", spoken.lower())
    kept = (char if unicodedata.category(char)[0] in "LMN" else " " for char in words)
    return " ".join(unicodedata.normalize("NFD", "".join(kept)).split())
