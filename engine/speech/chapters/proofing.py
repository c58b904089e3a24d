"""Finds the words of a sentence that a recogniser does not hear in its take."""

import math

import numpy as np
from rapidfuzz.distance import Levenshtein

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress
from engine.text.plain import bare_letters, spoken_form
from engine.text.prepare import Chunk

_MIN_HEARD = 0.35  # Of a word's letters. A recogniser may spell it another way.
_MIN_LETTERS = 3  # A shorter word counts only beside another that is lost.


def proof(chunk: Chunk, samples: Samples, progress: Progress) -> tuple[str, tuple[str, ...]]:
    """Return what was heard, and the words that were not."""
    whisper = load_whisper("base" if chunk.language == "en" else "small", progress)
    parts = np.array_split(samples, math.ceil((len(samples) + 1) / SAMPLE_RATE / WINDOW_S))
    heard = " ".join(whisper.transcribe(part, chunk.language).text for part in parts)
    return heard, lost_words(chunk, heard)


def lost_words(chunk: Chunk, heard: str) -> tuple[str, ...]:
    """A word in the other script is not judged, since Whisper writes a sentence in one."""
    try:
        heard = spoken_form(heard, chunk.language)
    except SwaraError:
        heard = ""
    words = bare_letters(chunk.spoken).split()
    owners = np.repeat(np.arange(len(words)), list(map(len, words)))
    found = np.zeros(len(words))
    for start, _, size in Levenshtein.opcodes(
        "".join(words), bare_letters(heard).replace(" ", "")
    ).as_matching_blocks():
        np.add.at(found, owners[start : start + size], 1)
    is_lost = [
        count < _MIN_HEARD * len(word) and word.isascii() == (chunk.language == "en")
        for word, count in zip(words, found, strict=True)
    ]
    return tuple(
        word
        for n, word in enumerate(words)
        if is_lost[n] and (len(word) >= _MIN_LETTERS or sum(is_lost[max(0, n - 1) : n + 2]) > 1 or not heard)
    )
