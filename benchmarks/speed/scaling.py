"""How a book's speed grows with the cores: `python -m benchmarks.speed.scaling VOICE`."""

import argparse
import collections
import statistics
from unittest import mock

import torch

from benchmarks.speed import PARAGRAPH
from benchmarks.timing import timed
from engine.models.voice import Voice
from engine.runtime.progress import ignore_progress
from engine.speech.chapters import narration
from engine.speech.chapters.joining import duration_of
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import NARRATOR, read_turns
from engine.speech.chapters.unfinished import hidden_chapter
from engine.voices.library import resolve_voice

_NUM_PARAGRAPHS = 5


def narrating_rate(voice: Voice, num_threads: int, max_workers: int) -> float:
    """Return the seconds that a second of a chapter takes, with its takes stored."""
    torch.set_num_threads(num_threads)
    turns = read_turns("\n\n".join([PARAGRAPH] * _NUM_PARAGRAPHS), is_script=False)
    plan, voices = plan_chapter(turns, {NARRATOR: voice}, ReadingOptions(), ignore_progress)
    with hidden_chapter(plan, voices) as chapter, mock.patch.object(narration, "MAX_WORKERS", max_workers):
        seconds, _ = timed(narration.narrate, chapter, ignore_progress)
        return seconds / duration_of(chapter, range(len(plan.lines)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voice")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    voice = resolve_voice(arguments.voice)
    cores = torch.get_num_threads()
    ways = {
        "one core": (1, 1),
        f"{cores} cores on one sentence": (cores, 1),
        f"{cores} cores on several sentences": (cores, narration.MAX_WORKERS),
    }
    narrating_rate(voice, cores, narration.MAX_WORKERS)  # This loads everything.
    rates = collections.defaultdict(list)
    for _ in range(arguments.rounds):
        for name, way in ways.items():
            rates[name].append(narrating_rate(voice, *way))
    for name, own in rates.items():
        gain = statistics.median(alone / rate for alone, rate in zip(rates["one core"], own, strict=True))
        print(f"{name}: {statistics.median(own):.3f} s for a second of speech, {gain:.2f} times as fast as one core")


if __name__ == "__main__":
    main()
