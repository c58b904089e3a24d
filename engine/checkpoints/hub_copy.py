"""A run's copy in a Hub repository: its layout, and the requests that read and change it.

A repository can hold many runs. `NAME/latest.json` points to `NAME/ID/`, which is laid out like the run's folder. The
id is drawn when a run starts, so a new run of the same name overwrites nothing. Files of other names are someone
else's, and are never listed, fetched or deleted.
"""

import json
import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from engine.checkpoints.checkpoint import MANIFEST, MODEL, PIN, SOURCE, TRAINING, Checkpoints, Source
from engine.hub.downloads import hub_client
from engine.hub.errors import retrying
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import creating_folder
from engine.storage.files import temporary_folder
from engine.storage.stored_json import parse_json

FORMAT_VERSION = 1
CONFIG = "config.toml"
METRICS = "metrics.jsonl"
LOG = "log.txt"
CHECKPOINT_FILES = (MANIFEST, MODEL, TRAINING)
SAMPLE = re.compile(r"samples/step_[0-9]+/\w[\w-]*\.(wav|png|txt)")
_OF_CHECKPOINT = re.compile(rf"checkpoints/step_([0-9]+)/({'|'.join(map(re.escape, (*CHECKPOINT_FILES, PIN)))})")
_NUM_DOWNLOADS = 8

Status = Literal["running", "finished", "stopped", "failed"]


@dataclass(frozen=True)
class Pointer:
    """The content of `latest.json`. Releases up to 0.2.0 wrote only the first three fields."""

    run_id: Annotated[str, Field(pattern=r"^\w+$")]
    steps: list[int]
    best: int | None
    spared: list[int] | None = None  # Steps from such a release, which did not record pins. They are never deleted.
    writer: str = ""  # Drawn each time that the run starts or resumes.
    status: Status = "stopped"
    fraction: float = 0.0
    message: str = ""
    reported_at: float = 0.0


def checkpoint_file(step: int, name: str) -> str:
    return f"checkpoints/step_{step}/{name}"


def step_of(file: str) -> int | None:
    """Return the step of the checkpoint that a file belongs to, if it belongs to one."""
    match = _OF_CHECKPOINT.fullmatch(file)
    return int(match[1]) if match else None


def steps_with(files: Collection[str], *names: str) -> set[int]:
    """Return the steps of the checkpoints that have all these files."""
    steps = {step for step in map(step_of, files) if step is not None}
    return {step for step in steps if all(checkpoint_file(step, name) in files for name in names)}


def read_pointer(repo: str, name: str) -> Pointer | None:
    """Return a run's pointer, or None if the Hub says that there is none."""
    from huggingface_hub import errors, utils

    utils.disable_progress_bars()
    try:
        with temporary_folder() as folder:
            data = Path(hub_client().hf_hub_download(repo, f"{name}/latest.json", local_dir=folder)).read_bytes()
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError, errors.RevisionNotFoundError) as error:
        if error.response.status_code != 404:  # To someone who is logged out, a private repository is a 401.
            raise
        return None
    return parse_json(Pointer, data, f"{name}/latest.json in {repo}", FORMAT_VERSION)


@dataclass(frozen=True)
class HubCopy:
    """The folder `NAME/ID/` of a repository. Its files go by their paths in that folder."""

    repo: str
    name: str
    run_id: str

    @property
    def _prefix(self) -> str:
        return f"{self.name}/{self.run_id}/"

    def list_files(self) -> dict[str, int]:
        """Return the size of each of Swara's files."""
        from huggingface_hub import RepoFile, errors

        try:
            found = list(hub_client().list_repo_tree(self.repo, self._prefix.removesuffix("/"), recursive=True))
        except errors.RemoteEntryNotFoundError:
            return {}
        files = (file for file in found if isinstance(file, RepoFile) and self._is_own(file.path))
        return {file.path.removeprefix(self._prefix): file.size for file in files}

    def _is_own(self, path: str) -> bool:
        file = path.removeprefix(self._prefix)
        is_known = file in (CONFIG, METRICS, LOG) or SAMPLE.fullmatch(file) or _OF_CHECKPOINT.fullmatch(file)
        return path.startswith(self._prefix) and bool(is_known)

    def read(self, files: Collection[str], progress: Progress = ignore_progress) -> dict[str, bytes]:
        """Return the contents of small files, without any that has been deleted since it was listed."""
        from huggingface_hub.errors import RemoteEntryNotFoundError

        def read_one(file: str) -> bytes | None:
            download = partial(hub_client().hf_hub_download, self.repo, self._prefix + file, local_dir=folder)
            with suppress(RemoteEntryNotFoundError):
                return Path(retrying(download)).read_bytes()
            return None

        contents = {}
        with temporary_folder() as folder, ThreadPoolExecutor(_NUM_DOWNLOADS) as pool:
            with closing(pool.map(read_one, files)) as downloads:  # type: ignore[type-var]
                for number, (file, data) in enumerate(zip(files, downloads, strict=True), start=1):
                    progress(number / len(files), f"Fetching {self.name} from {self.repo}")
                    if data is not None:
                        contents[file] = data
            return contents

    def commit(
        self, added: Mapping[str, Path | bytes], deleted: Iterable[str] = (), pointer: Pointer | None = None
    ) -> None:
        """Change the copy in one commit, so that the pointer never names what is not there."""
        from huggingface_hub import CommitOperationAdd, CommitOperationDelete

        contents = {self._prefix + file: content for file, content in added.items()}
        if pointer:
            stored = {"format_version": FORMAT_VERSION, **asdict(pointer)}
            contents[f"{self.name}/latest.json"] = json.dumps(stored).encode()
        additions = [CommitOperationAdd(path, content) for path, content in contents.items()]
        deletions = [CommitOperationDelete(self._prefix + file) for file in deleted]
        hub_client().create_commit(self.repo, [*deletions, *additions], commit_message=f"Back up {self.name}")

    def free_storage(self) -> None:
        """Delete for good the large files of this copy that only the history has, and that still use the quota.

        The Hub stores equal files once, so one that the repository has under any path stays.
        """
        client = hub_client()
        own = [file for file in client.list_lfs_files(self.repo) if self._is_own(file.filename)]
        present = client.list_repo_tree(self.repo, recursive=True)
        in_use = {file.lfs.sha256 for file in present if getattr(file, "lfs", None)}
        client.permanently_delete_lfs_files(self.repo, [file for file in own if file.file_oid not in in_use])

    def mirror_checkpoints(self, files: Collection[str], checkpoints: Checkpoints) -> None:
        """Give a run the manifest and the pin of each checkpoint here. Its tensors are fetched when they are needed."""
        steps = steps_with(files, MANIFEST, MODEL)
        new = [checkpoint_file(step, MANIFEST) for step in steps if not checkpoints.folder_of(step).exists()]
        for file, manifest in self.read(new).items():
            source = Source(self.repo, self._prefix + file.removesuffix(f"/{MANIFEST}"))
            with creating_folder((checkpoints.folder.parent / file).parent) as folder:
                (folder / MANIFEST).write_bytes(manifest)
                (folder / SOURCE).write_text(json.dumps(asdict(source)), encoding="utf-8")
        forget_unfetched(checkpoints, steps)
        for checkpoint in checkpoints.readable():
            is_pinned = checkpoint_file(checkpoint.step, PIN) in files
            if is_pinned or not checkpoint.has(MODEL):  # Weights that are here may be pinned for a voice.
                checkpoint.pin(is_pinned)


def forget_unfetched(checkpoints: Checkpoints, steps_on_hub: Collection[int]) -> None:
    """Remove the checkpoints whose weights were never fetched, and now cannot be."""
    for checkpoint in checkpoints.readable():
        if checkpoint.is_fetchable and not checkpoint.has(MODEL) and checkpoint.step not in steps_on_hub:
            shutil.rmtree(checkpoint.folder, ignore_errors=True)
