"""Swara against onnxruntime fp32, in interleaved rounds: `python -m benchmarks.speed CLIP`. Use an idle computer."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.holding import HOLDS, describe_processor, held_environment


def print_table(arguments: argparse.Namespace, folder: Path) -> None:
    from benchmarks.speed.refining import step_times_s
    from benchmarks.speed.rounds import Rounds
    from engine.audio.io.decode import decode
    from engine.voices.library import resolve_voice

    other = resolve_voice(arguments.voice) if arguments.voice else None
    rounds = Rounds(decode(arguments.clip).samples, folder, other)
    measured = [rounds.measure(index) for index in range(arguments.rounds + 1)][1:]  # The first loads the models.
    for name in measured[0]:
        values = [figures[name] for figures in measured]
        print(f"{name:64}{statistics.median(values):5.2f} ({min(values):.2f} to {max(values):.2f})", flush=True)
    if arguments.steps:
        step_s, busy_s = step_times_s(rounds.voice_file, folder / "refining", arguments.steps)
        print(f"{'Refining beside a busy process, against an idle computer':64}{busy_s / step_s:5.2f}")
        print(f"{'Seconds for a step of refining':64}{step_s:5.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="13 s or more of English speech")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--voice", help="also time this voice, such as a refined one")
    parser.add_argument("--hold", choices=HOLDS, default=HOLDS[0], help="what is held to AVX2, where there is more")
    parser.add_argument(
        "--steps", type=int, default=20, help="of refining, alone and beside a busy process; 0 leaves it out"
    )
    parser.add_argument("--is_held", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if 0 < arguments.steps < 5:
        parser.error("--steps is 0, or at least 5")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.is_held:
            print_table(arguments, Path(folder))
            return
        environment, how = held_environment(arguments.hold, Path(folder))
        print(f"{describe_processor()}, {how}", flush=True)
        command = [sys.executable, "-m", "benchmarks.speed", *sys.argv[1:], "--is_held"]
        sys.exit(subprocess.run(command, env=environment).returncode)


if __name__ == "__main__":
    main()
