"""Keeps Kokoro's weights on disk as the kernel wants them, so that a process maps them and packs nothing."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor

from engine.errors import SwaraError
from engine.kernel import blocks, products
from engine.kernel.calls import layout
from engine.kernel.forms import remember
from engine.models.kokoro.network.decoder import SnakeBlock
from engine.models.kokoro.network.layers import Conv
from engine.models.kokoro.network.network import KokoroNetwork
from engine.storage.atomic import replacing, sole_writer
from engine.storage.seals import is_sealed, seal

_PACK_VERSION = 1  # Raise it when the kernel's layout changes, so that cached files are made again.

_Packers = dict[str, tuple[Tensor, Callable[[Tensor], products.Packed]]]


@torch.autocast("cpu", enabled=False)
def map_packed(network: KokoroNetwork, imported: Path) -> None:
    """Give the network its packed weights from a file beside `imported`, which is written on first use.

    Where it cannot be written, each layer packs its own when it is first used.
    """
    found = layout()
    if found is None:
        return
    path = imported.with_name(f"{imported.stem}-{_PACK_VERSION}-{found.panel_width}x{found.factor.itemsize}.packed")
    packers = _packers(network)
    stored = _read(path)
    if stored.keys() != packers.keys():
        with contextlib.suppress(OSError, SwaraError, RuntimeError), sole_writer(path):
            if _read(path).keys() != packers.keys():  # Another process may just have written it.
                _write(path, packers)
        stored = _read(path)
    for name in stored.keys() & packers.keys():
        remember(*packers[name], products.Packed(*stored[name]))


def _packers(network: KokoroNetwork) -> _Packers:
    """Return each weight that the kernel uses, with the function that packs it."""
    fused = {conv for block in network.modules() if isinstance(block, SnakeBlock) for *_, conv in block.layers()}
    packers: _Packers = {}
    for name, layer in network.named_modules():
        if layer in fused:
            packers[name] = layer.get_parameter("weight"), blocks.pack
        elif isinstance(layer, Conv | products.Linear) and products.is_packable(layer.weight):
            packers[name] = layer.weight, products.pack
    return packers


def _read(path: Path) -> dict[str, tuple[Tensor, Tensor]]:
    """Map the file, or return nothing if it is missing or damaged."""
    if not is_sealed(path):
        return {}
    try:
        return torch.load(path, "cpu", weights_only=True, mmap=True)
    except (OSError, RuntimeError, UnpicklingError):
        return {}


def _write(path: Path, packers: _Packers) -> None:
    """Write torch's own format, which unlike safetensors starts each tensor on a cache line."""
    packed = {name: tuple(pack(weight)) for name, (weight, pack) in packers.items()}
    with replacing(path) as partial, partial.open("wb") as file:
        torch.save(packed, file)
    seal(path)
