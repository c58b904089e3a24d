"""A step of refining, against that of an earlier commit."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIRST_FEATURE_LOSS = "8f6b412"  # The first commit that refined with the feature loss.
_ROOT = Path(__file__).parents[2]
_WARM_UP_STEPS = 6
_SETTLE_S = 0.1  # Idle threads spin for a moment.


def step_times_s(voice_file: Path, commit: str, num_steps: int) -> tuple[float, float]:
    """Return the mean step of this code and of a commit's. The two take turns, on the same examples."""
    with tempfile.TemporaryDirectory() as earlier, contextlib.ExitStack() as stack:
        archive = subprocess.run(["git", "archive", commit], cwd=_ROOT, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x"], cwd=earlier, input=archive, check=True)
        steppers = [stack.enter_context(_start(root, voice_file)) for root in (_ROOT, Path(earlier))]
        for stepper in steppers:
            _read_seconds(stepper)
        rounds = [[_step(stepper) for stepper in steppers] for _ in range(_WARM_UP_STEPS + num_steps)]
    now_s, earlier_s = map(sum, zip(*rounds[_WARM_UP_STEPS:], strict=True))
    return now_s / num_steps, earlier_s / num_steps


def _start(root: Path, voice_file: Path) -> subprocess.Popen[str]:
    command = [sys.executable, "-P", str(Path(__file__).with_name("stepper.py")), str(voice_file)]
    environment = os.environ | {"PYTHONPATH": str(root)}
    return subprocess.Popen(
        command, cwd=root, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def _step(stepper: subprocess.Popen[str]) -> float:
    time.sleep(_SETTLE_S)
    print(file=stepper.stdin, flush=True)
    return _read_seconds(stepper)


def _read_seconds(stepper: subprocess.Popen[str]) -> float:
    assert stepper.stdout
    return float(stepper.stdout.readline())
