"""Tokenising and the loader benchmark, as jobs. There is one of each at a time."""

import dataclasses
from pathlib import Path
from typing import Any

from engine.codecs.options import TokenOptions
from engine.corpus.dataset import by_name
from engine.corpus.long_recordings.options import WindowOptions
from engine.errors import SwaraError
from engine.jobs.state import Job
from engine.jobs.worker import launch
from engine.runtime.progress import Progress
from engine.storage.workspace import workspace_root

_TRIAL_S = 4.0


def corpus_job(kind: str) -> Job:
    """Return the workspace's one job of this kind: `tokenize` or `loader`."""
    return Job(workspace_root() / "jobs" / kind)


def start_tokenizing(given: str, out: str, options: TokenOptions) -> None:
    """Start turning the dataset or list `given` into a codec's tokens, in the folder `out`."""
    from engine.runtime.ranks import Ranks

    if not given.strip() or not out.strip():
        raise SwaraError("Give a dataset to read, and a folder for its tokens.")
    folder = Path(out.strip().strip('"')).expanduser().absolute()
    arguments = {"given": by_name(given.strip()), "out": str(folder), **dataclasses.asdict(options)}
    launch(corpus_job("tokenize"), "tokenize", arguments, Ranks.alone().queue)


def start_timing(given: str, encoders: list[str], codec: str, model: str) -> None:
    """Start timing the loader on the dataset or list `given`."""
    if not given.strip():
        raise SwaraError("Give a list of long recordings, or a dataset.")
    arguments = {"given": by_name(given.strip()), "encoders": encoders, "codec": codec, "model": model}
    launch(corpus_job("loader"), "loader", arguments)


def tokenize(progress: Progress, given: str, out: str, **options: Any) -> str:
    """Do the `tokenize` job."""
    from engine.codecs import tokenizing
    from engine.runtime.ranks import Ranks

    outcome = tokenizing.tokenize(given, Path(out), TokenOptions(**options), Ranks.alone(), progress)
    return outcome.describe(Path(out)) if outcome else ""


def time_loader(progress: Progress, given: str, encoders: list[str], codec: str, model: str) -> str:
    """Do the `loader` job."""
    from engine.bench import measure_loader

    return measure_loader(given, WindowOptions(), encoders, (codec, model), _TRIAL_S, progress).describe()
