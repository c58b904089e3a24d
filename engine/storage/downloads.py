"""Pretrained models: from a folder that the user chose, the local cache, or the Hub at a pinned revision."""

import contextlib
import fnmatch
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from engine.errors import SwaraError
from engine.progress import Progress, ignore_progress
from engine.storage.workspace import workspace_root


def cache_root() -> Path:
    """Return the folder for files that can be made again: `$SWARA_CACHE`, or the platform's cache folder."""
    chosen = os.environ.get("SWARA_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("swara", appauthor=False)


@dataclass(frozen=True)
class HubModel:
    repo: str
    revision: str
    files: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.repo.rpartition("/")[2]

    @property
    def own_folder(self) -> Path:
        """Where a user may put the files by hand. It is looked at before the Hub."""
        return Path(os.environ.get("SWARA_MODELS") or workspace_root() / "models").expanduser() / self.name

    @property
    def cache_folder(self) -> Path:
        from huggingface_hub import constants

        folder = Path(constants.HF_HUB_CACHE) / f"models--{self.repo.replace('/', '--')}"
        branch = folder / "refs" / self.revision
        return folder / "snapshots" / (branch.read_text().strip() if branch.is_file() else self.revision)

    def find(self) -> Path | None:
        """Return the folder that holds all the files, if one does. Never uses the network."""
        folders = self.own_folder, self.cache_folder
        return next((folder for folder in folders if all((folder / file).is_file() for file in self.files)), None)

    def fetch(self, progress: Progress = ignore_progress) -> Path:
        """Return the folder that holds the files, downloading them on first use."""
        return self.find() or self._download(progress)

    def fetch_optional(self, pattern: str) -> None:
        """Download the files that match into `cache_folder`, if there are any and the Hub answers."""
        from huggingface_hub import hf_hub_download, list_repo_files

        with contextlib.suppress(Exception):
            bar = _reporting_bar(pattern, ignore_progress)
            for file in fnmatch.filter(list_repo_files(self.repo, revision=self.revision), pattern):
                hf_hub_download(self.repo, file, revision=self.revision, tqdm_class=bar)

    def _download(self, progress: Progress) -> Path:
        from huggingface_hub import hf_hub_download

        bar = _reporting_bar(f"Downloading {self.name} (first use only)", progress)
        try:
            for file in self.files:
                hf_hub_download(self.repo, file, revision=self.revision, tqdm_class=bar)
        except SwaraError:
            raise
        except Exception as error:  # The client raises its own, its transport's and the file system's errors.
            raise SwaraError(
                f"{self.name} is not on this computer and could not be downloaded ({type(error).__name__}). "
                f"Connect to the internet, or download {', '.join(self.files)} from "
                f"https://huggingface.co/{self.repo}/tree/{self.revision} and put them, under the same names, "
                f"in {self.own_folder}"
            ) from error
        return self.cache_folder


def _reporting_bar(label: str, progress: Progress) -> Any:
    """Return a tqdm class that draws nothing and reports to `progress`."""
    from tqdm import tqdm

    class ReportingBar(tqdm):
        def __init__(self, iterable: Any = None, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(iterable, total=total, initial=initial, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(min(self.n / self.total, 1.0) if self.total else 0.0, label)

    return ReportingBar
