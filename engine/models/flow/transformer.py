"""The diffusion transformer. It reads the reference's tokens and the noisy patches as one sequence."""

import functools

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from engine.layers.convolution import TimeConv, zeroed
from engine.models.flow.patches import PATCH_FRAMES
from engine.models.flow.sizes import FlowSizes

_TIME_FEATURES = 64


def _rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Apply rotary positions to half of each head. The other half matches by content, wherever a token lies."""
    first, second, rest = x.split([cos.shape[-1], cos.shape[-1], 2 * cos.shape[-1]], dim=-1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos, rest], dim=-1)


class Block(nn.Module):
    def __init__(self, sizes: FlowSizes) -> None:
        super().__init__()
        width = sizes.width
        self.num_heads = sizes.num_heads
        self.modulation = nn.Parameter(torch.zeros(4, 1, width))  # Added to one that all blocks share.
        self.attend = nn.Linear(width, 3 * width)
        self.attended = zeroed(nn.Linear(width, width))
        self.widen = nn.Linear(width, sizes.expansion * width)
        self.narrow = zeroed(nn.Linear(sizes.expansion * width, width))

    def forward(self, x: Tensor, modulation: Tensor, mask: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        shift1, scale1, shift2, scale2 = (modulation + self.modulation).unbind(dim=1)
        y = torch.addcmul(shift1, functional.layer_norm(x, x.shape[-1:]), 1 + scale1)
        query, key, value = self.attend(y).unflatten(2, (3, self.num_heads, -1)).permute(2, 0, 3, 1, 4)
        query, key = (_rotate(part, cos.to(value.dtype), sin.to(value.dtype)) for part in (query, key))
        y = functional.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        x = x + self.attended(y.transpose(1, 2).flatten(2))
        y = torch.addcmul(shift2, functional.layer_norm(x, x.shape[-1:]), 1 + scale2)
        return x + self.narrow(functional.gelu(self.widen(y)))


class Transformer(nn.Module):
    def __init__(self, sizes: FlowSizes, num_mels: int) -> None:
        super().__init__()
        patch_size = PATCH_FRAMES * num_mels
        width = sizes.width
        self.num_angles = sizes.width // sizes.num_heads // 4
        self.recomputes = False  # Gradient checkpointing.
        self.read = nn.Linear(2 * patch_size + sizes.text_width, width)
        self.nearby = TimeConv(width, width, 5, groups=width)
        self.read_reference = nn.Linear(sizes.reference_frames * num_mels, width)
        self.read_time = nn.Linear(_TIME_FEATURES + sizes.text_width, width)
        self.modulate = zeroed(nn.Linear(width, 4 * width + patch_size))
        self.blocks = nn.ModuleList(Block(sizes) for _ in range(sizes.depth))
        self.norm = nn.LayerNorm(width)
        self.write = zeroed(nn.Linear(width, patch_size))

    def forward(
        self, noisy: Tensor, plan: Tensor, mask: Tensor, time: Tensor, speaker: Tensor, reference: tuple[Tensor, Tensor]
    ) -> Tensor:
        """Predict the rest of the velocity at `noisy` [batch, patches, size]. `plan` is the sketch and its features."""
        tokens, reference_mask = reference
        angles = time[:, None] * _frequencies(2, _TIME_FEATURES // 2, time.device)
        about = self.modulate(functional.silu(self.read_time(torch.cat([angles.sin(), angles.cos(), speaker], dim=1))))
        patch_size = noisy.shape[2]
        modulation = about[:, :-patch_size].unflatten(1, (4, 1, -1))
        direct = about[:, None, -patch_size:]

        x = self.read(torch.cat([noisy, plan], dim=2))
        x = torch.cat([self.read_reference(tokens), x + self.nearby(x, mask)], dim=1).float()
        # The reference's tokens have no order, so its length and its padding move nothing.
        positions = (torch.arange(x.shape[1], device=x.device) - tokens.shape[1]).clamp(min=-1)
        angles = positions[:, None] * _frequencies(-3, self.num_angles, x.device)
        shared = modulation, torch.cat([reference_mask, mask], dim=1), angles.cos(), angles.sin()
        for block in self.blocks:
            if self.recomputes and self.training:
                x = checkpoint(block, x, *shared, use_reentrant=False)
            else:
                x = block(x, *shared)
        return (self.write(self.norm(x[:, tokens.shape[1] :])) + direct * noisy).float()


@functools.cache
def _frequencies(last_exponent: int, count: int, device: torch.device) -> Tensor:
    """Return powers of ten from 1 to 10 ** `last_exponent`. An Apple GPU has no `logspace`, so the CPU makes them."""
    return torch.logspace(0, last_exponent, count).to(device)
