"""Checks and times a GPU: `python -m benchmarks.gpu [--clips DATASET] [--models FOLDER]`.

It downloads nothing. `checks` takes steps of each task and compares the GPU's output with the CPU's. `training`
prepares a corpus of mixed lengths, and trains `flow-200m` and `f5-finetune` on it beside F5-TTS's own step, if that
package is installed. `voice` times speaking, cloning and refining. With no GPU, it runs the same code at a small size
on the CPU. It exits 1 if a check fails.
"""

import argparse
import dataclasses
import importlib.util
import itertools
import math
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import torch
from torch import Tensor

from benchmarks.babble import write_babble
from benchmarks.corpus.prepare import make_corpus, time_preparing
from benchmarks.gpu_voice import Check, check_voice_on, report_voice_speed
from benchmarks.tasks.f5_step import BASE, FLOW_DEPTH, f5_audio_s_per_s, write_random_checkpoint
from benchmarks.tasks.step_speed import time_run
from engine.checkpoints.checkpoint import Manifest, write_checkpoint
from engine.corpus.loading.sampler import Position
from engine.models.controls import Controls
from engine.models.flow.model import FlowModel
from engine.models.flow.record import FLOW
from engine.models.voice import Voice
from engine.runtime.device import choose_device
from engine.runtime.progress import ignore_progress
from engine.runtime.ranks import Ranks
from engine.training.config import load_preset
from engine.training.hardware import Hardware
from engine.training.loader import Loader
from engine.training.runs.folder import Run
from engine.training.starting import PreparedRun, prepare_run
from engine.training.tasks.building import make_task

_PARTS = ("checks", "training", "voice")
_NUM_STEPS = 12
_MAX_ERROR = 0.05  # Of the output's norm. Rounding adds up over the steps of the ODE.


def prepared_run(preset: str, data_dir: Path, folder: Path, **options: object) -> PreparedRun:
    """Set a run up as `swara train` does. `options` are the task's own."""
    config = load_preset(preset).changed({"data_dir": str(data_dir), "num_workers": 0})
    torch.compiler.reset()  # It keeps few versions of one method, and these tasks share their layers.
    run = Run(folder / preset)
    run.store(dataclasses.replace(config, options={**config.options, **options}))
    return prepare_run(run, make_task, Ranks.alone(), None, ignore_progress, print)


def step_task(prepared: PreparedRun) -> Check:
    """Check that a task's loss falls, and time steps on new batches against the same batches again."""
    config = prepared.config
    learner = prepared.learner
    loader = Loader(prepared.task, config, learner.ranks, Position())
    first, *batches = loader.take(1 + _NUM_STEPS)
    losses = []
    times_s = []
    with prepared.fast_path.without_recompiling():
        for step, batch in enumerate([first, *batches, *batches, first], 1):
            started = time.perf_counter()
            losses.append(learner.read(learner.step([batch], step, config.lr / 4))[0]["loss"])  # There is no warm-up.
            times_s.append(time.perf_counter() - started)
    new_s, met_s = sum(times_s[1 : 1 + _NUM_STEPS]), sum(times_s[1 + _NUM_STEPS : -1])
    finding = (
        f"{config.task} in {config.precision}: a batch's loss goes from {losses[0]:.3f} to {losses[-1]:.3f}. "
        f"A step takes {1000 * new_s / _NUM_STEPS:.0f} ms on new lengths, and {1000 * met_s / _NUM_STEPS:.0f} again"
    )
    return finding, all(map(math.isfinite, losses)) and losses[-1] < losses[0]


@torch.no_grad()
def compare_flow(prepared: PreparedRun, folder: Path) -> Check:
    """Speak with the weights that were just trained, since an untrained DiT adds nothing."""
    task = prepared.task
    checkpoint = write_checkpoint(folder, Manifest("flow", _NUM_STEPS, None, task.model, {}), task.export(None), {})
    tokens = torch.randint(len(task.model["symbols"]), [1, 30])
    fitted = {"mels": torch.randn(400, 80).numpy(), "pitch": torch.tensor([120.0, 1.0]).repeat(400, 1).numpy()}

    def speak() -> Tensor:
        model = FlowModel(checkpoint)
        generator = torch.Generator().manual_seed(0)
        reference = model.encode_reference(Voice("random", model.base, fitted))
        return model.speak(tokens.to(model.device), reference, FLOW.settled(Controls()), generator)[0].cpu()

    found = speak()
    with mock.patch.dict(os.environ, SWARA_DEVICE="cpu"):
        wanted = speak()
    error = float((found - wanted).norm() / wanted.norm()) if found.shape == wanted.shape else math.inf
    return f"The flow model's mel differs from the CPU's by {error:.1e}", error < _MAX_ERROR


def check_tasks(clips: Path, folder: Path) -> Iterator[Check]:
    flow = prepared_run("flow-tiny", clips, folder)
    yield step_task(flow)
    yield compare_flow(flow, folder / "checkpoint")
    yield step_task(prepared_run("vocoder", clips, folder, plain_steps=0))
    yield step_task(prepared_run("ctc", clips, folder, encoder="mel"))


def report_training(clips: Path, folder: Path, hours: float, device: torch.device) -> None:
    """Make a corpus of so many hours from the clips, and print how fast it is prepared and trained on."""
    is_gpu = device.type == "cuda"
    make_corpus(clips, folder / "corpus", hours)
    preparing = time_preparing(folder / "corpus", Path(os.environ["SWARA_HOME"]))
    print(preparing.describe())
    settings = {"data_dir": str(folder / "corpus"), "judged_takes": 0}
    num_steps = 60 if is_gpu else 10
    speed = time_run("flow-200m" if is_gpu else "flow-tiny", num_steps, vocoder_from="griffin-lim", **settings)
    torch.compiler.reset()
    sizes = BASE if is_gpu else dataclasses.replace(BASE, width=64, depth=2, num_heads=1, text_width=32)
    start = write_random_checkpoint(sizes, folder / "f5")
    tuning = time_run("f5-finetune", num_steps, init_from=str(start), method="whole", **settings).audio_s_per_s
    rows = {"Audio a second": f"{speed.audio_s_per_s:,.0f} s, at {1000 * speed.step_s:,.0f} ms a step"}
    rows["The same when fine-tuning F5-TTS whole"] = f"{tuning:,.0f} s"
    if is_gpu and importlib.util.find_spec("f5_tts"):
        torch.cuda.empty_cache()
        peer = f5_audio_s_per_s(device, FLOW_DEPTH)
        rows["Against F5-TTS's step at the same size"] = f"{speed.audio_s_per_s / peer:.2f} times its {peer:,.0f} s"
        peer = f5_audio_s_per_s(device, BASE.depth)
        rows["Fine-tuning against F5-TTS's own step"] = f"{tuning / peer:.2f} times its {peer:,.0f} s"
    if is_gpu:
        rows["Share of a large matrix product"] = f"{speed.mfu:.1%}"
    rows["A step on new lengths, against the same again"] = f"{speed.new_over_met:.2f}"
    rows["Waiting for data"] = f"{speed.data_wait_share:.1%}"
    rows["Validating, saving and previews"] = f"{speed.save_s:.1f} s each time, {speed.save_share:.1%} of a run"
    rows["Checking and preparing the corpus"] = f"{preparing.times_real_time:,.0f} times real time"
    for name, value in rows.items():
        print(f"{name:48}{value}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=Path, help="a dataset of real clips (default: synthetic ones)")
    parser.add_argument("--hours", type=float, help="of the corpus that is made from them (default: 10, 0.1 on a CPU)")
    parser.add_argument("--models", type=Path, help="a folder of real weights, as for SWARA_MODELS")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    arguments = parser.parse_args()
    started = time.monotonic()
    device = choose_device()
    print(f"torch {torch.__version__} on {Hardware.of(device).name}")
    if device.type == "cpu":
        print("No GPU is in use, so both sides of each comparison are the CPU.")
    num_failed = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        os.environ["SWARA_HOME"] = str(folder / "home")
        clips = arguments.clips or folder / "babble"
        if not arguments.clips:
            write_babble(clips, 60, 14.0, shortest_s=2.0)
        if "training" in arguments.parts:
            report_training(clips, folder, arguments.hours or (10.0 if device.type == "cuda" else 0.1), device)
        if "checks" in arguments.parts:
            for finding, is_right in itertools.chain(check_tasks(clips, folder), check_voice_on(device)):
                print(f"{'ok' if is_right else 'FAILED':7}{finding}", flush=True)
                num_failed += not is_right
        if "voice" in arguments.parts:
            report_voice_speed(device, arguments.models, refine_steps=4 if device.type == "cpu" else 0)
    print(f"{num_failed} checks failed, in {(time.monotonic() - started) / 60:.1f} minutes.")
    return 1 if num_failed else 0


if __name__ == "__main__":
    sys.exit(main())
