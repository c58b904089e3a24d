"""Kokoro's decoder: a trunk of AdaIN blocks at the frame rate, then an iSTFTNet generator with an NSF source.

Phoneme features, F0 and energy go in, and a 24 kHz waveform comes out. `layers` describes signals and their masks.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.spec import SAMPLE_RATE
from engine.models.kokoro.network import fused
from engine.models.kokoro.network.encoders import HIDDEN_SIZE
from engine.models.kokoro.network.layers import (
    AdaIN,
    AdaINResBlock,
    Conv,
    SameConv,
    Upsample,
    is_single_in_kernel,
    masked,
    pad_batch,
    regulate_length,
    snake,
    upsampled_mask,
)
from engine.runtime.device import dsp_device, full_precision, return_freed_memory, to_device

CONTOUR_HOP = 300  # Samples for each value of F0 and energy.
TOKEN_HOP = 2 * CONTOUR_HOP  # Samples for each frame of a duration.
_LONG_FRAMES = 640  # 8 s. A longer utterance may set the peak of memory, and a shorter one gains from reusing pages.
_THINNING = 5  # Of a silent end, one frame in so many is computed.
_EDGE_FRAMES = 8
_MIN_THINNED_FRAMES = 24
_UPSAMPLING = (10, 6)
_FFT_SIZE = 20
_FFT_HOP = 5
_NUM_BINS = _FFT_SIZE // 2 + 1


@dataclass(frozen=True)
class Prosody:
    """The durations, F0 and energy of one utterance, on the CPU."""

    durations: Tensor  # [tokens], whole frames at 40 a second
    pitch_hz: Tensor  # [2 * frames], F0
    energy: Tensor  # [2 * frames], the log of a power mel frame's L2 norm


class Trunk(nn.Module):
    """The `encode` and `decode` blocks of StyleTTS 2's decoder, which come before its generator."""

    def __init__(self, width: int = 1024, skip_size: int = 64) -> None:
        super().__init__()
        self.pitch_conv = Conv(1, 1, 3, stride=2, padding=1)
        self.energy_conv = Conv(1, 1, 3, stride=2, padding=1)
        self.skip = Conv(HIDDEN_SIZE, skip_size, 1)
        self.encode = AdaINResBlock(HIDDEN_SIZE + 2, width)
        joined = width + skip_size + 2
        self.decode = nn.ModuleList(
            [*(AdaINResBlock(joined, width) for _ in range(3)), AdaINResBlock(joined, HIDDEN_SIZE, upsample=True)]
        )

    def forward(self, phonemes: Tensor, prosodies: Sequence[Prosody], style: Tensor) -> Tensor:
        """Return the decoder features: [batch, tokens, 512] -> [batch, 2 * frames, 512]."""
        phonemes, mask = regulate_length(phonemes, [prosody.durations for prosody in prosodies])
        pitch_hz, _ = pad_batch([prosody.pitch_hz[:, None] for prosody in prosodies], style.device)
        energy, _ = pad_batch([prosody.energy[:, None] for prosody in prosodies], style.device)
        contours = [self.pitch_conv(pitch_hz), self.energy_conv(energy)]
        x = self.encode(torch.cat([phonemes, *contours], dim=2), style, mask)
        skip = self.skip(phonemes)
        for block in self.decode:
            x = block(torch.cat([x, skip, *contours], dim=2), style, mask)
        return x


class HarmonicSource(nn.Module):
    """The source of a neural source-filter (NSF) vocoder: nine harmonics of F0 where it is voiced, and noise."""

    def __init__(self, num_harmonics: int = 9) -> None:
        super().__init__()
        self.mix = nn.Linear(num_harmonics, 1)

    @torch.no_grad()
    def forward(self, pitch_hz: Tensor, noise: Tensor, mask: Tensor | None) -> Tensor:
        """Return the source's STFT magnitudes and phases [batch, 60 * frames + 1, 22].

        `pitch_hz` is [batch, frames], and `noise` is Gaussian: [batch, 300 * frames].
        """
        device = noise.device
        weights = self.mix.weight[0].to(device)
        cycles = (pitch_hz.double() / SAMPLE_RATE).cumsum(dim=1) * CONTOUR_HOP
        cycles = functional.interpolate(cycles[:, None], scale_factor=CONTOUR_HOP, mode="linear").frac()
        waves = (2 * math.pi * torch.arange(1, len(weights) + 1, device=device)[:, None] * cycles.float()).sin_()
        # The published model gives each harmonic its own noise. Their weighted sum is one noise of this size.
        noise = weights.norm() * noise
        voiced = (pitch_hz > 10).repeat_interleave(CONTOUR_HOP, dim=1)
        mixed = torch.where(voiced, 0.1 * waves.mul_(weights[:, None]).sum(dim=1) + 0.003 * noise, 0.1 / 3 * noise)
        source = torch.tanh(mixed + self.mix.bias.to(device))
        if mask is not None:  # The STFT reflects a signal at its end, so each row is reflected at its own.
            last = CONTOUR_HOP * mask.sum(dim=1).to(device) - 1
            source = source.gather(1, (last - (last - torch.arange(source.shape[1], device=device)).abs()).clamp(min=0))
        window = torch.hann_window(_FFT_SIZE, device=device)
        spectrum = torch.stft(source, _FFT_SIZE, _FFT_HOP, window=window, return_complex=True)
        spectrum.imag[:, :: _NUM_BINS - 1].zero_()  # These bins are real. A negative zero would turn π into -π.
        return torch.cat([spectrum.abs(), spectrum.angle()], dim=1).mT.contiguous()


class SnakeResBlock(nn.Module):
    """StyleTTS 2's `AdaINResBlock1`: three residual steps, each twice AdaIN, Snake and a convolution."""

    def __init__(self, channels: int, kernel_size: int, dilations: tuple[int, ...] = (1, 3, 5)) -> None:
        super().__init__()
        self.adain1 = nn.ModuleList(AdaIN(channels) for _ in dilations)
        self.adain2 = nn.ModuleList(AdaIN(channels) for _ in dilations)
        self.alpha1 = nn.ParameterList(torch.ones(1, channels, 1) for _ in dilations)
        self.alpha2 = nn.ParameterList(torch.ones(1, channels, 1) for _ in dilations)
        self.convs1 = nn.ModuleList(SameConv(channels, channels, kernel_size, dilation) for dilation in dilations)
        self.convs2 = nn.ModuleList(SameConv(channels, channels, kernel_size) for _ in dilations)

    def layers(self) -> Iterator[tuple[Any, Tensor, Any]]:
        """Yield each AdaIN, α and convolution in turn."""
        for i in range(len(self.convs1)):
            yield self.adain1[i], self.alpha1[i].flatten(), self.convs1[i]
            yield self.adain2[i], self.alpha2[i].flatten(), self.convs2[i]

    def forward(self, x: Tensor, style: Tensor, mask: Tensor | None, thinned: fused.Thinned | None = None) -> Tensor:
        if is_single_in_kernel(x):
            layers = [fused.Layer(*norm.gain_and_shift(style), *rest) for norm, *rest in self.layers()]
            return fused.run_block(x.squeeze(0), layers, thinned)[None]
        x = x.float()
        for i in range(len(self.convs1)):
            y = self.convs1[i](snake(self.adain1[i](x, style, mask), self.alpha1[i].flatten()))
            x = x + self.convs2[i](snake(self.adain2[i](y, style, mask), self.alpha2[i].flatten()))
        return x


class Generator(nn.Module):
    """iSTFTNet: two stages of upsampling and residual blocks, and then an inverse STFT."""

    def __init__(self) -> None:
        super().__init__()
        self.source = HarmonicSource()
        self.ups = nn.ModuleList([Upsample(512, 256, _UPSAMPLING[0]), Upsample(256, 128, _UPSAMPLING[1])])
        self.noise_convs = nn.ModuleList([Conv(2 * _NUM_BINS, 256, 12, 6, 3), Conv(2 * _NUM_BINS, 128, 1)])
        self.noise_res = nn.ModuleList([SnakeResBlock(256, 7), SnakeResBlock(128, 11)])
        self.resblocks = nn.ModuleList(SnakeResBlock(channels, size) for channels in (256, 128) for size in (3, 7, 11))
        self.conv_post = Conv(128, 2 * _NUM_BINS, 7, padding=3)

    def forward(
        self,
        x: Tensor,
        pitches_hz: Sequence[Tensor],
        style: Tensor,
        generators: Sequence[torch.Generator],
        source_style: Tensor | None = None,
        num_silent: int = 0,
    ) -> Tensor:
        """Turn decoder features [batch, frames, 512] into samples [batch, 300 * frames].

        Each row has its F0 [frames] and its random generator on the CPU, so that a seed means the same noise on every
        device. A detached `source_style` spares training the gradient of the source's blocks.

        The last `num_silent` frames of a single row are known to be silent. The kernel computes only as many of them as
        its norms need, and they come out as zeros.
        """
        device = dsp_device(x.device)
        rows = zip(pitches_hz, generators, strict=True)
        noise, _ = pad_batch([torch.randn(CONTOUR_HOP * len(row), generator=own) for row, own in rows], device)
        pitch_hz, mask = pad_batch(pitches_hz, x.device)
        num_sounding = x.shape[1] - num_silent
        thinned = None
        if num_silent >= _MIN_THINNED_FRAMES and is_single_in_kernel(x):
            kept, thinned = _thinned_end(num_sounding, x.shape[1])
            x, pitch_hz, noise = x[:, kept], pitch_hz[:, kept], noise[:, : CONTOUR_HOP * len(kept)]
        with full_precision(device):
            source = self.source(pitch_hz.to(device), noise, mask).to(x.device)
        source = masked(source, upsampled_mask(mask, CONTOUR_HOP // _FFT_HOP, num_added=1))
        source_style = style if source_style is None else source_style

        for stage, upsample in enumerate(self.ups):
            if x.is_cpu and pitch_hz.shape[1] > _LONG_FRAMES and not x.requires_grad:
                return_freed_memory()
            x = upsample(functional.leaky_relu(masked(x, mask), 0.1))
            if stage == 1:  # A centred STFT has one frame more than it has hops.
                x = torch.cat([x[:, 1:2], x], dim=1)
            mask = upsampled_mask(mask, _UPSAMPLING[stage], num_added=stage)
            thinned = thinned and thinned.upsampled(_UPSAMPLING[stage])
            x = self.noise_res[stage](self.noise_convs[stage](source), source_style, mask, thinned).add_(x)
            outputs = (self.resblocks[3 * stage + index](x, style, mask, thinned) for index in range(3))
            x = functools.reduce(Tensor.add_, outputs).div_(3)
        with full_precision(x.device):
            spectrum = self.conv_post(functional.leaky_relu_(masked(x, mask)))
            log_magnitude, phase = spectrum.mT.contiguous().chunk(2, dim=1)
            samples = _istft(log_magnitude.exp(), phase.sin(), mask)
        if thinned:
            return functional.pad(samples[:, : CONTOUR_HOP * num_sounding], (0, CONTOUR_HOP * num_silent))
        return samples


def _thinned_end(num_sounding: int, num_frames: int) -> tuple[list[int], fused.Thinned]:
    """Return the frames to compute, and where the thinned ones are among those. The very last are unlike the rest."""
    stop = num_frames - _EDGE_FRAMES
    middle = range(num_sounding + _THINNING // 2, stop, _THINNING)
    thinned = fused.Thinned(num_sounding, num_sounding + len(middle), (stop - num_sounding) / len(middle))
    return [*range(num_sounding), *middle, *range(stop, num_frames)], thinned


def _istft(magnitude: Tensor, phase: Tensor, mask: Tensor | None) -> Tensor:
    """Return the inverse STFT: [batch, bins, frames] -> [batch, 5 * (frames - 1)].

    torch's own takes no mask, waits for the device, and is slow on frames this short.
    """
    basis, squared_window = _inverse_dft(magnitude.device)
    frames = basis @ torch.cat([magnitude * phase.cos(), magnitude * phase.sin()], dim=1)
    is_real = torch.ones_like(frames[:, :1]) if mask is None else mask.mT
    samples = _overlap_add(frames * is_real) / _overlap_add(squared_window * is_real).clamp(min=1e-3)
    return samples.mT.flatten(1)


def _overlap_add(frames: Tensor) -> Tensor:
    """Add up centred frames, a hop apart: [batch, 20, frames] -> [batch, 5, frames - 1]."""
    hops = frames.split(_FFT_HOP, dim=1)
    shifted = (functional.pad(hop, (number - 2, 1 - number)) for number, hop in enumerate(hops))
    return functools.reduce(torch.add, shifted)


@functools.cache
@torch.inference_mode(False)  # Training may use them later.
def _inverse_dft(device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the windowed inverse DFT of real and then imaginary parts [20, 22], and the squared window [20, 1]."""
    window = torch.hann_window(_FFT_SIZE)[:, None]
    bins = torch.eye(_NUM_BINS)
    return to_device(window * torch.fft.irfft(torch.cat([bins, 1j * bins])).T, device), to_device(window**2, device)
