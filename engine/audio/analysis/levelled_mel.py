"""The mels that the flow model and the vocoders share: at one loudness, with about zero mean and unit spread."""

import torch
from torch import Tensor

from engine.audio.analysis.mel import MelSettings, log_mel

SETTINGS = MelSettings()
# In nats, against the level of speech.
_FLOOR = -9.0
_MEAN = -5.5
_SPREAD = 2.2
SILENCE = (_FLOOR - _MEAN) / _SPREAD


def mel_level(log_mels: Tensor) -> Tensor:
    """Return the log magnitude of the louder half of the frames. 0 is about -23 dBFS."""
    frames = 0.5 * (2 * log_mels).logsumexp(dim=1)
    return frames[frames >= frames.median()].mean()


def levelled(log_mels: Tensor) -> Tensor:
    """Remove the level of log mels, and standardise them: [frames, mels] -> [frames, mels]."""
    return ((log_mels - mel_level(log_mels)).clamp(min=_FLOOR) - _MEAN) / _SPREAD


def levelled_mel(samples: Tensor) -> Tensor:
    """Return the levelled mels of audio: [samples] -> [frames, mels]."""
    return levelled(log_mel(samples, SETTINGS))


def magnitudes(mels: Tensor) -> Tensor:
    """Undo the scaling. What lay on the floor becomes nearly silent."""
    log_mels = (mels * _SPREAD + _MEAN).clamp(max=4)
    return (log_mels.exp() - 0.9 * torch.e**_FLOOR).clamp(min=SETTINGS.floor)
