"""Times a step of refining."""

import itertools
import statistics
import time
from pathlib import Path

from engine.models.voice import read_voice
from engine.training.tasks.finetune.refining import refine_voice

_WARM_UP_STEPS = 6


def step_time_s(voice_file: Path, folder: Path, num_steps: int) -> float:
    """Return the median time between the progress reports of two steps. The run is kept in `folder`."""
    voice = read_voice(voice_file)
    assert voice.reference
    ends: list[float] = []

    def progress(fraction: float, message: str) -> None:
        if message.startswith("Step"):
            ends.append(time.perf_counter())

    refine_voice(voice.reference, voice.name, voice.consent, folder, progress, max_steps=_WARM_UP_STEPS + num_steps)
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(ends[_WARM_UP_STEPS - 1 :]))
