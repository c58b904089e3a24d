"""Several utterances through the generator at once, in half precision. That is nine tenths of the work on a GPU."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from engine.models.kokoro.network.decoder import NUM_STAGES, Generator, SnakeBlock
from engine.models.kokoro.network.layers import NORM_EPSILON, snake

_GAP = 25  # Frames that the widest convolution reaches to one side.


@torch.no_grad()
def generate_together(
    generator: Generator,
    features: Sequence[Tensor],
    pitches_hz: Sequence[Tensor],
    styles: Tensor,
    seed: int,
    precision: torch.dtype,
) -> list[Tensor]:
    """Return for each utterance what `Generator.forward` gives it alone. `styles` is [utterances, 128]."""
    sources = [generator.source(pitch_hz, torch.Generator().manual_seed(seed)) for pitch_hz in pitches_hz]
    signals = list(features)
    for stage in range(NUM_STAGES):
        signals = [generator.upsample(stage, x) for x in signals]
        x = _padded(signals)
        excitation = _padded([generator.noise_convs[stage](source) for source in sources])
        lengths = torch.tensor([len(signal) for signal in signals], device=x.device)
        mask = (torch.arange(x.shape[1], device=x.device) < lengths[:, None])[..., None]
        run = functools.partial(_run_block, styles=styles, mask=mask, precision=precision)
        rows = generator.refine(stage, x, excitation, run)
        signals = [row[: len(signal)] for row, signal in zip(rows, signals, strict=True)]
    return [generator.waveform(x) for x in signals]


def _padded(signals: list[Tensor]) -> Tensor:
    return torch.nn.functional.pad(pad_sequence(signals, batch_first=True), (0, 0, 0, _GAP))


def _run_block(block: SnakeBlock, x: Tensor, styles: Tensor, mask: Tensor, precision: torch.dtype) -> Tensor:
    """Take padded signals [utterances, frames, channels] through a block.

    Laid end to end with silence between, they convolve as one signal.
    Only the convolutions are in `precision`: a norm's sums over 100,000 frames would overflow it.
    """
    count = mask.sum(dim=1, keepdim=True)
    y = x
    for index, (norm, alpha, conv) in enumerate(block.layers()):
        gain, shift = (part[:, None] for part in norm.gain_and_shift(styles))
        centred = (y - (y * mask).sum(dim=1, keepdim=True) / count) * mask
        scale = gain * (centred.square().sum(dim=1, keepdim=True) / count + NORM_EPSILON).rsqrt()
        y = snake(torch.addcmul(shift, centred, scale), alpha) * mask
        with torch.autocast(x.device.type, precision, enabled=precision != torch.float32):
            y = conv(y.flatten(0, 1)).float().reshape(x.shape)
        if index % 2:
            y = x + y
            x = y
    return x
