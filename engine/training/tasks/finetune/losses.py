"""How far Kokoro's speech is from a recording, to a recogniser's ear, in its spectrum and in its prosody."""

import torch
from torch import Tensor
from torch.nn import functional

from engine.audio.analysis.mel import mel_filters, spectrum
from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.cloning.intonation import VOICED_HZ
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.recognition.early_layers import EarlyLayers
from engine.training.tasks.finetune.examples import Example

_RESOLUTIONS = ((1024, 80), (600, 40))  # FFT size and mel bands. Finer ones would punish errors of pitch and phase.
_HOP = CONTOUR_HOP // 2
_FLOOR = 6e-3**2  # Of power, so that the room's noise is not learned.
_COMPRESSION = 0.4  # Of power, in the term that minds the loud parts most.
_JOINT_FRAMES = 2  # On each side of a joint, these hear the other side.
_STRETCH_FRAMES = 48
_AVERAGE_WEIGHT = 1.5


def choose_frames(scored: Tensor, num_frames: int, generator: torch.Generator) -> Tensor:
    """Return frames in a few stretches from all over an example.

    The generator's norms take their statistics from what it is given, and one crop would be unlike a whole utterance.
    """
    frames = scored.nonzero()[:, 0]
    if len(frames) <= num_frames:
        return frames
    num_stretches = max(1, round(num_frames / _STRETCH_FRAMES))
    length = num_frames // num_stretches
    jitter = torch.rand(num_stretches, generator=generator)
    centres = (torch.arange(num_stretches) + jitter) * len(frames) / num_stretches
    starts = (centres - length / 2).clamp(0, len(frames) - length).long()
    return frames[(starts[:, None] + torch.arange(length)).flatten()]


def feature_loss(generated: Tensor, frames: Tensor, example: Example, layers: EarlyLayers) -> Tensor:
    """Compare what wav2vec2's early layers make of the two: frame by frame, and on average over the frames."""
    with torch.no_grad():
        targets = layers(example.samples.view(-1, CONTOUR_HOP)[frames].flatten())
    losses = []
    for features, target in zip(layers(generated), targets, strict=True):
        by_frame = (features - target).abs().mean() / target.abs().mean()
        on_average = (features.mean(dim=0) - target.mean(dim=0)).norm() / target.std(dim=0).norm()
        losses.append(by_frame + _AVERAGE_WEIGHT * on_average)
    return torch.stack(losses).mean().to(generated.device)


def spectral_loss(generated: Tensor, frames: Tensor, example: Example) -> Tensor:
    """Compare the scored ones of `frames` at equal loudness, below the recording's real bandwidth."""
    recorded = example.samples.view(-1, CONTOUR_HOP)[frames].flatten()
    usable = _usable_frames(frames, example.scored)
    total = generated.new_zeros(())
    for fft_size, num_mels in _RESOLUTIONS:
        filters = mel_filters(fft_size, num_mels)
        centres_hz = filters.argmax(dim=0) * SAMPLE_RATE / fft_size
        num_bands = max(8, int((centres_hz < example.bandwidth_hz).sum()))
        power = _band_power(generated, filters)[usable]
        target = _band_power(recorded, filters)[usable]
        power = power * target[:, :num_bands].sum() / (power[:, :num_bands].sum() + 1e-9) + _FLOOR
        target = target + _FLOOR

        # Above the bandwidth there is no evidence, but the model must not grow louder there than just below it.
        just_below = power[:, num_bands - 3 : num_bands].detach().mean(dim=1, keepdim=True)
        excess = (power[:, num_bands:] / just_below).log()
        power = power[:, :num_bands]
        target = target[:, :num_bands]
        total += (power.log() - target.log()).abs().mean() / 4 + excess.relu().sum() / power.numel() / 4
        total += (power**_COMPRESSION - target**_COMPRESSION).norm() / (target**_COMPRESSION).norm()
    return total


def prosody_loss(durations: Tensor, pitch_hz: Tensor, energy: Tensor, example: Example) -> Tensor:
    """Compare predicted durations [tokens], and pitch and energy [2 * frames], with the recording's."""
    target = example.prosody
    scored = example.scored
    positions = torch.arange(len(example.utterance))[example.span]
    # The silence round an utterance is the editor's, not the speaker's.
    is_inner = (positions > 0) & (positions < len(example.utterance) - 3)
    timed = scored[2 * target.durations.cumsum(0) - 1] & is_inner
    timing = functional.smooth_l1_loss(durations.log1p(), target.durations.log1p(), reduction="none", beta=0.3)
    voiced = (target.pitch_hz > 0) & (pitch_hz > VOICED_HZ)
    melody = (pitch_hz.clamp(min=VOICED_HZ).log() - target.pitch_hz.clamp(min=VOICED_HZ).log()).abs()
    voicing = (pitch_hz - target.pitch_hz).abs() * ~voiced / 250
    contours = voicing + (energy - target.energy).abs() / 10
    return _masked_mean(timing, timed) + 2 * _masked_mean(melody, voiced & scored) + _masked_mean(contours, scored)


def _usable_frames(frames: Tensor, scored: Tensor) -> Tensor:
    """Return a mask of the spectrum's frames that are scored and away from the joints, or of all if none is."""
    joints = functional.pad((frames.diff() != 1).float(), (1, 1), value=1)
    excluded = functional.max_pool1d(joints[None], 2 * _JOINT_FRAMES + 1, 1, _JOINT_FRAMES)[0]
    excluded[:-1] += ~scored[frames]
    usable = excluded.repeat_interleave(2)[:-1] == 0
    return usable if usable.any() else torch.ones_like(usable)


def _band_power(samples: Tensor, filters: Tensor) -> Tensor:
    """Return the mean power in each band, smoothed over pitch pulses: [frames, bands]."""
    fft_size = 2 * (len(filters) - 1)
    power = torch.view_as_real(spectrum(samples, fft_size, _HOP)).square().sum(dim=-1)
    bands = power @ (filters / filters.sum(dim=0))
    smoothed = functional.avg_pool1d(bands.T, kernel_size=3, stride=1, padding=1).T
    return smoothed / (0.375 * fft_size)  # The energy of a Hann window.


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
