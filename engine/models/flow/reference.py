"""What the flow model takes from a reference, and the attention by which its coarse decoder looks sounds up in it."""

from dataclasses import dataclass

import torch
import torchaudio
from torch import Tensor, nn
from torch.nn import functional

from engine.layers import ConvStack, constant, zeroed
from engine.models.flow.patches import masked_mean

STACKED_FRAMES = 4  # Mel frames in each input of the reference's encoders.
_NUM_CEPSTRA = 64  # Of a spectral envelope. It is also the size of the lookup's heads.
_NUM_HEADS = 2


@dataclass(frozen=True, eq=False)
class ReferenceFrames:
    """A reference in order, with a step for each `STACKED_FRAMES` mel frames."""

    features: Tensor  # [batch, steps, text width]
    envelopes: Tensor  # [batch, steps, cepstra], less the reference's mean
    mask: Tensor  # [batch, steps]
    pitch: Tensor  # [batch, 2]: the mean and the standard deviation of its voiced frames


@dataclass(frozen=True, eq=False)
class EncodedReference:
    """What the model takes from a reference. It has no transcript, and there are no speaker ids."""

    speaker: Tensor  # [batch, text width], the speaker embedding
    mean_mel: Tensor  # [batch, mels], of its speech
    tokens: Tensor  # [batch, tokens, reference_frames * mels], which the DiT attends to
    mask: Tensor  # [batch, tokens]
    frames: ReferenceFrames | None  # None in the first recipe.


class FrameEncoder(nn.Module):
    """Encodes each step of a reference with its neighbours and its pitch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.input_proj = nn.Linear(_NUM_CEPSTRA + 2, width)
        self.body = ConvStack(width, depth=1)

    def forward(self, centred: Tensor, pitch: Tensor, mask: Tensor) -> ReferenceFrames:
        """Encode mels less their mean [batch, frames, mels]. `pitch` [batch, frames, 2] is log F0, then voicing."""
        log_f0, voiced = pitch[..., :1], pitch[..., 1] * mask
        mean = masked_mean(log_f0, voiced)
        deviations = (log_f0 - mean[:, None]) * voiced[..., None]
        std = (masked_mean(deviations.square(), voiced) + 1e-6).sqrt()
        frames = torch.cat([centred, deviations, voiced[..., None]], dim=2) * mask[..., None]
        padded = functional.pad(frames, (0, 0, 0, -frames.shape[1] % STACKED_FRAMES))
        mels, melody = padded.unflatten(1, (-1, STACKED_FRAMES)).mean(dim=2).tensor_split([-2], dim=2)
        envelopes = mels @ _dct(mels.shape[2], mels.device)
        step_mask = mask[:, ::STACKED_FRAMES]
        features = self.body(self.input_proj(torch.cat([envelopes, melody], dim=2)), step_mask)
        return ReferenceFrames(features, envelopes, step_mask, torch.cat([mean, std], dim=1))


class EnvelopeLookup(nn.Module):
    """Cross-attention whose values are the reference's own spectral envelopes.

    Only what to look for is learned, and not what is found, so it carries over to speakers that it has never heard.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, _NUM_HEADS * _NUM_CEPSTRA)
        self.key = nn.Linear(width, _NUM_HEADS * _NUM_CEPSTRA, bias=False)
        self.out_proj = zeroed(nn.Linear(_NUM_HEADS * _NUM_CEPSTRA, width))

    def forward(self, x: Tensor, frames: ReferenceFrames, num_mels: int) -> tuple[Tensor, Tensor]:
        """Return x [batch, patches, width] with what it found, and that as mels [batch, patches, mels]."""
        query, key = (
            part.unflatten(2, (_NUM_HEADS, -1)).transpose(1, 2)
            for part in (self.query(self.norm(x)), self.key(frames.features))
        )
        value = frames.envelopes[:, None].expand_as(key).to(key.dtype)
        found = functional.scaled_dot_product_attention(query, key, value, frames.mask[:, None, None])
        return x + self.out_proj(found.transpose(1, 2).flatten(2)), found.mean(dim=1) @ _dct(num_mels, x.device).T


def _dct(num_mels: int, device: torch.device) -> Tensor:
    return constant(device, torchaudio.functional.create_dct, _NUM_CEPSTRA, num_mels, "ortho")
