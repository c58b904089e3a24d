"""Loads Kokoro's published weights, through two caches.

The ONNX file is converted once to safetensors. On a CPU the weights are also kept as the kernel packs them, so that a
process maps them and packs nothing.
"""

import contextlib
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError

import pydantic
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from engine.errors import SwaraError
from engine.hub.catalogue import KOKORO
from engine.hub.downloads import cache_root
from engine.kernel import blocks, products
from engine.kernel.building import find_kernel
from engine.kernel.forms import remember
from engine.kernel.instructions import Bits
from engine.models.kokoro.network.decoder import SnakeResBlock
from engine.models.kokoro.network.layers import BiLSTM, Conv
from engine.models.kokoro.network.network import KokoroNetwork
from engine.runtime.device import reuse_freed_memory
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import replacing, write_lock
from engine.storage.integrity import file_checksum
from engine.storage.seals import is_sealed, seal

_PACK_VERSION = 2  # Raise it when the kernel's layout changes, so that cached files are made again.
_IMPORT_VERSION = 2  # Raise it when names or layouts change, so that cached imports are made again.
_STORED_NAMES = {"embedding_projection": "widen", "output_projection": "narrow"}  # As the caches have them.

_Packers = dict[str, tuple[Tensor, Callable[[Tensor], products.Packed]]]


class _TokenizerFile(pydantic.BaseModel):
    vocab: dict[str, int] = pydantic.Field(validation_alias=pydantic.AliasPath("model", "vocab"))


@dataclass(frozen=True)
class Pretrained:
    network: KokoroNetwork
    symbols: dict[str, int]
    weights_hash: str  # SHA-256 of the ONNX file


def load_pretrained(progress: Progress = ignore_progress, device: str = "cpu") -> Pretrained:
    """Return the frozen network on a device. The ONNX file is read once, and kept as safetensors."""
    folder = KOKORO.fetch(progress)
    source = (folder / "onnx" / "model.onnx").resolve()
    stat = source.stat()
    key = hashlib.sha256(repr((_IMPORT_VERSION, source, stat.st_size, stat.st_mtime_ns)).encode()).hexdigest()
    imported = cache_root() / f"kokoro-{key[:16]}.safetensors"
    with torch.device("meta"):
        network = KokoroNetwork()
    weights_hash = _imported_hash(imported)
    if weights_hash is None:
        progress(0.0, "Preparing Kokoro (first use only)")
        with write_lock(imported):
            weights_hash = _imported_hash(imported) or _import(source, imported, network)
    stored = load_file(imported)
    state = {name: _transposed(stored[_stored_name(name)]) for name in network.state_dict()}
    network.load_state_dict(state, assign=True)
    network.requires_grad_(False).eval().to(device)
    if device == "cpu":
        map_packed(network, imported)
        reuse_freed_memory()
    return Pretrained(network, read_symbols(folder), weights_hash)


def check_cached_weights() -> str:
    """Read all of the converted and packed weights. Any that are damaged are made again when the model next loads."""
    cached = [path for path in cache_root().glob("kokoro-*.seal") if path.with_suffix("").exists()]
    damaged = [path.stem for path in cached if not is_sealed(path.with_suffix(""), read_all=True)]
    if damaged:
        return f"{', '.join(damaged)} was damaged, and is converted again"
    return "they match their checksums" if cached else "not converted yet"


def _stored_name(name: str) -> str:
    return ".".join(_STORED_NAMES.get(part, part) for part in name.split("."))


def _transposed(value: Tensor) -> Tensor:
    """Swap a convolution's last two axes. Unless its channels are last in memory, torch moves them on every call."""
    return value.mT if value.dim() == 3 else value


def _imported_hash(imported: Path) -> str | None:
    """Return the hash of the ONNX file that a cached import came from, or None if there is no sound import."""
    if not is_sealed(imported):
        return None
    try:
        with safe_open(imported, "pt") as file:
            return file.metadata()["source_sha256"]
    except (OSError, SafetensorError):
        return None


def _import(source: Path, imported: Path, network: KokoroNetwork) -> str:
    """Write the ONNX file's weights to `imported`, and return that file's hash."""
    from engine.models.kokoro.weights.onnx_import import read_onnx

    state = read_onnx(source)
    wanted = {_stored_name(name): value for name, value in network.state_dict().items()}
    wrong = [name for name, value in wanted.items() if name not in state or state[name].shape != value.shape]
    if wrong:
        raise SwaraError(
            f"{source} is not the full-precision Kokoro-82M v1.0 export: {len(wrong)} weights are missing or "
            f"misshapen, {wrong[0]} among them. Use onnx/model.onnx from {KOKORO.repo}."
        )
    weights_hash = file_checksum(source)
    transposed = {name: _transposed(state[name]).float().contiguous() for name in wanted}
    with replacing(imported) as partial:
        save_file(transposed, partial, {"source_sha256": weights_hash})
    seal(imported)
    return weights_hash


def read_symbols(folder: Path) -> dict[str, int]:
    """Return the token of each of Kokoro's symbols."""
    path = folder / "tokenizer.json"
    try:
        return _TokenizerFile.model_validate_json(path.read_bytes()).vocab
    except pydantic.ValidationError as error:
        raise SwaraError(f"{path} is not Kokoro's tokenizer. Download it again from {KOKORO.repo}.") from error


@torch.autocast("cpu", enabled=False)
def map_packed(network: KokoroNetwork, imported: Path) -> None:
    """Give the network its packed weights from a file beside `imported`, which is written on first use.

    Where it cannot be written, each layer packs its own when it is first used.
    """
    found = find_kernel().instructions
    if found is None:
        return
    path = imported.with_name(f"{imported.stem}-{_PACK_VERSION}-{found.name}.packed")
    packers = _packers(network)
    stored = _read_packed(path)
    if stored.keys() != packers.keys():
        with contextlib.suppress(OSError, SwaraError, RuntimeError), write_lock(path):
            if _read_packed(path).keys() != packers.keys():  # Another process may just have written it.
                _write_packed(path, packers)
            for earlier in imported.parent.glob(f"{imported.stem}-[1-{_PACK_VERSION - 1}]-*"):
                earlier.unlink()
        stored = _read_packed(path)
    for name in stored.keys() & packers.keys():
        remember(*packers[name], products.Packed(*stored[name]))


def _packers(network: KokoroNetwork) -> _Packers:
    """Return each weight that the kernel uses, with the function that packs it."""
    fused = {conv for block in network.modules() if isinstance(block, SnakeResBlock) for *_, conv in block.layers()}
    packers: _Packers = {}
    for name, layer in network.named_modules():
        if isinstance(layer, BiLSTM):
            matrices = ((key, x) for key, x in layer.named_parameters(name) if x.dim() == 2 and products.is_packable(x))
            packers |= {key: (matrix, products.packer(16)) for key, matrix in matrices}
        if not isinstance(layer, Conv | products.Linear):
            continue
        key = f"{name}, {layer.bits} bits"
        if layer in fused:
            packers[key] = layer.weight, products.packer(layer.bits, blocks.spectra)
        elif products.is_packable(layer.weight, layer.bits):
            packers[key] = layer.weight, products.packer(layer.bits)
    return packers


def _read_packed(path: Path) -> dict[str, tuple[Tensor, int, Bits]]:
    """Map the file, or return nothing if it is missing or damaged."""
    if not is_sealed(path):
        return {}
    try:
        return torch.load(path, "cpu", weights_only=True, mmap=True)
    except (OSError, RuntimeError, UnpicklingError):
        return {}


def _write_packed(path: Path, packers: _Packers) -> None:
    """Write torch's own format, which unlike safetensors starts each tensor on a cache line."""
    packed = {name: tuple(pack(weight)) for name, (weight, pack) in packers.items()}
    with replacing(path) as partial, partial.open("wb") as file:
        torch.save(packed, file)
    seal(path)
