"""Trains assets/denoiser.safetensors on clean speech, mixed with synthetic noise and music.

    python -m scripts.make_denoiser DATASET... [--exclude SPEAKER...] [--steps N] [--out FILE]

The loss is on log band powers, because a clone is fitted to the spectral envelope, faint bands included.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from engine.audio.analysis.measures import at_level, bandwidth_hz, high_pass
from engine.audio.analysis.mel import spectrum
from engine.audio.denoise import FFT_SIZE, HOP, NUM_BANDS, NUM_BINS, Denoiser, band_powers, band_weights, input_features
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, Samples, resample
from scripts.make_noises import random_music, random_noise

CLIPS_PER_SPEAKER = 30
SPEEDS = (0.87, 1.0, 1.15)  # Each makes another voice of a speaker.
NUM_NOISES = 100
NUM_TUNES = 160
NOISE_S = 8.0
BATCH_SIZE = 8
CROP_FRAMES = 96
CONTEXT_FRAMES = 480
CONTEXT_STRIDE = 5
FLOOR = 3e-3  # Band power 51 dB under that of white noise as loud as the speech. Nothing fainter counts.


def read_voices(folders: list[Path], excluded: list[str]) -> list[Tensor]:
    """Return the spectrogram of each speaker at each speed, at unit level: complex [frames, bins]."""
    paths = defaultdict(list)
    for folder in folders:
        with (folder / "metadata.csv").open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE):
                if row["speaker"] not in excluded:
                    paths[row["speaker"]].append(folder / row["audio_file"])
    voices = []
    for own in paths.values():
        joined = np.concatenate([at_level(high_pass(decode(path).samples), 0) for path in own[:CLIPS_PER_SPEAKER]])
        voices += [_widened(resample(joined, round(SAMPLE_RATE * speed), SAMPLE_RATE)) for speed in SPEEDS]
    return [voice for voice in voices if len(voice) > CONTEXT_FRAMES]


def _widened(samples: Samples) -> Tensor:
    """Return a spectrogram whose empty top is filled with a copy of what lies below. Most corpora stop at 8 kHz."""
    frames = spectrum(torch.from_numpy(samples), FFT_SIZE, HOP).contiguous()
    edge = max(NUM_BINS // 2 + 1, int(0.95 * bandwidth_hz(samples) * FFT_SIZE / SAMPLE_RATE))
    width = NUM_BINS - edge
    frames[:, edge:] = frames[:, edge - width : edge].flip(1) * torch.logspace(0, -1, width)
    return frames


def make_noises(rng: np.random.Generator) -> list[Tensor]:
    """Return spectrograms of noise and of music, at unit level."""
    noises = []
    for make in [random_noise] * NUM_NOISES + [random_music] * NUM_TUNES:
        samples = high_pass(make(NOISE_S, rng))
        noises.append(spectrum(torch.from_numpy(samples / (samples.std() + 1e-9)), FFT_SIZE, HOP).contiguous())
    return noises


def _excerpt(sources: list[Tensor], tilt: float, rng: np.random.Generator) -> Tensor:
    """Return a crop and then a sample of its context, through a random equaliser that keeps the level."""
    source = sources[rng.integers(len(sources))]
    start = rng.integers(len(source) - CONTEXT_FRAMES)
    crop = start + rng.integers(CONTEXT_FRAMES - CROP_FRAMES)
    frames = torch.cat([source[crop : crop + CROP_FRAMES], source[start : start + CONTEXT_FRAMES : CONTEXT_STRIDE]])
    curve = np.interp(np.linspace(0, 7, NUM_BANDS), np.arange(8), tilt * rng.standard_normal(8))
    gains = band_weights() @ torch.from_numpy(curve).float().exp()
    power = torch.view_as_real(frames).square().sum(dim=0).sum(dim=1) + 1e-9
    return frames * (gains * (power.sum() / (power @ gains.square())).sqrt())


def make_batch(voices: list[Tensor], noises: list[Tensor], rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """Return the network's input, and the band powers of the noisy and of the clean speech."""
    clean = []
    noisy = []
    for _ in range(BATCH_SIZE):
        speech = _excerpt(voices, 0.5, rng)
        noise = _excerpt(noises, 0.5, rng)
        if rng.random() < 0.2:
            noise += rng.uniform(0.1, 0.7) * _excerpt(noises, 0.5, rng)
        snr_db = rng.uniform(2, 22) if rng.random() < 0.85 else rng.uniform(22, 60)
        edge = int(rng.choice([170, 325, 335, 342, NUM_BINS, NUM_BINS, NUM_BINS]))
        speech[:, edge:] = 0
        if rng.random() < 0.5:
            noise[:, edge:] = 0
        clean.append(speech[:CROP_FRAMES])
        noisy.append(speech + noise * 10 ** (-snr_db / 20))
    crops, contexts = torch.stack(noisy).tensor_split([CROP_FRAMES], dim=1)
    return input_features(crops, band_powers(contexts)), band_powers(crops), band_powers(torch.stack(clean))


def envelope_loss(estimate: Tensor, clean: Tensor) -> Tensor:
    """Compare band powers [batch, frames, bands], singly and in threes. Pauses count less, and loud bands more."""
    weight = 0.25 + 0.75 * torch.sigmoid(clean.mean(dim=2, keepdim=True).log() - 1)
    loss = torch.zeros(())
    for width in (1, 3):
        made, wanted = (functional.avg_pool1d(powers, width, 1) + FLOOR for powers in (estimate, clean))
        distance = functional.smooth_l1_loss(made.log(), wanted.log(), reduction="none")
        loss = loss + (weight * (distance + 0.1 * (made**0.2 - wanted**0.2).square())).mean()
    return loss


def train(voices: list[Tensor], noises: list[Tensor], num_steps: int, rng: np.random.Generator) -> Denoiser:
    """Train with Muon, which needs far fewer steps than Adam. It takes matrices, so kernels are flattened for it."""
    network = Denoiser()
    kernels = [value for name, value in network.named_parameters() if value.ndim > 1 and "out" not in name]
    others = [value for name, value in network.named_parameters() if value.ndim == 1 or "out" in name]
    adam = torch.optim.Adam(others)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    losses = []
    for step in range(num_steps):
        rate = min((step + 1) / 30, 1, 1.4 * (1 - step / num_steps))
        features, noisy, clean = make_batch(voices, noises, rng)
        loss = envelope_loss(network(features).exp() * noisy, clean)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adam.param_groups[0]["lr"] = 3e-3 * rate
        adam.step()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            _muon_step(kernel, momentum, 0.012 * rate)
        losses.append(loss.item())
        if len(losses) % 100 == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-100:]):.3f}", flush=True)
    return network


@torch.no_grad()
def _muon_step(kernel: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the momentum, made nearly orthogonal by Newton-Schulz iteration."""
    assert kernel.grad is not None
    momentum.lerp_(kernel.grad, 0.1)
    update = kernel.grad.lerp(momentum, 0.9).flatten(1)
    is_tall = update.shape[0] > update.shape[1]
    x = update.T if is_tall else update
    x = x / (x.norm() + 1e-9)
    for _ in range(4):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    kernel.mul_(1 - 0.05 * rate).sub_((x.T if is_tall else x).reshape(kernel.shape), alpha=rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="+", help="folders of clean speech, each with a metadata.csv")
    parser.add_argument("--exclude", nargs="*", default=[], help="speakers to keep for measuring")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--out", type=Path, default=Path("assets/denoiser.safetensors"))
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(0)
    network = train(read_voices(arguments.datasets, arguments.exclude), make_noises(rng), arguments.steps, rng)
    save_file({name: value.half().contiguous() for name, value in network.state_dict().items()}, arguments.out)


if __name__ == "__main__":
    main()
