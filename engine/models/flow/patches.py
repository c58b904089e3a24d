"""Patches: the flow model's frames, each two mel frames side by side, 47 a second."""

from torch import Tensor
from torch.nn import functional

from engine.audio.analysis.mel import SETTINGS
from engine.audio.spec import SAMPLE_RATE

PATCH_FRAMES = 2
PATCH_S = PATCH_FRAMES * SETTINGS.hop / SAMPLE_RATE


def to_patches(mels: Tensor, mask: Tensor, num_frames: int = PATCH_FRAMES) -> tuple[Tensor, Tensor]:
    """Stack frames: [batch, frames, mels] -> [batch, patches, num_frames * mels].

    Also return the patches' mask. A patch is real if its first frame is.
    """
    padded = functional.pad(mels * mask[..., None], (0, 0, 0, -mels.shape[1] % num_frames))
    return padded.unflatten(1, (-1, num_frames)).flatten(2), mask[:, ::num_frames]


def to_frames(patches: Tensor) -> Tensor:
    """Unstack frames: [..., patches, 2 * mels] -> [..., frames, mels]."""
    return patches.unflatten(-1, (PATCH_FRAMES, -1)).flatten(-3, -2)


def masked_mean(x: Tensor, weights: Tensor) -> Tensor:
    """Average over time with weights: [batch, time, channels] -> [batch, channels]."""
    return (x * weights[..., None]).sum(dim=1) / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)
