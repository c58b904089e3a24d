"""Finds the words of a sentence that a recogniser does not hear in its take."""

import math

import numpy as np
from rapidfuzz.distance import Levenshtein

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters, spoken_form
from engine.text.prepare import Chunk

_MIN_HEARD = 0.35  # Of a word's letters. A recogniser may spell it another way.
_MIN_LETTERS = 3  # A shorter word counts only beside another that is lost.


def proof(chunk: Chunk, samples: Samples, progress: Progress) -> tuple[str, tuple[str, ...]]:
    """Transcribe a take. Return the transcription, and the words of `chunk` that it lacks."""
    whisper = load_whisper(get_language(chunk.language).recognition.whisper, progress)
    num_windows = math.ceil((len(samples) + 1) / SAMPLE_RATE / WINDOW_S)
    texts = [whisper.transcribe(window, chunk.language).text for window in np.array_split(samples, num_windows)]
    transcription = " ".join(texts)
    return transcription, lost_words(chunk, transcription)


def lost_words(chunk: Chunk, transcription: str) -> tuple[str, ...]:
    """Return the words of `chunk` that a transcription lacks.

    A word in another script is not judged, since Whisper writes a sentence in one.
    """
    try:
        transcription = spoken_form(transcription, chunk.language)
    except SwaraError:
        transcription = ""
    words = bare_letters(chunk.spoken).split()
    is_lost = []
    for word, num_found in zip(words, _count_found_letters(words, transcription), strict=True):
        is_in_own_script = word.isascii() == (chunk.language == "en")
        is_lost.append(is_in_own_script and num_found < _MIN_HEARD * len(word))

    lost = []
    for index, word in enumerate(words):
        has_lost_neighbour = sum(is_lost[max(0, index - 1) : index + 2]) > 1
        if is_lost[index] and (len(word) >= _MIN_LETTERS or has_lost_neighbour or not transcription):
            lost.append(word)
    return tuple(lost)


def _count_found_letters(words: list[str], transcription: str) -> np.ndarray:
    """Return how many of each word's letters the transcription has, in order."""
    word_of_letter = np.repeat(np.arange(len(words)), [len(word) for word in words])
    opcodes = Levenshtein.opcodes("".join(words), bare_letters(transcription).replace(" ", ""))
    counts = np.zeros(len(words))
    for start, _, size in opcodes.as_matching_blocks():
        np.add.at(counts, word_of_letter[start : start + size], 1)
    return counts
