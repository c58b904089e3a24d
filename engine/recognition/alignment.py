"""Finds when each word of a known text is said, by forced alignment with wav2vec2's letters."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
import torchaudio

from engine.audio.analysis.activity import Span
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.recognition.matching import spell
from engine.recognition.wav2vec2 import FRAME_S, LETTERS, load_wav2vec2
from engine.runtime.progress import Progress, ignore_progress


def align_words(
    samples: Samples, words: Sequence[str], language: str, progress: Progress = ignore_progress
) -> list[Span]:
    """Return each word's start and end. Audio that is too short for its words is shared out by their lengths."""
    if not words:
        return []
    spellings = [spell(word, language).strip().upper() + " " for word in words]
    letters = "".join(spellings)
    edges = np.cumsum([0, *map(len, spellings)])
    duration_s = len(samples) / SAMPLE_RATE
    scores = load_wav2vec2(progress).letter_scores(samples)
    num_repeats = sum(first == second for first, second in itertools.pairwise(letters))  # A blank must part each.
    if len(scores) < len(letters) + num_repeats:
        return list(itertools.pairwise((edges / edges[-1] * duration_s).tolist()))

    targets = torch.tensor([[LETTERS.index(letter) for letter in letters]])
    path, path_scores = torchaudio.functional.forced_align(scores[None], targets)
    timed_letters = torchaudio.functional.merge_tokens(path[0], path_scores[0])
    spans = []
    for start, end in itertools.pairwise(edges):
        last = max(start, end - 2)  # The space after a word is not part of it.
        spans.append((timed_letters[start].start * FRAME_S, min(timed_letters[last].end * FRAME_S, duration_s)))
    return spans
