"""Refines a voice with the `engine` of the working folder, a step for each line of input, and prints each step's time.

It is run as `python stepper.py VOICE`, so that it can also drive an earlier commit.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from engine.models.voice import read_voice
from engine.runtime.progress import ignore_progress
from engine.training.tasks.finetune.objective import Adaptation
from engine.training.tasks.finetune.refining import refine_voice


def main() -> None:
    voice = read_voice(Path(sys.argv[1]))
    assert voice.reference
    forward = Adaptation.forward
    started = time.perf_counter()

    def forward_when_told(objective: Adaptation, *arguments: Any) -> Any:
        nonlocal started
        if objective.training:
            print(time.perf_counter() - started, flush=True)
            if not sys.stdin.readline():
                sys.exit()
            started = time.perf_counter()
        return forward(objective, *arguments)

    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Adaptation, "forward", forward_when_told):
        refine_voice(voice.reference, voice.name, voice.consent, Path(folder), ignore_progress, max_steps=1000)


if __name__ == "__main__":
    main()
