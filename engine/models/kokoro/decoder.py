"""From phonemes, pitch and energy to a waveform: a trunk at the frame rate, then an iSTFTNet generator."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.spec import SAMPLE_RATE
from engine.device import return_freed_memory
from engine.models.kokoro.encoders import HIDDEN_SIZE
from engine.models.kokoro.layers import Conv, SameConv, StyleBlock, StyleNorm, TransposedConv, snake

CONTOUR_HOP = 300  # Samples for each value of pitch and energy.
TOKEN_HOP = 2 * CONTOUR_HOP  # Samples for each frame of a duration.
_FFT_SIZE, _FFT_HOP = 20, 5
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
        """[frames, 512] with contours [2 * frames] -> [2 * frames, 512]"""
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
        """[frames] -> magnitudes and phases [60 * frames + 1, 22].

        It is made on the CPU, so that a seed means the same noise on every device.
        """
        device, pitch_hz = pitch_hz.device, pitch_hz.cpu()
        harmonics = torch.arange(1, self.mix.in_features + 1)
        cycles = (pitch_hz.double() * harmonics[:, None] / SAMPLE_RATE % 1).cumsum(dim=1) * CONTOUR_HOP
        cycles = functional.interpolate(cycles[None], scale_factor=CONTOUR_HOP, mode="linear")[0]
        voiced = (pitch_hz > 10).repeat_interleave(CONTOUR_HOP)
        noise = torch.randn(cycles.shape, generator=generator)
        waves = torch.where(voiced, 0.1 * (2 * math.pi * cycles.frac().float()).sin() + 0.003 * noise, 0.1 / 3 * noise)
        source = torch.tanh((self.mix.weight.cpu().T * waves).sum(dim=0) + self.mix.bias.cpu())
        spectrum = torch.stft(source, _FFT_SIZE, _FFT_HOP, window=torch.hann_window(_FFT_SIZE), return_complex=True)
        return torch.cat([spectrum.abs(), spectrum.angle()]).T.contiguous().to(device)


class SnakeBlock(nn.Module):
    def __init__(self, channels: int, kernel_size: int, dilations: tuple[int, ...] = (1, 3, 5)) -> None:
        super().__init__()
        self.adain1, self.adain2 = (nn.ModuleList(StyleNorm(channels) for _ in dilations) for _ in range(2))
        self.alpha1, self.alpha2 = (nn.ParameterList(torch.ones(1, channels, 1) for _ in dilations) for _ in range(2))
        self.convs1 = nn.ModuleList(SameConv(channels, channels, kernel_size, dilation) for dilation in dilations)
        self.convs2 = nn.ModuleList(SameConv(channels, channels, kernel_size) for _ in dilations)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        for i in range(len(self.convs1)):
            y = self.convs1[i](snake(self.adain1[i](x, style), self.alpha1[i]))
            x = x + self.convs2[i](snake(self.adain2[i](y, style), self.alpha2[i]))
        return x


class Generator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.source = HarmonicSource()
        self.ups = nn.ModuleList([TransposedConv(512, 256, 20, 10, 5), TransposedConv(256, 128, 12, 6, 3)])
        self.noise_convs = nn.ModuleList([Conv(2 * _NUM_BINS, 256, 12, 6, 3), Conv(2 * _NUM_BINS, 128, 1)])
        self.noise_res = nn.ModuleList([SnakeBlock(256, 7), SnakeBlock(128, 11)])
        self.resblocks = nn.ModuleList(SnakeBlock(channels, size) for channels in (256, 128) for size in (3, 7, 11))
        self.conv_post = Conv(128, 2 * _NUM_BINS, 7, padding=3)

    def forward(self, x: Tensor, pitch_hz: Tensor, style: Tensor, generator: torch.Generator) -> Tensor:
        """The trunk's output [frames, 512] -> [300 * frames] samples."""
        source = self.source(pitch_hz, generator)
        for stage in range(2):
            if not x.requires_grad:
                return_freed_memory()
            x = self.ups[stage](functional.leaky_relu(x, 0.1))
            if stage == 1:
                x = torch.cat([x[1:2], x])  # A centred STFT has one frame more than it has hops.
            x = x + self.noise_res[stage](self.noise_convs[stage](source), style)
            first, second, third = (self.resblocks[3 * stage + i] for i in range(3))
            x = (first(x, style) + second(x, style) + third(x, style)) / 3
        # Apple GPUs lack parts of the complex inverse STFT, and it costs little anywhere.
        log_magnitude, phase = self.conv_post(functional.leaky_relu(x)).T.float().cpu().chunk(2)
        spectrum = torch.polar(log_magnitude.exp(), phase.sin())
        return torch.istft(spectrum, _FFT_SIZE, _FFT_HOP, window=torch.hann_window(_FFT_SIZE))
