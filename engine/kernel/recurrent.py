"""A bidirectional LSTM with frozen weights, by the kernel. torch's own has its threads meet at every frame."""

from collections.abc import Sequence

import torch
from torch import Tensor

from engine.kernel.calls import call
from engine.kernel.code.lstm import Recurrence
from engine.kernel.forms import prepared
from engine.kernel.instructions import GROUP, group_layout
from engine.kernel.products import linear, packer


def bilstm(x: Tensor, weights: Sequence[Sequence[Tensor]]) -> Tensor:
    """Return the hidden states of both directions, with no gradient: [frames, in] -> [frames, 2 * hidden size].

    `weights` are the `all_weights` of an `nn.LSTM` of one layer.
    """
    size = weights[0][1].shape[1]
    if size % GROUP or len(weights) != 2 or any(own[1].shape != (4 * size, size) for own in weights):
        raise ValueError(f"The kernel cannot take an LSTM of {len(weights)} directions and {size} units.")
    gates = [linear(x, of_input, bias + other_bias).contiguous() for of_input, _, bias, other_bias in weights]
    forward, backward = (prepared(of_hidden, packer(16)) for _, of_hidden, _, _ in weights)
    out = torch.empty(len(x), 2 * size)
    call(
        f"recur_{forward.bits}",
        Recurrence,
        2,
        forward_gates=gates[0],
        backward_gates=gates[1],
        forward_panels=forward.panels,
        backward_panels=backward.panels,
        out=out,
        state=torch.zeros(2, 4, size),
        frames=len(x),
        size=size,
        words=group_layout(size, forward.bits)[1],
    )
    return out
