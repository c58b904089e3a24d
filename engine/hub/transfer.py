"""Downloads one file from the Hub, with progress, in a way that can be cancelled.

Xet reports from threads of its own, where the page drops progress and an exception stops nothing. So the client works
in another thread and only counts, while the caller's thread reads the count and reports it.
"""

import contextlib
import os
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from engine.errors import Cancelled
from engine.runtime.progress import Progress, ignore_progress

_POLL_S = 0.2
_STOP_S = 2.0  # How long a cancelled transfer is given to remove its partial file.


def hub_client() -> Any:
    """Return a client for `$HF_ENDPOINT` as it is now, or for the Hub."""
    from huggingface_hub import HfApi

    return HfApi(endpoint=os.environ.get("HF_ENDPOINT"))


def download_file(repo: str, file: str, progress: Progress = ignore_progress, label: str = "", **options: Any) -> Path:
    """Download a file and return its path. `options` go to `hf_hub_download`, and its errors are passed on."""
    counter = _Counter()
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


class _Counter:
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
