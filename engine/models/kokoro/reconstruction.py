"""How far the decoder is from a recording when it is given that recording's own durations, pitch and energy."""

import torch
from torch import Tensor

from engine.audio.mel import mel_filters, spectrum
from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.alignment import Example
from engine.models.kokoro.decoder import CONTOUR_HOP
from engine.models.kokoro.layers import STYLE_SIZE
from engine.models.kokoro.network import KokoroNetwork

_RESOLUTIONS = ((512, 40), (1024, 80), (2048, 80))  # FFT size and mel bands.
_FLOOR = 2e-3  # About 45 dB below a vowel, so that the room's noise is not learned.


def rebuild(
    network: KokoroNetwork, example: Example, style: Tensor, crop: slice, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    """Return the decoder's samples and the real ones, for a crop of the contours' frames.

    Instance norm takes its statistics over time, so the cheap trunk sees the whole utterance.
    """
    tokens, prosody = example.tokens.to(network.device), example.prosody.to(network.device)
    features = network.features(tokens, prosody, style)[crop]
    made = network.generator(features, prosody.pitch_hz[crop], style[:STYLE_SIZE], generator)
    return made, example.samples[crop.start * CONTOUR_HOP :][: len(made)]


def spectral_loss(made: Tensor, real: Tensor, bandwidth_hz: float) -> Tensor:
    """L1 between log-mels at equal loudness, at several resolutions, below the recording's real bandwidth."""
    made = made * (real.std() / made.std().clamp(min=1e-6))
    losses = []
    for fft_size, num_mels in _RESOLUTIONS:
        filters = mel_filters(fft_size, num_mels)
        filters = filters[:, filters.argmax(dim=0) * SAMPLE_RATE / fft_size < bandwidth_hz - 200]
        ours, theirs = ((spectrum(x, fft_size, fft_size // 4).abs() @ filters + _FLOOR).log() for x in (made, real))
        losses.append((ours - theirs).abs().mean())
    return torch.stack(losses).mean()


def speech_crop(example: Example, num_frames: int, generator: torch.Generator) -> slice:
    """Draw a crop, with a chance that grows with the speech in it."""
    energy = example.prosody.energy
    num_frames = min(num_frames, len(energy))
    speech = (energy > energy.quantile(0.9) - 6).float().unfold(0, num_frames, 1).mean(dim=1)
    start = int(torch.multinomial(speech**3 + 1e-9, 1, generator=generator))
    return slice(start, start + num_frames)
