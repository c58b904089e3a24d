"""The trained vocoder: convolutions at the frame rate, and a Fourier head that gives each bin's magnitude and phase."""

import torch
from torch import Tensor, nn

from engine.audio.analysis.levelled_mel import SETTINGS
from engine.layers.convolution import ConvStack, TimeConv, zeroed
from engine.models.vocoder.griffin_lim import rough_spectrum, waveform

_NUM_BINS = SETTINGS.fft_size // 2 + 1


class NeuralVocoder(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.read = TimeConv(SETTINGS.num_mels, width, 5)
        self.body = ConvStack(width, depth, kernel_size=7, expansion=3)
        self.gain = zeroed(nn.Linear(width, _NUM_BINS))
        self.phase = nn.Linear(width, _NUM_BINS)
        # With the same phase in every bin, a frame's energy would lie at its ends, where the window removes it.
        self.phase.bias.data = 2 * torch.pi * torch.rand(_NUM_BINS)

    def forward(self, mels: Tensor) -> Tensor:
        """Turn mels [batch, frames, mels] into [batch, hop * (frames - 1)], correcting the magnitudes they imply."""
        everywhere = mels.new_ones(mels.shape[:2])
        x = self.body(self.read(mels, everywhere), everywhere)
        with torch.autocast(mels.device.type, enabled=False):
            size = rough_spectrum(mels) * self.gain(x.float()).clamp(max=4).exp()
            return waveform(torch.polar(size + 1e-7, self.phase(x.float())))
