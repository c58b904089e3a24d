"""The F5-TTS network: a DiT that fills in masked mel frames, given the other frames and the text of all of them.

    tokens, padded with filler to the frames -> text encoder -> [batch, frames, text width]
    noisy mels, known mels and that          -> DiT          -> the velocity [batch, frames, mels]

There is no alignment and no duration model. Padding never reaches a real frame, so an item's output is what it would
be alone.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from engine.layers import TimeConv, constant
from engine.models.attention import Packing, attend, select_tokens
from engine.models.f5.sizes import HEAD_SIZE, NUM_MELS, F5Sizes
from engine.models.sampling import solve_ode

FILLER = 0  # The token of a frame that the text does not reach. A symbol's token is its number plus one.
_EPSILON = 1e-6
_TIME_FEATURES = 256
_TIME_SCALE = 1000
_SWAY = -1.0


class TextBlock(nn.Module):
    """A ConvNeXt V2 block, with global response normalisation (GRN)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.depthwise = TimeConv(width, width, 7, groups=width)
        self.norm = nn.LayerNorm(width, _EPSILON)
        self.fc1 = nn.Linear(width, 2 * width)
        self.grn_gain = nn.Parameter(torch.zeros(1, 1, 2 * width))
        self.grn_bias = nn.Parameter(torch.zeros(1, 1, 2 * width))
        self.fc2 = nn.Linear(2 * width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        hidden = functional.gelu(self.fc1(self.norm(self.depthwise(x, mask))))
        response = torch.linalg.vector_norm(hidden * mask[..., None], dim=1, keepdim=True, dtype=torch.float32)
        gain = 1 + self.grn_gain * response / (response.mean(dim=2, keepdim=True) + _EPSILON)
        return x + self.fc2(hidden * gain + self.grn_bias)


class TextEncoder(nn.Module):
    """Embeds the tokens with their positions, and mixes each with its neighbours."""

    compiled_methods = ("forward",)

    def __init__(self, sizes: F5Sizes, num_symbols: int) -> None:
        super().__init__()
        self.masks_filler = sizes.layout != "v0"
        self.embedding = nn.Embedding(num_symbols + 1, sizes.text_width)
        self.blocks = nn.ModuleList(TextBlock(sizes.text_width) for _ in range(sizes.text_depth))

    def forward(self, tokens: Tensor, mask: Tensor, has_text: Tensor, frequencies: Tensor) -> Tensor:
        """Encode tokens [batch, frames]. An item without `has_text` [batch] keeps only its text's length."""
        x = self.embedding(tokens * has_text[:, None])
        angles = torch.arange(tokens.shape[1], device=tokens.device)[:, None] * frequencies
        kept = (tokens != FILLER if self.masks_filler else mask)[..., None]
        x = (x + torch.cat([angles.cos(), angles.sin()], dim=1)) * kept
        for block in self.blocks:
            x = block(x, mask) * kept
        return x


class F5Block(nn.Module):
    """Self-attention and an MLP, each with a shift, a scale and a gate from the time (AdaLN-Zero)."""

    compiled_methods = ("before_attention", "after_attention")

    def __init__(self, sizes: F5Sizes) -> None:
        super().__init__()
        width = sizes.width
        self.adaln_proj = nn.Linear(width, 6 * width)
        self.qkv = nn.Linear(width, 3 * sizes.num_heads * HEAD_SIZE)
        self.out_proj = nn.Linear(sizes.num_heads * HEAD_SIZE, width)
        self.fc1 = nn.Linear(width, sizes.expansion * width)
        self.fc2 = nn.Linear(sizes.expansion * width, width)

    def forward(self, x: Tensor, modulation: Tensor, cos: Tensor, sin: Tensor, layout: Tensor | Packing) -> Tensor:
        """Transform x [rows, length, width]. `modulation` is [rows, 6, 1, width]."""
        attended = attend(*self.before_attention(x, modulation, cos, sin), layout)
        return self.after_attention(x, modulation, attended)

    def before_attention(
        self, x: Tensor, modulation: Tensor, cos: Tensor, sin: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the query, key and value, each [rows, length, heads, head size]."""
        normed = _adaln(x, shift=modulation[:, 0], scale=modulation[:, 1])
        query, key, value = self.qkv(normed).unflatten(2, (3, -1, HEAD_SIZE)).unbind(dim=2)
        return _apply_rope(query, cos, sin), _apply_rope(key, cos, sin), value

    def after_attention(self, x: Tensor, modulation: Tensor, attended: Tensor) -> Tensor:
        x = torch.addcmul(x, modulation[:, 2], self.out_proj(attended.flatten(2)))
        hidden = self.fc1(_adaln(x, shift=modulation[:, 3], scale=modulation[:, 4]))
        return torch.addcmul(x, modulation[:, 5], self.fc2(functional.gelu(hidden, approximate="tanh")))


def _adaln(x: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    return torch.addcmul(shift, functional.layer_norm(x, x.shape[-1:], eps=_EPSILON), 1 + scale)


def _apply_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turn each pair of neighbouring channels by its angle (RoPE)."""
    first, second = x.unflatten(-1, (-1, 2)).unbind(dim=-1)
    return torch.stack([first * cos - second * sin, first * sin + second * cos], dim=-1).flatten(-2).to(x.dtype)


class F5Network(nn.Module):
    """The whole model, in either layout."""

    compiled_methods = ("embed",)

    def __init__(self, sizes: F5Sizes, num_symbols: int) -> None:
        super().__init__()
        self.sizes = sizes
        self.gradient_checkpointing = False
        width = sizes.width
        self.text_encoder = TextEncoder(sizes, num_symbols)
        self.time_mlp = nn.Sequential(nn.Linear(_TIME_FEATURES, width), nn.SiLU(), nn.Linear(width, width))
        self.input_proj = nn.Linear(2 * NUM_MELS + sizes.text_width, width)
        self.position_convs = nn.ModuleList(TimeConv(width, width, 31, groups=16) for _ in range(2))
        self.blocks = nn.ModuleList(F5Block(sizes) for _ in range(sizes.depth))
        self.adaln_proj = nn.Linear(width, 2 * width)
        self.output_proj = nn.Linear(width, NUM_MELS)

    def encode_text(self, tokens: Tensor, mask: Tensor, has_text: Tensor) -> Tensor:
        """Encode tokens: [batch, frames] -> [batch, frames, text width]."""
        return self.text_encoder(tokens, mask, has_text, constant(tokens.device, frequencies, self.sizes.text_width))

    def forward(
        self, noisy: Tensor, known: Tensor, text: Tensor, mask: Tensor, time: Tensor, packing: Packing | None = None
    ) -> Tensor:
        """Return the velocity at `noisy` [batch, frames, mels]. `known` is zero in the frames that are to be filled."""
        angles = _TIME_SCALE * time[:, None] * constant(time.device, _time_frequencies)
        time_embedding = functional.silu(self.time_mlp(torch.cat([angles.sin(), angles.cos()], dim=1)))
        x = self.embed(noisy, known, text, mask)
        length = x.shape[1]
        positions = torch.arange(length, device=x.device)
        items = torch.arange(len(x), device=x.device)
        if packing:
            x = select_tokens(x, packing.sources)
            items = packing.sources[:, 0] // length
            positions = packing.sources % length
        x = x.float()
        angles = positions[..., None, None] * constant(x.device, _head_frequencies, self.sizes)
        shared = angles.cos(), angles.sin(), packing or mask
        for block in self.blocks:
            modulation = self.modulation(block, time_embedding).index_select(0, items)
            if self.gradient_checkpointing and self.training:
                x = checkpoint(block, x, modulation, *shared, use_reentrant=False)
            else:
                x = block(x, modulation, *shared)
        x = select_tokens(x, packing.places) if packing else x
        scale, shift = self.modulation(self, time_embedding).unbind(dim=1)
        return self.output_proj(_adaln(x, shift, scale)).float()

    def modulation(self, owner: nn.Module, time_embedding: Tensor) -> Tensor:
        """Return the AdaLN terms of a block, or of the last norm: [batch, terms, 1, width]."""
        return owner.get_submodule("adaln_proj")(time_embedding).unflatten(1, (-1, 1, self.sizes.width))

    def embed(self, noisy: Tensor, known: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        """Return the input sequence, with convolutional positions: [batch, frames, width]."""
        x = self.input_proj(torch.cat([noisy, known, text], dim=2))
        positions = x
        for conv in self.position_convs:
            positions = functional.mish(conv(positions, mask))
        return x + positions

    def sample(self, reference: Tensor, tokens: Tensor, noise: Tensor, num_steps: int, cfg_scale: float) -> Tensor:
        """Return the mels that follow a reference's [frames, mels], up to the length of `noise` [frames, mels].

        `tokens` spell both the reference and what follows it. A `cfg_scale` is F5-TTS's `cfg_strength` plus one.
        """
        is_conditioned = torch.tensor([True, False] if cfg_scale != 1 else [True], device=noise.device)
        num_branches = len(is_conditioned)
        mask = torch.ones(num_branches, len(noise), dtype=torch.bool, device=noise.device)
        known = functional.pad(reference, (0, 0, 0, len(noise) - len(reference))) * is_conditioned[:, None, None]
        tokens = functional.pad(tokens, (0, len(noise) - len(tokens)), value=FILLER)
        text = self.encode_text(tokens.expand(num_branches, -1), mask, is_conditioned)

        def guided(x: Tensor, time: Tensor) -> Tensor:
            both = self(x.expand(num_branches, -1, -1), known, text, mask, time.expand(num_branches))
            return torch.lerp(both[-1], both[0], cfg_scale)

        return solve_ode(guided, noise, num_steps, _SWAY)[len(reference) :]


def frequencies(width: int) -> Tensor:
    """Return the frequencies of sinusoidal or rotary positions, in radians a frame: [width // 2]."""
    return 1 / 10_000 ** (torch.arange(0, width, 2).float() / width)


def _head_frequencies(sizes: F5Sizes) -> Tensor:
    """Return each head's rotary frequencies [heads, head size // 2]. A head that has no positions has zeros."""
    if sizes.layout != "v0":
        return frequencies(HEAD_SIZE)[None]
    return frequencies(HEAD_SIZE) * (torch.arange(sizes.num_heads) == 0)[:, None]


def _time_frequencies() -> Tensor:
    count = _TIME_FEATURES // 2
    return (torch.arange(count).float() * -(math.log(10_000) / (count - 1))).exp()
