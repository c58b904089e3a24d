"""Kokoro's two phoneme encoders: PL-BERT, which feeds the prosody predictor, and the decoder's text encoder.

Both take tokens [batch, tokens] with their mask, and return [batch, tokens, 512].
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.kernel.products import Linear
from engine.models.kokoro.network.layers import BiLSTM, SameConv, masked

_NUM_SYMBOLS = 178
_MAX_TOKENS = 512
HIDDEN_SIZE = 512


def _embedding(num_rows: int, width: int) -> nn.Embedding:
    """Return a table with uniform values. Drawing normal ones on the meta device would import torch's compiler."""
    return nn.Embedding.from_pretrained(torch.empty(num_rows, width).uniform_(-1, 1), freeze=False)


class PLBert(nn.Module):
    """Phoneme-level BERT. It is an ALBERT: one transformer layer, applied twelve times."""

    num_layers = 12
    num_heads = 12

    def __init__(self, embedding_size: int = 128, width: int = 768, feed_forward_size: int = 2048) -> None:
        super().__init__()
        self.word_embeddings = _embedding(_NUM_SYMBOLS, embedding_size)
        self.position_embeddings = _embedding(_MAX_TOKENS, embedding_size)
        self.token_type_embeddings = _embedding(2, embedding_size)
        self.embedding_norm = nn.LayerNorm(embedding_size, eps=1e-12)
        self.embedding_projection = Linear(embedding_size, width)
        self.query = Linear(width, width)
        self.key = Linear(width, width)
        self.value = Linear(width, width)
        self.dense = Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, eps=1e-12)
        self.ffn = Linear(width, feed_forward_size)
        self.ffn_output = Linear(feed_forward_size, width)
        self.ffn_norm = nn.LayerNorm(width, eps=1e-12)
        self.output_projection = Linear(width, HIDDEN_SIZE)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        x = self.word_embeddings(tokens) + self.position_embeddings.weight[: tokens.shape[1]]
        x = self.embedding_projection(self.embedding_norm(x + self.token_type_embeddings.weight[0]))
        for _ in range(self.num_layers):
            x = self.attention_norm(x + self._attention(x, mask))
            x = self.ffn_norm(x + self.ffn_output(functional.gelu(self.ffn(x), approximate="tanh")))
        return self.output_projection(x)

    def _attention(self, x: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = (
            project(x).unflatten(2, (self.num_heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        heads = functional.scaled_dot_product_attention(query, key, value, None if mask is None else mask.mT[:, None])
        return self.dense(heads.transpose(1, 2).flatten(2))


class TextEncoder(nn.Module):
    """StyleTTS 2's text encoder: three convolutions and a BiLSTM."""

    def __init__(self, depth: int = 3) -> None:
        super().__init__()
        self.embedding = _embedding(_NUM_SYMBOLS, HIDDEN_SIZE)
        self.convs = nn.ModuleList(SameConv(HIDDEN_SIZE, HIDDEN_SIZE, 5) for _ in range(depth))
        self.norms = nn.ModuleList(nn.LayerNorm(HIDDEN_SIZE) for _ in range(depth))
        self.lstm = BiLSTM(HIDDEN_SIZE, HIDDEN_SIZE)

    def forward(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        x = self.embedding(tokens)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = functional.leaky_relu(norm(conv(masked(x, mask))), 0.2)
        return self.lstm(x, mask)
