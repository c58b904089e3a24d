"""Self-attention for the diffusion transformers, on a batch that is padded and masked, or packed for flash attention.

Blocks are the same for both: they take rows [rows, length, width], and each row has one AdaLN modulation.
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn

_PACKED_ROW = 16  # Tokens. Each item fills whole rows, so that AdaLN's gradient is a sum over a row and no scatter.


class Packing(NamedTuple):
    """Where a padded batch's real tokens lie, once they are packed end to end. It is worked out on the host."""

    sources: Tensor  # [rows, row length]: each packed token's index in the flattened batch
    places: Tensor  # [batch, length]: the inverse. Padding is sent to the first place.
    offsets: Tensor  # [2 * batch + 1]: where each item starts, and the filler after it, which attends only to itself
    max_length: int

    @classmethod
    def of(cls, mask: Tensor) -> "Packing":
        """Pack the tokens that a mask [batch, length] marks as real."""
        lengths = mask.sum(dim=1)
        segments = torch.stack([lengths, -lengths % _PACKED_ROW], dim=1).flatten()
        offsets = functional.pad(segments.cumsum(dim=0), (1, 0))
        places = (offsets[:-1:2, None] + mask.cumsum(dim=1) - 1) * mask
        sources = torch.zeros(int(offsets[-1]), dtype=torch.long)
        sources[places[mask]] = mask.flatten().nonzero()[:, 0]
        return cls(sources.view(-1, _PACKED_ROW), places, offsets.int(), int(segments.max()))


def attend(query: Tensor, key: Tensor, value: Tensor, layout: Tensor | Packing) -> Tensor:
    """Apply attention to [rows, length, heads, head size], under a mask [rows, length] or a packing."""
    if isinstance(layout, Packing):
        q, k, v = (x.flatten(0, 1) for x in (query, key, value))
        output = varlen_attn(q, k, v, layout.offsets, layout.offsets, layout.max_length, layout.max_length)
        return cast(Tensor, output).view_as(query)
    query, key, value = (x.transpose(1, 2) for x in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, layout[:, None, None]).transpose(1, 2)


def select_tokens(x: Tensor, indices: Tensor) -> Tensor:
    """Pick tokens of x [rows, length, width] by their flat indices: [*indices.shape, width]."""
    return x.flatten(0, 1).index_select(0, indices.flatten()).unflatten(0, indices.shape)
