"""How far Kokoro's speech is from a recording, in its spectrum and in its prosody."""

import torch
from torch import Tensor
from torch.nn import functional

from engine.audio.analysis.mel import mel_filters, spectrum
from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.cloning.intonation import VOICED_HZ
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.training.tasks.finetune.examples import Example

_RESOLUTIONS = ((1024, 80), (600, 40))  # FFT size and mel bands. Finer ones would punish errors of pitch and phase.
_HOP = CONTOUR_HOP // 2
_FLOOR = 6e-3**2  # Of power, so that the room's noise is not learned.
_COMPRESSION = 0.4  # Of power, in the term that minds the loud parts most.
_JOINT_FRAMES = 2  # On each side of a joint, these hear the other side.
_STRETCH_FRAMES = 48


def choose_frames(scored: Tensor, num_frames: int, generator: torch.Generator) -> Tensor:
    """Return frames in a few stretches from all over an example.

    The generator's norms take their statistics from what it is given, and one crop would be unlike a whole utterance.
    """
    frames = scored.nonzero()[:, 0]
    if len(frames) <= num_frames:
        return frames
    count = max(1, round(num_frames / _STRETCH_FRAMES))
    length = num_frames // count
    centres = (torch.arange(count) + torch.rand(count, generator=generator)) * len(frames) / count
    starts = (centres - length / 2).clamp(0, len(frames) - length).long()
    return frames[(starts[:, None] + torch.arange(length)).flatten()]


def spectral_loss(made: Tensor, frames: Tensor, example: Example) -> Tensor:
    """Compare the scored ones of `frames` at equal loudness, below the recording's real bandwidth."""
    real = example.samples.view(-1, CONTOUR_HOP)[frames].flatten()
    joints = functional.pad((frames.diff() != 1).float(), (1, 1), value=1)
    near = functional.max_pool1d(joints[None], 2 * _JOINT_FRAMES + 1, 1, _JOINT_FRAMES)[0]
    near[:-1] += ~example.scored[frames]
    clean = near.repeat_interleave(2)[:-1] == 0
    clean = clean if clean.any() else ~clean
    total = made.new_zeros(())
    for fft_size, num_mels in _RESOLUTIONS:
        filters = mel_filters(fft_size, num_mels)
        num_heard = max(8, int((filters.argmax(dim=0) * SAMPLE_RATE / fft_size < example.bandwidth_hz).sum()))
        ours, theirs = (_power(samples, filters)[clean] for samples in (made, real))
        ours, theirs = ours * theirs[:, :num_heard].sum() / (ours[:, :num_heard].sum() + 1e-9) + _FLOOR, theirs + _FLOOR
        # Above the bandwidth there is no evidence, but the model must not grow louder there than just below it.
        excess = (ours[:, num_heard:] / ours[:, num_heard - 3 : num_heard].detach().mean(dim=1, keepdim=True)).log()
        ours, theirs = ours[:, :num_heard], theirs[:, :num_heard]
        total += (ours.log() - theirs.log()).abs().mean() / 4 + excess.relu().sum() / ours.numel() / 4
        total += (ours**_COMPRESSION - theirs**_COMPRESSION).norm() / (theirs**_COMPRESSION).norm()
    return total


def prosody_loss(durations: Tensor, pitch_hz: Tensor, energy: Tensor, example: Example) -> Tensor:
    real, scored = example.prosody, example.scored
    places = torch.arange(len(example.utterance))[example.span]
    # The silence round an utterance is the editor's, not the speaker's.
    timed = scored[2 * real.durations.cumsum(0) - 1] & (places > 0) & (places < len(example.utterance) - 3)
    timing = functional.smooth_l1_loss(durations.log1p(), real.durations.log1p(), reduction="none", beta=0.3)
    voiced = (real.pitch_hz > 0) & (pitch_hz > VOICED_HZ)
    melody = (pitch_hz.clamp(min=VOICED_HZ).log() - real.pitch_hz.clamp(min=VOICED_HZ).log()).abs()
    voicing = (pitch_hz - real.pitch_hz).abs() * ~voiced / 250
    contours = voicing + (energy - real.energy).abs() / 10
    return _mean(timing, timed) + 2 * _mean(melody, voiced & scored) + _mean(contours, scored)


def _power(samples: Tensor, filters: Tensor) -> Tensor:
    """Return the mean power in each band, smoothed over pitch pulses: [frames, bands]."""
    fft_size = 2 * (len(filters) - 1)
    power = torch.view_as_real(spectrum(samples, fft_size, _HOP)).square().sum(dim=-1)
    return functional.avg_pool1d((power @ (filters / filters.sum(dim=0))).T, 3, 1, 1).T / (0.375 * fft_size)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
