"""Times a step of refining, on an idle computer and beside a busy process."""

import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from engine.models.voice import read_voice
from engine.training.tasks.finetune.refining import refine_voice

_WARM_UP_STEPS = 6
_STEPS_PER_TURN = 5


def step_times_s(voice_file: Path, folder: Path, num_steps: int) -> tuple[float, float]:
    """Return the mean time of a step alone and beside a busy process, which take turns. The run is kept in `folder`."""
    voice = read_voice(voice_file)
    assert voice.reference
    ends: list[float] = []
    is_busy = [
        step >= _WARM_UP_STEPS and (step - _WARM_UP_STEPS) // _STEPS_PER_TURN % 2 == 1
        for step in range(_WARM_UP_STEPS + 2 * num_steps + 1)
    ]

    def progress(fraction: float, message: str) -> None:
        if not message.startswith("Step"):
            return
        ends.append(time.perf_counter())
        if not is_busy[len(ends)]:
            running.close()
        elif not is_busy[len(ends) - 1]:
            running.callback(running.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)

    with ExitStack() as running:
        refine_voice(voice.reference, voice.name, voice.consent, folder, progress, max_steps=len(is_busy) - 1)
    steps = list(zip(np.diff(ends, prepend=0), is_busy, strict=False))[_WARM_UP_STEPS:]
    idle_s, busy_s = (
        statistics.fmean(seconds for seconds, busy in steps if busy == wanted) for wanted in (False, True)
    )
    return idle_s, busy_s
