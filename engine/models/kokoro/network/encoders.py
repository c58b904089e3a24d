"""The two readers of phonemes: ALBERT, which feeds prosody, and a small one that feeds the decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.kernel.products import Linear
from engine.models.kokoro.network.layers import BiLSTM, SameConv

NUM_SYMBOLS = 178
MAX_TOKENS = 512
HIDDEN_SIZE = 512


def _embedding(num_rows: int, width: int) -> nn.Embedding:
    """Return a table with uniform values. Drawing normal ones on the meta device would import torch's compiler."""
    return nn.Embedding.from_pretrained(torch.empty(num_rows, width).uniform_(-1, 1), freeze=False)


class Albert(nn.Module):
    """One transformer layer, applied twelve times."""

    num_layers = 12
    num_heads = 12

    def __init__(self, embedding_size: int = 128, width: int = 768, feed_forward_size: int = 2048) -> None:
        super().__init__()
        self.word_embeddings = _embedding(NUM_SYMBOLS, embedding_size)
        self.position_embeddings = _embedding(MAX_TOKENS, embedding_size)
        self.token_type_embeddings = _embedding(2, embedding_size)
        self.embedding_norm = nn.LayerNorm(embedding_size, eps=1e-12)
        self.widen = Linear(embedding_size, width)
        self.query = Linear(width, width)
        self.key = Linear(width, width)
        self.value = Linear(width, width)
        self.dense = Linear(width, width)
        self.attention_norm = nn.LayerNorm(width, eps=1e-12)
        self.ffn = Linear(width, feed_forward_size)
        self.ffn_output = Linear(feed_forward_size, width)
        self.ffn_norm = nn.LayerNorm(width, eps=1e-12)
        self.narrow = Linear(width, HIDDEN_SIZE)

    def forward(self, tokens: Tensor) -> Tensor:
        """Encode the tokens: [tokens] -> [tokens, 512]."""
        x = self.word_embeddings(tokens) + self.position_embeddings.weight[: len(tokens)]
        x = self.widen(self.embedding_norm(x + self.token_type_embeddings.weight[0]))
        for _ in range(self.num_layers):
            x = self.attention_norm(x + self._attend(x))
            x = self.ffn_norm(x + self.ffn_output(functional.gelu(self.ffn(x), approximate="tanh")))
        return self.narrow(x)

    def _attend(self, x: Tensor) -> Tensor:
        query, key, value = (
            project(x).view(1, len(x), self.num_heads, -1).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        return self.dense(functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(x.shape))


class PhonemeEncoder(nn.Module):
    def __init__(self, depth: int = 3) -> None:
        super().__init__()
        self.embedding = _embedding(NUM_SYMBOLS, HIDDEN_SIZE)
        self.convs = nn.ModuleList(SameConv(HIDDEN_SIZE, HIDDEN_SIZE, 5) for _ in range(depth))
        self.norms = nn.ModuleList(nn.LayerNorm(HIDDEN_SIZE) for _ in range(depth))
        self.lstm = BiLSTM(HIDDEN_SIZE, HIDDEN_SIZE)

    def forward(self, tokens: Tensor) -> Tensor:
        """Encode the tokens: [tokens] -> [tokens, 512]."""
        x = self.embedding(tokens)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = functional.leaky_relu(norm(conv(x)), 0.2)
        return self.lstm(x)
