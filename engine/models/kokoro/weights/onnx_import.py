"""Reads the published ONNX export into a state dict for `KokoroNetwork`, under its stored names."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from engine.errors import SwaraError

_ALBERT_LAYER = r"bert\.encoder\.albert_layer_groups\.0\.albert_layers\.0\."
# The export's parameter names to ours. The first pattern that matches is used.
_RENAMES = (
    (r"bert\.embeddings\.LayerNorm", "albert.embedding_norm"),
    (r"bert\.embeddings", "albert"),
    (r"bert\.encoder\.embedding_hidden_mapping_in", "albert.widen"),
    (_ALBERT_LAYER + r"attention\.LayerNorm", "albert.attention_norm"),
    (_ALBERT_LAYER + "full_layer_layer_norm", "albert.ffn_norm"),
    (_ALBERT_LAYER + r"(attention\.)?", "albert."),
    ("bert_encoder", "albert.narrow"),
    (r"text_encoder\.cnn\.(\d)\.0", r"phoneme_encoder.convs.\1"),
    (r"text_encoder\.cnn\.(\d)\.1\.gamma", r"phoneme_encoder.norms.\1.weight"),
    (r"text_encoder\.cnn\.(\d)\.1\.beta", r"phoneme_encoder.norms.\1.bias"),
    *((rf"text_encoder\.lstms\.{2 * i}", f"prosody.context_lstms.{i}") for i in range(3)),
    *((rf"text_encoder\.lstms\.{2 * i + 1}\.fc", f"prosody.context_styles.{i}") for i in range(3)),
    ("text_encoder", "phoneme_encoder"),
    ("lstm", "prosody.duration_lstm"),
    ("shared", "prosody.contour_lstm"),
    (r"duration_proj\.linear_layer", "prosody.duration_output"),
    ("F0_proj", "prosody.pitch.output"),
    ("N_proj", "prosody.energy.output"),
    ("F0_conv", "trunk.pitch_conv"),
    ("N_conv", "trunk.energy_conv"),
    ("F0", "prosody.pitch.blocks"),
    ("N", "prosody.energy.blocks"),
    (r"asr_res\.0", "trunk.skip"),
    (r"(encode|decode)\b", r"trunk.\1"),
    (r"generator\.m_source\.l_linear", "generator.source.mix"),
    (r"generator(?!\.stft)", "generator"),
)
_PREFIX = re.compile(r"^(encoder\.predictor|encoder|decoder\.decoder)\.")


def read_onnx(path: Path) -> dict[str, torch.Tensor]:
    """Return the export's weights under the names of our modules."""
    try:
        graph = onnx.load(path, load_external_data=False).graph
    except DecodeError as error:
        raise SwaraError(f"{path} is not a whole ONNX file. Delete it and download it again.") from error
    state = {}
    for name, value in _parameters(graph):
        name = _PREFIX.sub("", name)
        for pattern, ours in _RENAMES:
            if re.match(pattern, name):
                state[re.sub(pattern, ours, name, count=1)] = torch.from_numpy(value.copy())
                break
    return state


def _parameters(graph: onnx.GraphProto) -> Iterator[tuple[str, np.ndarray]]:
    """Yield parameters under their original names, which the export kept only for some of them."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    yield from ((name, value) for name, value in constants.items() if _PREFIX.match(name))
    bias_added_to = {
        node.input[1]: node.input[0] for node in graph.node if node.op_type == "Add" and _PREFIX.match(node.input[0])
    }
    for node in graph.node:
        if len(node.input) < 2 or node.input[1] not in constants:
            continue
        weight = constants[node.input[1]]
        module = node.name.strip("/").rpartition("/")[0].replace("/", ".")
        if node.op_type == "MatMul":
            bias = bias_added_to.get(node.output[0])
            if bias:
                yield bias.removesuffix("bias") + "weight", weight.T
        elif node.op_type in ("Conv", "ConvTranspose"):
            if len(node.input) > 2:
                module = node.input[2].removesuffix(".bias")
            yield f"{module}.weight", weight
        elif node.op_type == "LSTM":
            yield from _lstm_parameters(module, weight, constants[node.input[2]], constants[node.input[3]])


def _lstm_parameters(
    module: str, inputs: np.ndarray, hidden: np.ndarray, biases: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield an LSTM's weights, with the gates in torch's order and not ONNX's."""
    for direction, suffix in enumerate(("l0", "l0_reverse")):
        parts = (inputs[direction], hidden[direction], *np.split(biases[direction], 2))
        for name, value in zip(("weight_ih", "weight_hh", "bias_ih", "bias_hh"), parts, strict=True):
            input_gate, output_gate, forget_gate, cell = np.split(value, 4)
            yield f"{module}.{name}_{suffix}", np.concatenate([input_gate, forget_gate, cell, output_gate])
