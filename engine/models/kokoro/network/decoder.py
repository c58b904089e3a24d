"""From phonemes, pitch and energy to a waveform: a trunk at the frame rate, then an iSTFTNet generator."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.spec import SAMPLE_RATE
from engine.kernel.calls import is_plain_cpu
from engine.models.kokoro.network import fused
from engine.models.kokoro.network.encoders import HIDDEN_SIZE
from engine.models.kokoro.network.layers import Conv, SameConv, StyleBlock, StyleNorm, Upsample, snake
from engine.runtime.device import return_freed_memory

CONTOUR_HOP = 300  # Samples for each value of pitch and energy.
TOKEN_HOP = 2 * CONTOUR_HOP  # Samples for each frame of a duration.
NUM_STAGES = 2
_LONG_FRAMES = 640  # 8 s. A longer utterance may set the peak of memory, and a shorter one gains from reusing pages.
_FFT_SIZE = 20
_FFT_HOP = 5
_NUM_BINS = _FFT_SIZE // 2 + 1


class Trunk(nn.Module):
    def __init__(self, width: int = 1024, skip_size: int = 64) -> None:
        super().__init__()
        self.pitch_conv = Conv(1, 1, 3, stride=2, padding=1)
        self.energy_conv = Conv(1, 1, 3, stride=2, padding=1)
        self.skip = Conv(HIDDEN_SIZE, skip_size, 1)
        self.encode = StyleBlock(HIDDEN_SIZE + 2, width)
        joined = width + skip_size + 2
        self.decode = nn.ModuleList(
            [*(StyleBlock(joined, width) for _ in range(3)), StyleBlock(joined, HIDDEN_SIZE, upsample=True)]
        )

    def forward(self, phonemes: Tensor, pitch_hz: Tensor, energy: Tensor, style: Tensor) -> Tensor:
        """Join phonemes [frames, 512] with their contours [2 * frames], giving [2 * frames, 512]."""
        contours = [self.pitch_conv(pitch_hz[:, None]), self.energy_conv(energy[:, None])]
        x = self.encode(torch.cat([phonemes, *contours], dim=1), style)
        skip = self.skip(phonemes)
        for block in self.decode:
            x = block(torch.cat([x, skip, *contours], dim=1), style)
        return x


class HarmonicSource(nn.Module):
    """The excitation: nine harmonics where there is pitch, noise where there is none."""

    def __init__(self, num_harmonics: int = 9) -> None:
        super().__init__()
        self.mix = nn.Linear(num_harmonics, 1)

    @torch.no_grad()
    def forward(self, pitch_hz: Tensor, generator: torch.Generator) -> Tensor:
        """Return the spectrum of the excitation for a pitch [frames]: magnitudes and phases [60 * frames + 1, 22].

        It is made on the CPU, so that a seed means the same noise on every device.
        """
        device = pitch_hz.device
        pitch_hz = pitch_hz.cpu()
        weights = self.mix.weight[0].cpu()
        cycles = (pitch_hz.double() / SAMPLE_RATE).cumsum(dim=0) * CONTOUR_HOP
        cycles = functional.interpolate(cycles[None, None], scale_factor=CONTOUR_HOP, mode="linear")[0, 0].frac()
        waves = torch.outer(2 * math.pi * torch.arange(1, len(weights) + 1), cycles.float()).sin_()
        # The published model gives each harmonic its own noise. Their weighted sum is one noise of this size.
        noise = weights.norm() * torch.randn(len(cycles), generator=generator)
        voiced = (pitch_hz > 10).repeat_interleave(CONTOUR_HOP)
        mixed = torch.where(voiced, 0.1 * waves.mul_(weights[:, None]).sum(dim=0) + 0.003 * noise, 0.1 / 3 * noise)
        source = torch.tanh(mixed + self.mix.bias.cpu())
        spectrum = torch.stft(source, _FFT_SIZE, _FFT_HOP, window=torch.hann_window(_FFT_SIZE), return_complex=True)
        return torch.cat([spectrum.abs(), spectrum.angle()]).T.contiguous().to(device)


class SnakeBlock(nn.Module):
    def __init__(self, channels: int, kernel_size: int, dilations: tuple[int, ...] = (1, 3, 5)) -> None:
        super().__init__()
        self.adain1 = nn.ModuleList(StyleNorm(channels) for _ in dilations)
        self.adain2 = nn.ModuleList(StyleNorm(channels) for _ in dilations)
        self.alpha1 = nn.ParameterList(torch.ones(1, channels, 1) for _ in dilations)
        self.alpha2 = nn.ParameterList(torch.ones(1, channels, 1) for _ in dilations)
        self.convs1 = nn.ModuleList(SameConv(channels, channels, kernel_size, dilation) for dilation in dilations)
        self.convs2 = nn.ModuleList(SameConv(channels, channels, kernel_size) for _ in dilations)

    def layers(self) -> Iterator[tuple[Any, Tensor, Any]]:
        """Yield each norm, α and convolution in turn."""
        for i in range(len(self.convs1)):
            yield self.adain1[i], self.alpha1[i].flatten(), self.convs1[i]
            yield self.adain2[i], self.alpha2[i].flatten(), self.convs2[i]

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        if is_plain_cpu(x):
            layers = [fused.Layer(*norm.gain_and_shift(style), *rest) for norm, *rest in self.layers()]
            return fused.run_block(x, layers)
        for i in range(len(self.convs1)):
            y = self.convs1[i](snake(self.adain1[i](x, style), self.alpha1[i]))
            x = x + self.convs2[i](snake(self.adain2[i](y, style), self.alpha2[i]))
        return x


class Generator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.source = HarmonicSource()
        self.ups = nn.ModuleList([Upsample(512, 256, 10), Upsample(256, 128, 6)])
        self.noise_convs = nn.ModuleList([Conv(2 * _NUM_BINS, 256, 12, 6, 3), Conv(2 * _NUM_BINS, 128, 1)])
        self.noise_res = nn.ModuleList([SnakeBlock(256, 7), SnakeBlock(128, 11)])
        self.resblocks = nn.ModuleList(SnakeBlock(channels, size) for channels in (256, 128) for size in (3, 7, 11))
        self.conv_post = Conv(128, 2 * _NUM_BINS, 7, padding=3)

    def forward(
        self,
        x: Tensor,
        pitch_hz: Tensor,
        style: Tensor,
        generator: torch.Generator,
        excitation_style: Tensor | None = None,
    ) -> Tensor:
        """Turn the trunk's output [frames, 512] into [300 * frames] samples.

        A detached `excitation_style` spares training the gradient of the excitation's blocks.
        """

        def run(block: SnakeBlock, signal: Tensor) -> Tensor:
            if excitation_style is not None and block in self.noise_res:
                return block(signal, excitation_style)
            return block(signal, style)

        source = self.source(pitch_hz, generator)
        for stage in range(NUM_STAGES):
            if len(pitch_hz) > _LONG_FRAMES and not x.requires_grad:
                return_freed_memory()
            x = self.upsample(stage, x)
            x = self.refine(stage, x, self.noise_convs[stage](source), run)
        return self.waveform(x)

    def upsample(self, stage: int, x: Tensor) -> Tensor:
        x = self.ups[stage](functional.leaky_relu(x, 0.1))
        return torch.cat([x[1:2], x]) if stage == 1 else x  # A centred STFT has one frame more than it has hops.

    def refine(self, stage: int, x: Tensor, excitation: Tensor, run: Callable[[Any, Tensor], Tensor]) -> Tensor:
        """Add the excitation, and average a stage's three blocks. `run(block, x)` applies one `SnakeBlock`."""
        x = run(self.noise_res[stage], excitation).add_(x)
        first, second, third = (self.resblocks[3 * stage + index] for index in range(3))
        return run(first, x).add_(run(second, x)).add_(run(third, x)).div_(3)

    def waveform(self, x: Tensor) -> Tensor:
        # Apple GPUs lack parts of the complex inverse STFT, and it costs little anywhere.
        log_magnitude, phase = self.conv_post(functional.leaky_relu(x)).T.float().cpu().chunk(2)
        spectrum = torch.polar(log_magnitude.exp(), phase.sin())
        return torch.istft(spectrum, _FFT_SIZE, _FFT_HOP, window=torch.hann_window(_FFT_SIZE))
