"""Downloads from the Hub, and pretrained models: from the user's own folder, the cache, or a pinned revision."""

import contextlib
import fnmatch
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from engine.errors import Cancelled, SwaraError
from engine.hub.errors import describe_failure, is_access_denied
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.workspace import workspace_root

_POLL_S = 0.2
_STOP_S = 2.0  # How long a cancelled transfer is given to remove its partial file.


def hub_client() -> Any:
    """Return a client for `$HF_ENDPOINT` as it is now, or for the Hub."""
    from huggingface_hub import HfApi

    return HfApi(endpoint=os.environ.get("HF_ENDPOINT"))


def cache_root() -> Path:
    """Return the folder for files that can be made again: `$SWARA_CACHE`, or the platform's cache folder."""
    chosen = os.environ.get("SWARA_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("swara", appauthor=False)


@dataclass(frozen=True)
class HubModel:
    """The files of a pretrained model, and where on the Hub they are."""

    repo: str
    revision: str
    files: tuple[str, ...]  # The weights come last, so that a download that was stopped is never taken for whole.
    # For a file that some repositories lack, the files that serve instead. With none, it can be done without.
    substitutes: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    is_gated: bool = False  # True if a user must accept its terms and log in.
    licence: str = ""  # It is shown from the moment before a download starts.

    @property
    def name(self) -> str:
        return self.repo.rpartition("/")[2]

    @property
    def page(self) -> str:
        return f"https://huggingface.co/{self.repo}"

    @property
    def how_to_get_access(self) -> str:
        return f"accept the terms at {self.page} and then run `hf auth login`"

    @property
    def own_folder(self) -> Path:
        """Where a user may put the files by hand. It is looked at before the Hub."""
        return Path(os.environ.get("SWARA_MODELS") or workspace_root() / "models").expanduser() / self.name

    def local_folders(self) -> list[Path]:
        """Return where its files may be: its own folder, then its snapshot in the Hub's cache if there is one."""
        from huggingface_hub import constants

        # The Hub's client takes a fifth of a second to import, and a commit's snapshot has a known place.
        pinned = Path(constants.HF_HUB_CACHE, f"models--{self.repo.replace('/', '--')}", "snapshots", self.revision)
        if pinned.is_dir():
            return [self.own_folder, pinned]

        from huggingface_hub import errors, snapshot_download

        try:  # With no file asked for, the snapshot is found however little of the repository it holds.
            snapshot = snapshot_download(self.repo, revision=self.revision, allow_patterns=[], local_files_only=True)
        except (errors.LocalEntryNotFoundError, errors.HFValidationError):
            return [self.own_folder]
        return [self.own_folder, Path(snapshot)]

    def find(self) -> Path | None:
        """Return the folder that holds all the files, if one does. Never uses the network."""
        whole = (folder for folder in self.local_folders() if all(self._has(folder, file) for file in self.files))
        return next(whole, None)

    def fetch(self, progress: Progress = ignore_progress) -> Path:
        """Return the folder that holds the files, downloading them on first use."""
        return self.find() or self._download(progress)

    def fetch_optional(self, pattern: str) -> None:
        """Download the files that match into the Hub's cache, if there are any and the Hub answers."""
        with contextlib.suppress(Exception):
            files = hub_client().list_repo_files(self.repo, revision=self.revision)
            for file in fnmatch.filter(files, pattern):
                download_file(self.repo, file, revision=self.revision)

    def _has(self, folder: Path, file: str) -> bool:
        """Return whether a folder holds a file, or all that serve instead of it."""
        if (folder / file).is_file():
            return True
        return file in self.substitutes and all((folder / other).is_file() for other in self.substitutes[file])

    def _download(self, progress: Progress) -> Path:
        try:
            for file in self.files:
                self._download_file(file, progress)
        except SwaraError:
            raise
        except Exception as error:  # The client raises its own, its transport's and the file system's errors.
            if self.is_gated and is_access_denied(error):
                raise SwaraError(f"The weights of {self.name} are gated: {self.how_to_get_access}.") from None
            raise SwaraError(
                f"{self.name} is not on this computer and could not be downloaded: {describe_failure(error)}; "
                f"or download {', '.join(self.files)} from {self.page}/tree/{self.revision} yourself, "
                f"and keep those names in {self.own_folder}"
            ) from None
        return self.local_folders()[-1]

    def _download_file(self, file: str, progress: Progress) -> None:
        """Download a file, or its substitutes if the repository lacks it."""
        from huggingface_hub.errors import RemoteEntryNotFoundError

        label = f"Downloading {self.name} ({self.licence and f'{self.licence}; '}first use only)"
        with contextlib.suppress(RemoteEntryNotFoundError):
            download_file(self.repo, file, progress, label, revision=self.revision)
            return
        if file not in self.substitutes:
            raise SwaraError(f"{self.repo} has no {file}, so Swara cannot use it. Check the name.")
        for substitute in self.substitutes[file]:
            self._download_file(substitute, progress)


def download_file(repo: str, file: str, progress: Progress = ignore_progress, label: str = "", **options: Any) -> Path:
    """Download a file and return its path. `options` go to `hf_hub_download`, and its errors are passed on.

    Xet reports from threads of its own, where the page drops progress and an exception stops nothing. So the client
    works in another thread and only counts, while the caller's thread reports the count and can cancel the download.
    """
    counter = _ByteCounter()
    result: Future[str] = Future()

    def download() -> None:
        try:
            result.set_result(hub_client().hf_hub_download(repo, file, tqdm_class=counter.bar_class(), **options))
        except BaseException as error:
            result.set_exception(error)

    progress(0.0, label)
    threading.Thread(target=download, daemon=True).start()
    try:
        while not wait([result], _POLL_S).done:
            counter.report(progress, label)
    except BaseException:
        counter.cancelled.set()
        _abort_xet()
        wait([result], _STOP_S)
        raise
    return Path(result.result())


class _ByteCounter:
    """Counts a transfer's bytes, through progress bars that draw nothing."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self._bars: list[Any] = []

    def report(self, progress: Progress, label: str) -> None:
        """Report the furthest bar. Xet makes one for the bytes received and one for those written."""
        bars = list(self._bars)
        total = bars[0].total if bars else None
        if not total:
            progress(0.0, label)
            return
        done = min(total, max(bar.n for bar in bars))
        progress(done / total, f"{label}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB")

    def bar_class(self) -> Any:
        """Return a class for the client to make its bars from. Call this on the thread that downloads."""
        from tqdm import tqdm

        counter = self
        owner = threading.current_thread()

        class CountingBar(tqdm):
            def __init__(self, iterable: Any = None, total: int | None = None, initial: int = 0, **_: Any) -> None:
                super().__init__(iterable, total=total, initial=initial, disable=True)
                counter._bars.append(self)
                self.update(0)

            def update(self, n: float | None = 1) -> None:
                self.n += n or 0
                # This ends a plain HTTP transfer. From one of Xet's threads it would only be printed.
                if counter.cancelled.is_set() and threading.current_thread() is owner:
                    raise Cancelled

        return CountingBar


def _abort_xet() -> None:
    with contextlib.suppress(ImportError):  # The module is private. Without it, the transfer ends unwatched.
        from huggingface_hub.utils._xet import abort_xet_session

        abort_xet_session()
