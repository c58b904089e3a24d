"""The functions of `blocks` in float32 torch, for a computer with no C compiler.

The convolution is overlap-save, as three matrix products: blocks of the signal go through a real DFT, each frequency
mixes channels, and an inverse DFT brings back the outputs that did not wrap round. A complex product takes three real
ones (Gauss), and the sums that this needs are folded into the transforms.
"""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

from engine.kernel.blocks import block_length
from engine.kernel.calls import round_up
from engine.runtime.workers import side_by_side

# A longer tile would leave the cache between its activation and its sums, and a shorter one would wait for Python.
_TILE_FRAMES_PER_CHANNEL = 24
_MEASURED_FRAMES = 3000
_USUAL_BLOCKS = 96
_POINTWISE = ([0, 0], [1, 1], [1, 1])  # Padding, stride and dilation.


@functools.cache
def _transforms(taps: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the transforms of a block [M, block] and the weights [M, taps], and the inverse [block - taps + 1, M]."""
    block = block_length(taps)
    frequencies = torch.arange(block // 2 + 1, dtype=torch.float64)
    angles = 2 * math.pi / block * frequencies[:, None] * torch.arange(block)
    real_cos = angles[[0, -1]].cos()
    cos = angles[1:-1].cos()
    sin = angles[1:-1].sin()
    signal = torch.cat([real_cos, cos - sin, cos, -sin])
    weights = torch.cat([real_cos, cos, sin - cos, cos + sin])[:, :taps]
    inverse = torch.cat([real_cos, 2 * (cos - sin), -2 * sin, -2 * cos]).T[: block - taps + 1] / block
    return signal.float(), weights.float(), inverse.float().contiguous()


def pack(weight: Tensor) -> Tensor:
    """Take a convolution's weights [out, in, taps] to the frequency domain, as `_mix_channels` wants them."""
    spectra = torch.einsum("mk,oik->moi", _transforms(weight.shape[-1])[1], weight).contiguous()
    if not _has_onednn():
        return spectra
    grouped = spectra.flatten(0, 1)[:, :, None, None]
    usual_input = [1, len(grouped), 1, _USUAL_BLOCKS]
    return torch.ops.mkldnn._reorder_convolution_weight(grouped, *_POINTWISE, len(spectra), usual_input)


def _has_onednn() -> bool:
    """Return whether torch has oneDNN's products for x86. MKL's leave half of an AMD processor's vectors idle."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and bool(torch.backends.mkldnn.enabled) and hasattr(torch.ops.mkldnn, "_convolution_pointwise")


def _mix_channels(spectra: Tensor, packed: Tensor) -> Tensor:
    """Multiply each frequency by its own weights: [blocks, M, in] -> [blocks, M, out]."""
    if not packed.is_mkldnn:
        return torch.bmm(spectra.transpose(0, 1), packed.mT).transpose(0, 1)
    image = spectra.flatten(1)[None, None].permute(0, 3, 1, 2)
    mixed = torch.ops.mkldnn._convolution_pointwise(image, packed, None, *_POINTWISE, spectra.shape[1], "none", [], "")
    return mixed[0, :, 0].T.view(spectra.shape)


def convolve(
    x: Tensor,
    packed: Tensor,
    taps: int,
    dilation: int,
    bias: Tensor | None = None,
    activation: Tensor | None = None,
    added: Tensor | None = None,
    out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the convolution of the activated `x`, plus `added`, and its sums as `measure` gives them."""
    out = torch.empty_like(x) if out is None else out
    threads = torch.get_num_threads()
    num_tiles = round_up(math.ceil(len(x) / (_TILE_FRAMES_PER_CHANNEL * x.shape[1])), threads)
    tile = round_up(math.ceil(len(x) / num_tiles), (block_length(taps) - taps + 1) * dilation)
    margin = taps // 2 * dilation

    def convolve_tile(start: int) -> Tensor:
        first = start - margin
        last = start + tile + margin
        part = x[max(0, first) : last]
        if activation is not None:
            part = activate(part, activation)
        if len(part) < last - first:
            part = functional.pad(part, (0, 0, max(0, -first), max(0, last - len(x))))
        own = out[start : start + tile]
        convolved = _convolve_blocks(part, packed, taps, dilation, bias)[: len(own)]
        torch.add(convolved, 0 if added is None else added[start : start + tile], out=own)
        return _sums(own, own)

    return out, torch.stack(list(side_by_side(convolve_tile, range(0, len(x), tile), threads))).sum(dim=0)


def _convolve_blocks(x: Tensor, packed: Tensor, taps: int, dilation: int, bias: Tensor | None) -> Tensor:
    """Convolve whole blocks and their margins, with no padding."""
    forward, _, inverse = _transforms(taps)
    channels = x.shape[1]
    # A dilated convolution is a plain one on interleaved sub-sequences, and each of those has its own blocks.
    blocks = x.view(-1, dilation, channels).unfold(0, block_length(taps), len(inverse)).permute(1, 0, 3, 2)
    spectra = torch.empty(dilation, blocks.shape[1], len(forward), channels)
    for own_blocks, own_spectra in zip(blocks, spectra, strict=True):
        torch.bmm(forward.expand(len(own_blocks), -1, -1), own_blocks, out=own_spectra)
    mixed = _mix_channels(spectra.flatten(0, 1), packed)
    outputs = torch.bmm(inverse.expand(len(mixed), -1, -1), mixed).view(dilation, -1, channels).transpose(0, 1)
    return torch.add(outputs, 0 if bias is None else bias, out=torch.empty(outputs.shape)).view(-1, channels)


def measure(x: Tensor) -> Tensor:
    """Return each channel's sum and sum of squares: float64 [2, channels]."""
    return torch.stack([_sums(part, part) for part in x.split(_MEASURED_FRAMES)]).sum(dim=0)


def activate(x: Tensor, activation: Tensor, out: Tensor | None = None) -> Tensor:
    """Return Snake of the scaled and shifted `x`. `activation` is [3, channels]: scale, shift and alpha."""
    scale, shift, alpha = activation
    z = torch.addcmul(shift, x, scale, out=out)
    return z.addcmul_((z * alpha).sin_().square_(), 1 / alpha)


def apply_slope(x: Tensor, activation: Tensor, gradient: Tensor) -> Tensor:
    """Take `gradient` back through Snake, in place. Return its sums, and those of its products with `x`."""
    scale, shift, alpha = activation
    gradient.addcmul_(gradient, torch.addcmul(2 * alpha * shift, x, 2 * alpha * scale).sin_())
    return _sums(gradient, x)


def _sums(values: Tensor, factors: Tensor) -> Tensor:
    return torch.stack([values.sum(dim=0), (values * factors).sum(dim=0)]).double()
