"""Catches a take that repeats, skips or runs on, by its length, and has it made again."""

import dataclasses
from collections.abc import Callable

from engine.audio.spec import SAMPLE_RATE
from engine.models.controls import Controls
from engine.models.protocol import Rendered
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters
from engine.text.prepare import Chunk

NUM_RETAKES = 2
_LETTERS_PER_DIGIT = 4
_SHORTEST = 0.55  # Of the usual length.
_LONGEST = 1.5
_SPARE_S = 0.6
_SEED_STEP = 1_000_003  # Far from the next seeds, which users and chapters try.


def usual_length_s(text: str, language: str) -> float:
    """Return about how long a person takes to read a text."""
    letters = bare_letters(text).replace(" ", "")
    num_digits = sum(map(str.isdigit, letters))
    return (len(letters) + (_LETTERS_PER_DIGIT - 1) * num_digits) / get_language(language).letters_per_s


def length_error_s(duration_s: float, usual_s: float) -> float:
    """Return by how much a take is longer (above 0) or shorter (below 0) than any likely reading. A likely one is 0."""
    return duration_s - min(max(duration_s, _SHORTEST * usual_s), _LONGEST * usual_s + _SPARE_S)


def retake_if_unlikely(
    first: Rendered, chunk: Chunk, controls: Controls, render: Callable[[Controls], Rendered]
) -> Rendered:
    """Return the first take of a likely length, trying other seeds. If none is, return the nearest, with a doubt."""
    usual_s = usual_length_s(chunk.spoken, chunk.language) / controls.speed

    def error_s(take: Rendered) -> float:
        return length_error_s(len(take.samples) / SAMPLE_RATE, usual_s)

    takes = [first]
    while error_s(takes[-1]) and len(takes) <= NUM_RETAKES:
        seed = (controls.seed + len(takes) * _SEED_STEP) % 2**32
        takes.append(render(dataclasses.replace(controls, seed=seed)))
    best = min(takes, key=lambda take: abs(error_s(take)))
    if not error_s(best):
        return best
    fault = "repeat itself or run on" if error_s(best) > 0 else "skip words"
    lengths = f"{len(best.samples) / SAMPLE_RATE:.1f} s where its text needs about {usual_s:.1f} s"
    return dataclasses.replace(best, doubt=f"may {fault} (the best of {len(takes)} takes lasts {lengths})")
