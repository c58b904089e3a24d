"""Checkpoints: each a folder of safetensors files with a manifest of their checksums, and a run's folder of them."""

import contextlib
import hashlib
import json
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import SwaraError
from engine.hub.downloads import download_file
from engine.hub.errors import explaining_failure, retrying
from engine.hub.published import fetch_published, is_hub_name, repo_of
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import creating_folder
from engine.storage.files import PARTIAL_PATTERN, rename, retry_if_in_use, temporary_path
from engine.storage.integrity import file_checksum
from engine.storage.stored_json import NewerFormat, check_shape, read_json

if TYPE_CHECKING:
    from torch import Tensor


FORMAT_VERSION = 4
MANIFEST = "checkpoint.json"
MODEL = "model.safetensors"  # The EMA weights, for inference.
TRAINING = "training.safetensors"  # The raw weights, their EMA and the optimisers' moments.
PIN = "pinned"
SOURCE = "source.json"  # Where a checkpoint that came from a backup gets its tensors.
_NAME = re.compile(r"step_[0-9]+")
# The layers of Swara's own networks, by the names that they have in checkpoints of versions 1 and 2.
_RENAMED_TASKS = ("flow", "vocoder", "ctc")
_RENAMED_LAYERS = {
    "over_time": "depthwise", "widen": "fc1", "narrow": "fc2", "attend": "qkv", "attended": "out_proj",
    "transformer": "dit", "read": "input_proj", "write": "output_proj", "nearby": "position_conv",
    "read_reference": "reference_proj", "read_time": "time_proj", "modulate": "adaln_proj",
    "listener": "speaker_encoder", "summarise": "speaker_proj", "sketcher": "coarse_decoder", "neighbours": "conv",
    "sound": "to_mfccs", "judges": "discriminators",
}  # fmt: skip


class DamagedCheckpoint(SwaraError):
    """A checkpoint that cannot be trusted. A run falls back to the one before it."""

    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(f"The checkpoint {folder} is damaged: {cause}.")


@dataclass(frozen=True)
class Source:
    """The content of `source.json`."""

    repo: str
    folder: str


@dataclass(frozen=True)
class Manifest:
    """The content of `checkpoint.json`."""

    task: str
    step: int
    val_loss: float | None  # None where there was no time to validate.
    model: dict[str, Any]  # What the task needs to build the model again.
    training: dict[str, Any]  # What the loop needs to go on.
    weights: str = "ema"
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256, by file name


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's folder with its manifest. The tensors are read only when asked for."""

    folder: Path
    manifest: Manifest

    @property
    def step(self) -> int:
        return self.manifest.step

    @property
    def weights_hash(self) -> str:
        return self.manifest.checksums[MODEL]

    @property
    def run_name(self) -> str | None:
        return self.folder.parents[1].name if self.folder.parent.name == "checkpoints" else None

    @property
    def label(self) -> str:
        """Return its title if it has one, or else its step after its run's name, its repository or its task."""
        if title := self.manifest.model.get("title"):
            return str(title)
        return f"{self.run_name or repo_of(self.folder) or self.manifest.task} step {self.step}"

    @property
    def is_fetchable(self) -> bool:
        """Whether it came from a backup, and so may lack its tensors until they are needed."""
        return self.has(SOURCE)

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def fetch(self, name: str, progress: Progress = ignore_progress) -> None:
        """Download a file of tensors from the backup that the checkpoint came from, unless it is here."""
        if self.has(name) or not self.is_fetchable:
            return
        from huggingface_hub.errors import RemoteEntryNotFoundError

        source = read_json(Source, self.folder / SOURCE, None)
        file, label = f"{source.folder}/{name}", f"Fetching {self.label}"
        failure = f"Cannot fetch {self.label} from {source.repo}"
        unless_deleted = contextlib.suppress(RemoteEntryNotFoundError)
        with temporary_path(self.folder) as staging, explaining_failure(failure), unless_deleted:
            path = retrying(lambda: download_file(source.repo, file, progress, label, local_dir=staging))
            retry_if_in_use(lambda: path.replace(self.folder / name))
        if not self.has(name):
            raise DamagedCheckpoint(self.folder, f"{name} was never fetched, and {source.repo} no longer has it")

    @property
    def is_pinned(self) -> bool:
        return is_pinned(self.folder)

    def pin(self, pinned: bool = True) -> None:
        """Keep the checkpoint from being pruned, or stop keeping it."""
        try:
            if pinned:
                (self.folder / PIN).touch()
            else:
                (self.folder / PIN).unlink(missing_ok=True)
        except OSError as error:
            raise SwaraError(f"Cannot pin {self.folder}: {error.strerror}.") from error

    def verify(self, *names: str, progress: Progress = ignore_progress) -> None:
        """Check the named files, or both files of tensors, against their checksums. They are fetched if need be."""
        for name in names or (MODEL, TRAINING):
            self.fetch(name, progress)
            try:
                if file_checksum(self.folder / name) != self.manifest.checksums[name]:
                    raise DamagedCheckpoint(self.folder, f"{name} does not match its checksum")
            except FileNotFoundError as error:
                raise DamagedCheckpoint(self.folder, f"{name} is missing") from error
            except OSError as error:
                raise SwaraError(f"Cannot read {self.folder / name}: {error.strerror}.") from error

    def tensors(self, name: str) -> dict[str, "Tensor"]:
        """Return copies of a file's tensors. Windows could not prune or delete a file that stayed mapped."""
        from safetensors.torch import load_file

        self.verify(name)
        renamed = _RENAMED_LAYERS if self.manifest.task in _RENAMED_TASKS else {}
        return {
            ".".join(renamed.get(part, part) for part in key.split(".")): value.clone()
            for key, value in load_file(self.folder / name).items()
        }


def is_pinned(folder: Path) -> bool:
    return (folder / PIN).exists()


def read_checkpoint(path: Path, progress: Progress = ignore_progress) -> Checkpoint:
    """Read a checkpoint's manifest, given as its folder, a file in it or a Hub name. Tensors are not checked."""
    if is_hub_name(path):
        path = fetch_published(path.as_posix(), progress)
    path = path.expanduser().absolute()
    folder = path.parent if path.name in (MANIFEST, MODEL, TRAINING) else path
    if not any((folder / name).is_file() for name in (MANIFEST, MODEL)):
        raise SwaraError(f"{path} is not a checkpoint. Give a folder that `swara runs list --json` names.")
    return Checkpoint(folder, _read_manifest(folder))


def write_checkpoint(
    folder: Path, manifest: Manifest, model: Mapping[str, "Tensor"], training: Mapping[str, "Tensor"]
) -> Checkpoint:
    """Write a checkpoint whole or not at all. It raises `OSError`, so that a caller can make room and try again."""
    with creating_folder(folder) as partial:
        _write_tensors(model, partial / MODEL)
        _write_tensors(training, partial / TRAINING)
        checksums = {name: file_checksum(partial / name) for name in (MODEL, TRAINING)}
        _write_manifest(replace(manifest, checksums=checksums), partial / MANIFEST)
    return read_checkpoint(folder)


def _read_manifest(folder: Path) -> Manifest:
    try:
        stored = read_json(dict[str, Any], folder / MANIFEST, FORMAT_VERSION)
        manifest = check_shape(Manifest, stored, MANIFEST)
    except NewerFormat:
        raise
    except SwaraError as error:
        raise DamagedCheckpoint(folder, f"{MANIFEST} cannot be read") from error
    if stored.get("checksum") != _manifest_checksum(stored) or set(manifest.checksums) != {MODEL, TRAINING}:
        raise DamagedCheckpoint(folder, f"{MANIFEST} does not match its checksum")
    return manifest


def _write_manifest(manifest: Manifest, path: Path) -> None:
    stored = json.loads(json.dumps(asdict(manifest)))  # The checksum is of the values as they will be read back.
    stored["checksum"] = _manifest_checksum(stored)
    stored["format_version"] = FORMAT_VERSION
    path.write_text(json.dumps(stored, indent=1, ensure_ascii=False), encoding="utf-8")


def _write_tensors(tensors: Mapping[str, "Tensor"], path: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    try:
        save_file({name: value.detach().contiguous() for name, value in tensors.items()}, path)
    except SafetensorError as error:
        raise OSError(str(error)) from error


def _manifest_checksum(stored: dict[str, Any]) -> str:
    fields = {key: value for key, value in stored.items() if key not in ("checksum", "format_version")}
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Checkpoints:
    """The `checkpoints` folder of one run: which to resume from, which is best, and which to keep."""

    folder: Path

    def folder_of(self, step: int) -> Path:
        return self.folder / f"step_{step}"

    def folders(self) -> list[Path]:
        """Return the checkpoints' folders, oldest first, without reading them."""
        folders = [path for path in self.folder.glob("step_*") if _NAME.fullmatch(path.name)]
        return sorted(folders, key=_step_of)

    def last_step(self) -> int:
        """Return the newest checkpoint's step, or 0 if there is none."""
        return max(map(_step_of, self.folders()), default=0)

    def readable(self) -> list[Checkpoint]:
        """Return the checkpoints whose manifests can be read, oldest first."""
        found = []
        for folder in self.folders():
            with contextlib.suppress(SwaraError):
                found.append(read_checkpoint(folder))
        return found

    def best(self) -> Checkpoint | None:
        """Return the checkpoint with the lowest held-out loss, and of equals the newest."""
        scored = [checkpoint for checkpoint in self.readable() if checkpoint.manifest.val_loss is not None]
        return min(reversed(scored), key=lambda checkpoint: checkpoint.manifest.val_loss or 0.0, default=None)

    def newest_healthy(self, say: Callable[[str], None], progress: Progress = ignore_progress) -> Checkpoint | None:
        """Return the newest checkpoint that matches its checksums.

        Damaged ones are renamed out of the way, not deleted. Only the run's own worker may call this.
        """
        for leftover in self.folder.glob(PARTIAL_PATTERN):
            say("A save was cut short. Falling back to the checkpoint before it.")
            shutil.rmtree(leftover, ignore_errors=True)
        for folder in reversed(self.folders()):
            try:
                if not any(folder.iterdir()):
                    raise DamagedCheckpoint(folder, "it is empty")
                checkpoint = read_checkpoint(folder)
                if checkpoint.is_fetchable and not checkpoint.has(TRAINING):
                    say(f"Fetching step {checkpoint.step} from the backup.")
                checkpoint.verify(progress=progress)
                return checkpoint
            except DamagedCheckpoint as error:
                say(f"{error} Falling back to the checkpoint before it.")
                aside = folder.with_name(f"damaged_{folder.name}")
                shutil.rmtree(aside, ignore_errors=True)
                rename(folder, aside)
        return None

    def save(
        self, manifest: Manifest, model: Mapping[str, "Tensor"], training: Mapping[str, "Tensor"], keep_last: int
    ) -> Checkpoint:
        """Write a checkpoint, and prune the old ones.

        If the write fails, older checkpoints make room, but never the newest, the best or a pinned one.
        """
        folder = self.folder_of(manifest.step)
        try:
            checkpoint = write_checkpoint(folder, manifest, model, training)
        except OSError:
            self.prune(keep_last=1)
            try:
                checkpoint = write_checkpoint(folder, manifest, model, training)
            except OSError as error:
                raise SwaraError(
                    f"Cannot write {folder}: {error.strerror or error}. The newest, the best and the pinned "
                    "checkpoints are safe. Free some disk space, then resume."
                ) from error
        self.prune(keep_last)
        return checkpoint

    def prune(self, keep_last: int) -> None:
        """Delete all but the last few, the best and the pinned."""
        best = self.best()
        for folder in self.folders()[:-keep_last]:
            is_best = best is not None and folder.name == best.folder.name
            if is_best or is_pinned(folder):
                continue
            # On Windows, one that is being read goes the next time.
            with contextlib.suppress(OSError), temporary_path(self.folder) as hidden:
                folder.rename(hidden)


def _step_of(folder: Path) -> int:
    return int(folder.name.removeprefix("step_"))
