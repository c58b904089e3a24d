"""F5-TTS's weights with their vocabulary: read from its maker's files, written back as those, and in a checkpoint."""

import dataclasses
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import yaml
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from engine.audio.analysis.mel import SETTINGS
from engine.audio.spec import SAMPLE_RATE
from engine.errors import SwaraError
from engine.models.f5.lora import merged
from engine.models.f5.network import F5Network, frequencies
from engine.models.f5.sizes import HEAD_SIZE, NUM_MELS, F5Sizes
from engine.models.f5.vocabulary import Vocabulary
from engine.models.vocoder import with_prefix
from engine.storage.atomic import replacing, write_bytes
from engine.storage.outputs import check_outputs
from engine.storage.text_files import read_text

PREFIX = "f5."  # Of the network's tensors in a checkpoint.
EXPORTED = ("model.safetensors", "vocab.txt", "config.yaml")
_MAX_VOCABULARY_BYTES = 2**20
_THEIR_PREFIX = re.compile(r"(?:ema_model\.|module\.|_orig_mod\.)*transformer\.(?:_orig_mod\.)?")
_ROTARY = "rotary_embed.inv_freq"  # It is a constant.
_FUSED = ("attn.to_q", "attn.to_k", "attn.to_v")
# Our layers' names, and theirs. `{}` is a block's number.
_THEIR_NAMES = {
    "text_encoder.embedding": "text_embed.text_embed",
    "text_encoder.blocks.{}.depthwise": "text_embed.text_blocks.{}.dwconv",
    "text_encoder.blocks.{}.norm": "text_embed.text_blocks.{}.norm",
    "text_encoder.blocks.{}.fc1": "text_embed.text_blocks.{}.pwconv1",
    "text_encoder.blocks.{}.grn_gain": "text_embed.text_blocks.{}.grn.gamma",
    "text_encoder.blocks.{}.grn_bias": "text_embed.text_blocks.{}.grn.beta",
    "text_encoder.blocks.{}.fc2": "text_embed.text_blocks.{}.pwconv2",
    "time_mlp": "time_embed.time_mlp",
    "input_proj": "input_embed.proj",
    "position_convs.0": "input_embed.conv_pos_embed.conv1d.0",
    "position_convs.1": "input_embed.conv_pos_embed.conv1d.2",
    "blocks.{}.adaln_proj": "transformer_blocks.{}.attn_norm.linear",
    "blocks.{}.qkv": "transformer_blocks.{}.qkv",
    "blocks.{}.out_proj": "transformer_blocks.{}.attn.to_out.0",
    "blocks.{}.fc1": "transformer_blocks.{}.ff.ff.0.0",
    "blocks.{}.fc2": "transformer_blocks.{}.ff.ff.2",
    "adaln_proj": "norm_out.linear",
    "output_proj": "proj_out",
}


@dataclass(frozen=True, eq=False)
class F5Weights:
    """All that makes one F5-TTS model, but for its vocoder."""

    sizes: F5Sizes
    vocabulary: Vocabulary
    tensors: Mapping[str, Tensor]  # By the names of `F5Network`.

    @classmethod
    def stored(cls, about: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> "F5Weights":
        """Return the weights of a checkpoint, with any LoRA merged into them."""
        return cls(F5Sizes(**about["sizes"]), Vocabulary(tuple(about["symbols"])), merged(with_prefix(tensors, PREFIX)))

    def network(self) -> F5Network:
        """Return a frozen network that holds these very tensors."""
        network = _empty_network(self.sizes, len(self.vocabulary))
        network.load_state_dict(self.tensors, assign=True)
        return network.requires_grad_(False).eval()


def read_published(weights_file: Path, vocabulary_file: Path, layout: str | None) -> F5Weights:
    """Read a checkpoint as F5-TTS saves it. With no `layout`, it is v0 if it has that one's mel buffers, else v1."""
    stored = _read_tensors(weights_file)
    theirs = {key[match.end() :]: value for key, value in stored.items() if (match := _THEIR_PREFIX.match(key))}
    theirs.pop(_ROTARY, None)
    layout = layout or ("v0" if any("mel_spec.mel_stft." in key for key in stored) else "v1")
    try:
        sizes = _sizes_of(theirs, layout)
        num_symbols = len(theirs["text_embed.text_embed.weight"]) - 1
        wanted = _empty_network(sizes, num_symbols).state_dict()
        tensors = {name: torch.cat([theirs.pop(key).float() for key in _their_keys(name)]) for name in wanted}
    except (KeyError, ValueError, RuntimeError, ZeroDivisionError) as error:
        cause = f"it has no {error.args[0]}" if isinstance(error, KeyError) else "its layers do not fit together"
        raise SwaraError(f"{weights_file.name} is not an F5-TTS checkpoint that Swara can run: {cause}.") from error
    if unknown := [*theirs, *(name for name, value in wanted.items() if tensors[name].shape != value.shape)]:
        raise SwaraError(f"{weights_file.name} is a variant of F5-TTS that Swara cannot run: see its {unknown[0]}.")
    return F5Weights(sizes, _read_vocabulary(vocabulary_file, num_symbols), tensors)


def write_published(weights: F5Weights, folder: Path) -> None:
    """Write the files of `EXPORTED`, which F5-TTS's tools take as `ckpt_file`, `vocab_file` and `model_cfg`."""
    theirs = {_ROTARY: frequencies(HEAD_SIZE)}
    for name, value in weights.tensors.items():
        keys = _their_keys(name)
        theirs |= {key: part.clone() for key, part in zip(keys, value.chunk(len(keys)), strict=True)}
    stored = {f"ema_model.transformer.{key}": value for key, value in theirs.items()}
    stored |= {"initted": torch.tensor(True), "step": torch.tensor(0)}  # Its trainer wants the state of its EMA.
    weights_file, vocabulary_file, config_file = paths = [folder / name for name in EXPORTED]
    check_outputs(paths)
    with replacing(weights_file) as partial:
        try:
            save_file(stored, partial)
        except SafetensorError as error:
            raise OSError(str(error)) from error
    write_bytes(vocabulary_file, "".join(f"{symbol}\n" for symbol in weights.vocabulary.symbols).encode())
    write_bytes(config_file, yaml.safe_dump(_their_config(weights.sizes), sort_keys=False).encode())


def _their_config(sizes: F5Sizes) -> dict[str, Any]:
    arch = {
        "dim": sizes.width,
        "depth": sizes.depth,
        "heads": sizes.num_heads,
        "ff_mult": sizes.expansion,
        "text_dim": sizes.text_width,
        "conv_layers": sizes.text_depth,
        "text_mask_padding": sizes.layout != "v0",
        "pe_attn_head": 1 if sizes.layout == "v0" else None,
    }
    mel_spec = {
        "target_sample_rate": SAMPLE_RATE,
        "n_mel_channels": NUM_MELS,
        "hop_length": SETTINGS.hop,
        "win_length": SETTINGS.fft_size,
        "n_fft": SETTINGS.fft_size,
        "mel_spec_type": "vocos",
    }
    return {"model": {"backbone": "DiT", "tokenizer": "custom", "arch": arch, "mel_spec": mel_spec}}


def _empty_network(sizes: F5Sizes, num_symbols: int) -> F5Network:
    with torch.device("meta"):
        return F5Network(sizes, num_symbols)


def _their_keys(name: str) -> list[str]:
    """Return their keys for one of our tensors. Our `qkv` is three of theirs, end to end."""
    number = re.search(r"blocks\.(\d+)", name)
    names = [(ours.format(number and number[1]), theirs) for ours, theirs in _THEIR_NAMES.items()]
    ours, theirs = next(pair for pair in names if name.startswith(pair[0]))
    key = theirs.format(number and number[1]) + name.removeprefix(ours)
    return [key.replace("qkv", part) for part in _FUSED] if "qkv" in key else [key]


def _sizes_of(theirs: Mapping[str, Tensor], layout: str) -> F5Sizes:
    def count(pattern: str) -> int:
        return next(number for number in itertools.count() if pattern.format(number) not in theirs)

    attention_width, width = theirs["transformer_blocks.0.attn.to_q.weight"].shape
    return F5Sizes(
        width=width,
        depth=count("transformer_blocks.{}.attn_norm.linear.weight"),
        num_heads=attention_width // HEAD_SIZE,
        expansion=len(theirs["transformer_blocks.0.ff.ff.0.0.weight"]) // width,
        text_width=theirs["text_embed.text_blocks.0.dwconv.weight"].shape[0],
        text_depth=count("text_embed.text_blocks.{}.dwconv.weight"),
        layout=layout,
    )


def _read_tensors(path: Path) -> dict[str, Tensor]:
    """Read a safetensors file, or a `.pt` by torch's weights-only loader. Of a trainer's state, take the EMA."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        stored = torch.load(path, "cpu", weights_only=True, mmap=True)
        state = stored.get("ema_model_state_dict") or stored.get("model_state_dict") or stored
        return {key: value for key, value in state.items() if isinstance(value, Tensor)}
    except (OSError, SafetensorError, RuntimeError, UnpicklingError, EOFError, AttributeError) as error:
        raise SwaraError(
            f"{path} cannot be read as weights ({type(error).__name__}). It may be cut short: download it again."
        ) from error


def _read_vocabulary(path: Path, num_symbols: int) -> Vocabulary:
    """Read a `vocab.txt`, which has a symbol a line. `splitlines` would also split at some of its symbols."""
    lines = [line.strip(" ") for line in read_text(path, _MAX_VOCABULARY_BYTES).removesuffix("\n").split("\n")]
    while len(lines) > num_symbols and not lines[-1]:
        lines.pop()
    if len(lines) != num_symbols:
        raise SwaraError(
            f"{path} has {len(lines):,} symbols, and the weights were trained with {num_symbols:,}. "
            "Use the vocab.txt that was published with them."
        )
    return Vocabulary((lines[0] or " ", *lines[1:]))  # The first symbol is the space.


def describe(weights: F5Weights) -> dict[str, Any]:
    """Return what a checkpoint's manifest needs, to build the network again."""
    return {"sizes": dataclasses.asdict(weights.sizes), "symbols": list(weights.vocabulary.symbols)}
