"""One checkpoint: a folder of safetensors files, and a manifest that holds their checksums."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import SwaraError
from engine.hub.published import fetch_published, is_hub_name
from engine.storage.files import retry_if_in_use
from engine.storage.versions import check_version

if TYPE_CHECKING:
    from torch import Tensor

FORMAT_VERSION = 1
MANIFEST = "checkpoint.json"
MODEL = "model.safetensors"  # The averaged weights, which speak.
TRAINING = "training.safetensors"  # The raw weights, their average and the optimisers.
PARTIAL_PATTERN = ".*.partial"
_PIN = "pinned"


class DamagedCheckpoint(SwaraError):
    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(f"The checkpoint {folder} is damaged: {cause}.")


@dataclass(frozen=True)
class Manifest:
    task: str
    step: int
    val_loss: float | None  # None where there was no time to validate.
    model: dict[str, Any]  # What the task needs to build the model again.
    training: dict[str, Any]  # What the loop needs to go on.
    weights: str = "ema"
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256, by file name


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    manifest: Manifest

    @property
    def step(self) -> int:
        return self.manifest.step

    @property
    def weights_hash(self) -> str:
        return self.manifest.checksums[MODEL]

    @property
    def label(self) -> str:
        run = self.folder.parents[1].name if self.folder.parent.name == "checkpoints" else self.manifest.task
        return f"{run} step {self.step}"

    @property
    def is_pinned(self) -> bool:
        return is_pinned(self.folder)

    def pin(self, pinned: bool = True) -> None:
        try:
            if pinned:
                (self.folder / _PIN).touch()
            else:
                (self.folder / _PIN).unlink(missing_ok=True)
        except OSError as error:
            raise SwaraError(f"Cannot pin {self.folder}: {error.strerror}.") from error

    def verify(self, *names: str) -> None:
        for name in names or (MODEL, TRAINING):
            try:
                if _checksum(self.folder / name) != self.manifest.checksums[name]:
                    raise DamagedCheckpoint(self.folder, f"{name} does not match its checksum")
            except FileNotFoundError as error:
                raise DamagedCheckpoint(self.folder, f"{name} is missing") from error
            except OSError as error:
                raise SwaraError(f"Cannot read {self.folder / name}: {error.strerror}.") from error

    def tensors(self, name: str) -> dict[str, "Tensor"]:
        """Return copies of a file's tensors. Windows could not prune or delete a file that stayed mapped."""
        from safetensors.torch import load_file

        self.verify(name)
        return {key: value.clone() for key, value in load_file(self.folder / name).items()}


def is_pinned(folder: Path) -> bool:
    return (folder / _PIN).exists()


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint's manifest, given as its folder, a file in it or a Hub name. Tensors are not checked."""
    path = fetch_published(path.as_posix()) if is_hub_name(path) else path.expanduser().absolute()
    folder = path.parent if path.name in (MANIFEST, MODEL, TRAINING) else path
    if not any((folder / name).is_file() for name in (MANIFEST, MODEL)):
        raise SwaraError(f"{path} is not a checkpoint. Give a folder that `swara runs list --json` names.")
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        check_version(f"The checkpoint {folder}", stored.pop("format_version"), FORMAT_VERSION)
        if stored.pop("checksum") != _own_checksum(stored) or set(stored["checksums"]) != {MODEL, TRAINING}:
            raise DamagedCheckpoint(folder, f"{MANIFEST} does not match its checksum")
        return Checkpoint(folder, Manifest(**stored))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedCheckpoint(folder, f"{MANIFEST} cannot be read") from error


def write_checkpoint(
    folder: Path, manifest: Manifest, model: Mapping[str, "Tensor"], training: Mapping[str, "Tensor"]
) -> Checkpoint:
    """The folder appears whole or not at all. It raises `OSError`, so that a caller can make room and try again."""
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    def fill(partial: Path) -> None:
        for name, tensors in ((MODEL, model), (TRAINING, training)):
            try:
                save_file({key: value.detach().contiguous() for key, value in tensors.items()}, partial / name)
            except SafetensorError as error:
                raise OSError(str(error)) from error
        stored = asdict(replace(manifest, checksums={name: _checksum(partial / name) for name in (MODEL, TRAINING)}))
        stored = json.loads(json.dumps(stored))
        stored |= {"checksum": _own_checksum(stored), "format_version": FORMAT_VERSION}
        (partial / MANIFEST).write_text(json.dumps(stored, indent=1, ensure_ascii=False), encoding="utf-8")

    make_folder(folder, fill)
    return read_checkpoint(folder)


def make_folder(folder: Path, fill: Callable[[Path], None]) -> None:
    """Fill a hidden folder beside `folder`, sync it, and rename it."""
    partial = hidden_beside(folder)
    try:
        partial.mkdir(parents=True)
        fill(partial)
        for path in partial.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        _sync_folder(partial)
        retry_if_in_use(lambda: partial.rename(folder))
        _sync_folder(folder.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def hidden_beside(folder: Path) -> Path:
    return folder.with_name(PARTIAL_PATTERN.replace("*", secrets.token_hex(6)))


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _own_checksum(stored: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()
