"""Checks a GPU with random weights, and downloads nothing: `python -m benchmarks.gpu`.

It compares the GPU's output with the CPU's, takes steps of each training task, and times `flow-200m`. With no GPU it
runs the same code on the CPU. It exits 1 if a check fails.
"""

import argparse
import copy
import dataclasses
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
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

from benchmarks.babble import write_babble
from benchmarks.tasks.step_speed import Trainer, make_trainer, report_step_speed
from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import Manifest, write_checkpoint
from engine.hub.catalogue import WAV2VEC2
from engine.models.controls import Controls
from engine.models.flow.model import FlowModel
from engine.models.kokoro.network.decoder import TOKEN_HOP
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.network.network import KokoroNetwork, Prosody
from engine.models.kokoro.rendering import say, say_together
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.recognition.loading import quieten_transformers
from engine.recognition.wav2vec2 import Wav2Vec2
from engine.runtime.device import choose_device
from engine.runtime.ranks import Ranks
from engine.training.config import TrainConfig, load_preset
from engine.training.hardware import Hardware
from engine.training.learner import Learner
from engine.training.task import Phase
from engine.training.tasks.finetune.examples import Example
from engine.training.tasks.finetune.objective import Adaptation, EncodedExample

Check = tuple[str, bool]
"""What was found, and whether that is right."""

_NUM_STEPS = 8
_CLIP_S = 10.0
# Of the output's norm. A GPU convolves in TF32, which keeps ten bits of each number, as fp16 does.
_MAX_ERROR = 0.05


def compare(name: str, found: Tensor, wanted: Tensor) -> Check:
    """Check a device's output against the CPU's. A result that is not a number fails."""
    if found.shape != wanted.shape:
        return f"{name} has the shape {tuple(found.shape)}, and {tuple(wanted.shape)} on the CPU", False
    error = float((found.cpu() - wanted).norm() / wanted.norm())
    return f"{name} differs from the CPU's by {error:.1e}", error < _MAX_ERROR


def check_losses(name: str, losses: list[float]) -> Check:
    is_learning = all(map(math.isfinite, losses)) and losses[-1] < losses[0]
    return (
        f"{name}: {len(losses)} steps on one batch take the loss from {losses[0]:.3f} to {losses[-1]:.3f}",
        is_learning,
    )


def random_utterance(num_tokens: int) -> tuple[Tensor, Prosody]:
    """Return random tokens with a plausible prosody, since random weights predict no pitch."""
    durations = torch.randint(2, 5, [num_tokens])
    phase = torch.arange(2 * int(durations.sum())) / 20
    return torch.randint(1, 150, [num_tokens]), Prosody(durations, 160 + 30 * phase.sin(), 2 + phase.cos())


@torch.no_grad()
def compare_kokoro(network: KokoroNetwork, speaker: Speaker, device: torch.device) -> Iterator[Check]:
    """Compare Kokoro's prosody and speech with the CPU's, whose side is plain torch, without the kernel."""
    moved = copy.deepcopy(network).to(device)
    tokens, plans = zip(*map(random_utterance, (40, 15)), strict=True)
    moved_plans = [Prosody(*(part.to(device) for part in vars(plan).values())) for plan in plans]

    def contours(model: KokoroNetwork, plan: Prosody) -> Tensor:
        own = tokens[0].to(model.device)
        style = speaker.style_for(own)[STYLE_SIZE:]
        context = model.prosody.context(model.albert(own), style)
        return torch.cat(model.prosody.contours(context, plan.durations, style))

    yield compare("Kokoro's prosody", contours(moved, moved_plans[0]), contours(network, plans[0]))
    with mock.patch.dict(os.environ, SWARA_KERNEL="off"):
        wanted = [torch.from_numpy(say(network, *pair, speaker).samples) for pair in zip(tokens, plans, strict=True)]
    alone = say(moved, tokens[0], moved_plans[0], speaker)
    yield compare("Kokoro's speech", torch.from_numpy(alone.samples), wanted[0])
    precision = torch.float16 if device.type == "cuda" else torch.float32
    batch = say_together(moved, tokens, moved_plans, speaker, 0, precision)
    joined = torch.cat([torch.from_numpy(part.samples) for part in batch])
    yield compare(f"Kokoro's speech in a batch, in {precision},", joined, torch.cat(wanted))


def write_wav2vec2() -> None:
    """Save a wav2vec2 with random weights where Swara looks first. Fine-tuning takes a loss through it."""
    quieten_transformers()
    Wav2Vec2ForCTC(Wav2Vec2Config()).save_pretrained(WAV2VEC2.own_folder)


def compare_wav2vec2() -> Check:
    """Compare the features that cloning pairs sounds by."""
    samples = torch.randn(3 * SAMPLE_RATE).numpy()
    found = Wav2Vec2(WAV2VEC2.own_folder).features(samples)
    with mock.patch.dict(os.environ, SWARA_DEVICE="cpu", SWARA_KERNEL="off"):
        wanted = Wav2Vec2(WAV2VEC2.own_folder).features(samples)
    return compare("wav2vec2's output", found, wanted)


def step_finetune(network: KokoroNetwork, speaker: Speaker, device: torch.device) -> Check:
    """Take a few fine-tuning steps on a made-up example, since aligning real clips needs pretrained models."""
    config = load_preset("finetune")
    network = copy.deepcopy(network).to(device)
    tokens, prosody = random_utterance(40)
    samples = 0.1 * torch.randn(TOKEN_HOP * int(prosody.durations.sum()))
    scored = torch.ones(len(prosody.pitch_hz), dtype=torch.bool)
    example = Example(tokens, slice(0, len(tokens)), prosody, samples, scored, bandwidth_hz=12_000)
    context = network.albert(tokens.to(device))
    phonemes = network.phoneme_encoder(tokens.to(device))
    item = EncodedExample(example, context, phonemes, seed=0)
    objective = Adaptation(network, speaker, config.task_options(), config.seed)
    precision = Hardware.of(device).precision("auto")
    learner = Learner([Phase("kokoro", objective, objective.groups())], Ranks(device), precision, 0, config.ema_decay)
    losses = [learner.step([[item]], step, config.lr)["loss"] for step in range(1, 1 + _NUM_STEPS)]
    return check_losses(f"finetune in {precision}", losses)


def step_task(trainer: Trainer) -> Check:
    """Take a few steps on one batch, and check that the loss falls."""
    batches = trainer.loader.take(1)
    lr = trainer.config.lr / 4  # There is no warm-up.
    losses = [trainer.learner.step(batches, step, lr)["loss"] for step in range(1, 1 + _NUM_STEPS)]
    return check_losses(f"{trainer.config.task} in {trainer.config.precision}", losses)


@torch.no_grad()
def compare_flow(trainer: Trainer, folder: Path) -> Check:
    """Speak with the weights that were just trained, since an untrained transformer adds nothing."""
    manifest = Manifest(trainer.config.task, _NUM_STEPS, None, trainer.task.model, {})
    checkpoint = write_checkpoint(folder, manifest, trainer.task.export(None), {})
    tokens = torch.randint(len(trainer.task.model["symbols"]), [1, 30])
    reference = torch.randn(400, 80)

    def speak() -> Tensor:
        model = FlowModel(checkpoint)
        generator = torch.Generator().manual_seed(0)
        return model.speak(tokens.to(model.device), reference.to(model.device), Controls(), generator)[0]

    found = speak()
    with mock.patch.dict(os.environ, SWARA_DEVICE="cpu"):
        return compare("The flow model's mel", found, speak())


def task_config(preset: str, data_dir: Path, **options: object) -> TrainConfig:
    config = load_preset(preset).changed({"data_dir": str(data_dir), "batch_size": 4})
    return dataclasses.replace(config, options={**config.options, **options})


def run_checks(device: torch.device, folder: Path) -> Iterator[Check]:
    torch.manual_seed(0)
    network = KokoroNetwork().requires_grad_(False).eval()
    speaker = Speaker.from_voice(starting_voice("american-female"))
    yield from compare_kokoro(network, speaker, device)
    write_wav2vec2()
    yield compare_wav2vec2()
    yield step_finetune(network, speaker, device)
    flow = make_trainer(task_config("flow-tiny", folder / "data"))
    yield step_task(flow)
    yield compare_flow(flow, folder / "checkpoint")
    yield step_task(make_trainer(task_config("vocoder", folder / "data", plain_steps=0)))
    yield step_task(make_trainer(task_config("ctc", folder / "data", encoder="mel")))


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    started = time.monotonic()
    device = choose_device()
    hardware = Hardware.of(device)
    print(f"torch {torch.__version__} on {hardware.name}")
    if device.type == "cpu":
        print("No GPU is in use, so both sides of each comparison are the CPU.")
    num_failed = 0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["SWARA_HOME"] = str(Path(scratch) / "home")
        os.environ["SWARA_MODELS"] = str(Path(scratch) / "models")  # The user's own must not be written over.
        data_dir = Path(scratch) / "data"
        write_babble(data_dir, max(10, 4 * hardware.batch_size()), _CLIP_S)
        for finding, is_right in run_checks(device, Path(scratch)):
            print(f"{'ok' if is_right else 'FAILED':7}{finding}", flush=True)
            num_failed += not is_right
        config = load_preset("flow-200m").changed({"data_dir": str(data_dir)})
        report_step_speed(config, num_steps=3 if device.type == "cpu" else 20)
    print(f"{num_failed} checks failed, in {(time.monotonic() - started) / 60:.1f} minutes.")
    return 1 if num_failed else 0


if __name__ == "__main__":
    sys.exit(main())
