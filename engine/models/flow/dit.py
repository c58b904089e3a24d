"""The flow model's diffusion transformer (DiT), with AdaLN-single conditioning and rotary positions (RoPE).

It attends over the reference's tokens and the noisy patches as one sequence.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from engine.layers import TimeConv, constant, zeroed
from engine.models.attention import Packing, attend, select_tokens
from engine.models.flow.patches import PATCH_FRAMES
from engine.models.flow.sizes import FlowSizes

_TIME_FEATURES = 64
_REFERENCE_START = -768  # In patches. It is fixed, so that neither the length of a reference nor padding moves it.


def _apply_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Apply RoPE to half of each head. The other half matches by content, wherever a token lies."""
    quarter = x.shape[-1] // 4
    first, second, rest = x.split([quarter, quarter, 2 * quarter], dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos, rest], dim=-1)


class DiTBlock(nn.Module):
    """Self-attention and an MLP, each after an adaptive LayerNorm (AdaLN)."""

    compiled_methods = ("before_attention", "after_attention")

    def __init__(self, sizes: FlowSizes) -> None:
        super().__init__()
        width = sizes.width
        self.num_heads = sizes.num_heads
        self.modulation = nn.Parameter(torch.zeros(4, 1, width))  # Added to one that all blocks share.
        self.qkv = nn.Linear(width, 3 * width)
        self.out_proj = zeroed(nn.Linear(width, width))
        self.fc1 = nn.Linear(width, sizes.expansion * width)
        self.fc2 = zeroed(nn.Linear(sizes.expansion * width, width))

    def forward(self, x: Tensor, modulation: Tensor, cos: Tensor, sin: Tensor, layout: Tensor | Packing) -> Tensor:
        """Transform x [rows, length, width]. `modulation` [rows, 4, 1, width] is both norms' shift and scale."""
        attended = attend(*self.before_attention(x, modulation, cos, sin), layout)
        return self.after_attention(x, modulation, attended)

    def before_attention(
        self, x: Tensor, modulation: Tensor, cos: Tensor, sin: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the query, key and value, each [rows, length, heads, head size]."""
        query, key, value = self.qkv(self._adaln(x, modulation, 0)).unflatten(2, (3, self.num_heads, -1)).unbind(dim=2)
        cos, sin = cos.to(value.dtype), sin.to(value.dtype)
        return _apply_rope(query, cos, sin), _apply_rope(key, cos, sin), value

    def after_attention(self, x: Tensor, modulation: Tensor, attended: Tensor) -> Tensor:
        x = x + self.out_proj(attended.flatten(2))
        return x + self.fc2(functional.gelu(self.fc1(self._adaln(x, modulation, 2))))

    def _adaln(self, x: Tensor, modulation: Tensor, first: int) -> Tensor:
        shift, scale = (modulation[:, index] + self.modulation[index] for index in (first, first + 1))
        return torch.addcmul(shift, functional.layer_norm(x, x.shape[-1:]), 1 + scale)


class DiT(nn.Module):
    """Predicts the part of the flow's velocity that the Gaussian prior leaves over."""

    compiled_methods = ("embed",)

    def __init__(self, sizes: FlowSizes, num_mels: int, is_ordered: bool) -> None:
        super().__init__()
        patch_size = PATCH_FRAMES * num_mels
        width = sizes.width
        self.num_angles = sizes.width // sizes.num_heads // 4
        self.reference_stride = sizes.reference_frames / PATCH_FRAMES if is_ordered else 0.0
        self.reference_start = _REFERENCE_START if is_ordered else -1
        self.gradient_checkpointing = False
        self.input_proj = nn.Linear(2 * patch_size + sizes.text_width, width)
        self.position_conv = TimeConv(width, width, 5, groups=width)
        self.reference_proj = nn.Linear(sizes.reference_frames * num_mels, width)
        self.time_proj = nn.Linear(_TIME_FEATURES + sizes.text_width, width)
        self.adaln_proj = zeroed(nn.Linear(width, 4 * width + patch_size))
        self.blocks = nn.ModuleList(DiTBlock(sizes) for _ in range(sizes.depth))
        self.norm = nn.LayerNorm(width)
        self.output_proj = zeroed(nn.Linear(width, patch_size))

    def forward(
        self,
        noisy: Tensor,
        conditioning: Tensor,
        mask: Tensor,
        time: Tensor,
        speaker: Tensor,
        reference: tuple[Tensor, Tensor],
        packing: Packing | None = None,
    ) -> Tensor:
        """Return a tensor like `noisy` [batch, patches, size].

        `conditioning` [batch, patches, size + text width] is the coarse mel with its features, `time` is [batch], and
        `reference` is its tokens with their mask. A `packing` is of that mask followed by `mask`.
        """
        reference_tokens, reference_mask = reference
        num_reference = reference_tokens.shape[1]
        patch_size = noisy.shape[2]
        angles = time[:, None] * _frequencies(2, _TIME_FEATURES // 2, time.device)
        time_embedding = self.time_proj(torch.cat([angles.sin(), angles.cos(), speaker], dim=1))
        modulation, skip_gain = self.adaln_proj(functional.silu(time_embedding)).tensor_split([-patch_size], dim=1)
        modulation = modulation.unflatten(1, (4, 1, -1))

        x = self.embed(noisy, conditioning, mask, reference_tokens)
        length = x.shape[1]
        indices = torch.arange(length, device=x.device)
        in_reference = self.reference_start + self.reference_stride * indices
        positions = torch.where(indices < num_reference, in_reference, indices - num_reference)
        if packing:
            x = select_tokens(x, packing.sources)
            modulation = modulation.index_select(0, packing.sources[:, 0] // length)
            positions = positions[packing.sources % length]
        x = x.float()
        angles = positions[..., None, None] * _frequencies(-3, self.num_angles, x.device)
        shared = modulation, angles.cos(), angles.sin(), packing or torch.cat([reference_mask, mask], dim=1)
        for block in self.blocks:
            if self.gradient_checkpointing and self.training:
                x = checkpoint(block, x, *shared, use_reentrant=False)
            else:
                x = block(x, *shared)
        x = select_tokens(x, packing.places[:, num_reference:]) if packing else x[:, num_reference:]
        return (self.output_proj(self.norm(x)) + skip_gain[:, None] * noisy).float()

    def embed(self, noisy: Tensor, conditioning: Tensor, mask: Tensor, reference_tokens: Tensor) -> Tensor:
        """Return the input sequence: [batch, reference tokens + patches, width]."""
        x = self.input_proj(torch.cat([noisy, conditioning], dim=2))
        return torch.cat([self.reference_proj(reference_tokens), x + self.position_conv(x, mask)], dim=1)


def _frequencies(last_exponent: int, count: int, device: torch.device) -> Tensor:
    """Return powers of ten from 1 to 10 ** `last_exponent`. An Apple GPU has no `logspace`, so the CPU makes them."""
    return constant(device, torch.logspace, 0, last_exponent, count)
