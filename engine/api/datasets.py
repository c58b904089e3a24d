"""Datasets: opening, checking and exporting them, slicing long recordings into one, and tokenising one."""

import itertools
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from engine.api.calls import AnyPath, ShowProgress, as_list, entry_point, html_table, reporter, warn
from engine.checkpoints.checkpoint import read_checkpoint
from engine.codecs.options import TokenOptions
from engine.corpus import dataset as stored
from engine.corpus.checks.faults import checks_in
from engine.corpus.long_recordings.options import ENCODERS, WindowOptions
from engine.corpus.queries import Filter, kept_clips, left_out, read_page
from engine.corpus.summary import spell_duration, summarise, verdict
from engine.runtime.progress import Progress, ignore_progress
from engine.text.languages.registry import parse_language
from engine.text.prompts import ADVISED_MINUTES, Prompt, choose_prompts, reading_s
from engine.text.quoting import counted
from engine.training.config import TrainConfig, load_preset

if TYPE_CHECKING:
    from engine.bench import Report
    from engine.codecs.tokenizing import TokenizingResult
    from engine.training.data import PreparedData

_Encoder = Literal["mel", "codec", "wav2vec2"]

_MAX_LISTED = 20
_WHERE_LISTED = "`clips` and `rejected` list"


@dataclass(frozen=True)
class Clip:
    audio_file: str
    text: str
    speaker: str
    language: str
    duration_s: float
    flags: list[str]  # The checks that it fails.
    fit: float | None  # How well its speech matches its text, once it has been listened to.


class DatasetCheck:
    """What checking a dataset found. It prints as a report, and reads its clips from the index when asked for them."""

    def __init__(self, dataset: stored.Dataset) -> None:
        self._dataset = dataset
        self._summary = summarise(dataset)
        self.num_clips = self._summary.num_clips
        self.num_usable = self._summary.num_usable
        self.num_flagged = self._summary.num_flagged
        self.duration_s = self._summary.total_s  # Of the usable clips.
        self.verdict = verdict(self._summary)

    @property
    def clips(self) -> list[Clip]:
        """Every clip that is not excluded."""
        return list(map(_as_clip, kept_clips(self._dataset)))

    @property
    def rejected(self) -> list[dict[str, Any]]:
        """The `line`, `reason` and `file` of each row that is left out or excluded."""
        rows = left_out(self._dataset, with_excluded=True)
        return [{"line": row.line, "reason": row.reason, "file": row.source} for row in rows]

    def __repr__(self) -> str:
        return f"<DatasetCheck: {self._totals()}>"

    def describe(self, where_listed: str = _WHERE_LISTED) -> str:
        """Return the totals, the worst clips, the first rows left out, and the verdict."""
        return "\n".join([self._totals(), *(f"  {': '.join(row)}" for row in self._faults(where_listed)), self.verdict])

    __str__ = describe

    def _repr_html_(self) -> str:
        return html_table(f"{self._dataset.name}. {self._totals()} {self.verdict}", self._faults())

    def _totals(self) -> str:
        return (
            f"Clips: {self.num_clips:,}. Usable: {self.num_usable:,} ({spell_duration(self.duration_s)}). "
            f"Flagged: {self.num_flagged:,}. Excluded: {self._summary.num_excluded:,}. "
            f"Rows left out: {self._summary.num_left_out:,}."
        )

    def _faults(self, where_listed: str = _WHERE_LISTED) -> list[tuple[str, ...]]:
        """Return the worst clips and the first rows left out, each with its cause."""
        rows: list[tuple[str, ...]] = []
        for clip in read_page(self._dataset, Filter("flagged")).clips[:_MAX_LISTED]:
            rows.append((clip["audio_file"], "; ".join(check.label for check in checks_in(clip["flags"]))))
        for row in itertools.islice(left_out(self._dataset), _MAX_LISTED):
            rows.append((f"{row.source}, line {row.line}", row.reason))
        if unlisted := self.num_flagged + self._summary.num_left_out - len(rows):
            rows.append((f"and {unlisted:,} more, which {where_listed}",))
        return rows


class Dataset:
    """A dataset in the workspace. The user's own files are read in place, and never changed."""

    @entry_point
    def __init__(self, source: AnyPath) -> None:
        """Name a dataset as `open_dataset` does, without reading its clips yet."""
        from engine.corpus.importing.sources import name_dataset

        self._stored = name_dataset(os.fspath(source))
        self.name = self._stored.name
        self.path = self._stored.source

    @entry_point
    def check(
        self, *, listen: bool = False, recogniser: AnyPath | None = None, progress: ShowProgress = True
    ) -> DatasetCheck:
        """Measure the clips that are new or changed, and report the faults of all.

        `listen` also compares each clip's speech with its transcript. `recogniser` does so with a ctc run's checkpoint.
        """
        from engine.corpus.checking import compare_by_recogniser, compare_with_speech

        report = reporter(progress)
        dataset = self._refreshed(report)
        if recogniser:
            compare_by_recogniser(dataset, read_checkpoint(Path(recogniser)), report)
        elif listen:
            compare_with_speech(dataset, report)
        return DatasetCheck(dataset)

    @entry_point
    def prepare(
        self, preset: AnyPath, *, progress: ShowProgress = True, **settings: Annotated[Any, TrainConfig]
    ) -> "PreparedData":
        """Check the clips and cache what a run of this preset and these settings reads, on every core and with no GPU.

        The result names the folders to copy, so that a run on another machine starts at once.
        """
        from engine.training.data import prepare_data
        from engine.training.tasks.building import task_inputs

        config = load_preset(os.fspath(preset)).changed(settings | {"data_dir": data_dir_of(self)})
        return prepare_data(config, reporter(progress), *task_inputs(config))

    @entry_point
    def export(self, out: AnyPath, *, progress: ShowProgress = True) -> int:
        """Copy the usable clips, with their edits, to a new folder or a `.zip` file, and return how many there are."""
        from engine.corpus.exporting import export_dataset

        return export_dataset(self._refreshed(reporter(progress)), Path(out), reporter(progress))

    def _refreshed(self, progress: Progress) -> stored.Dataset:
        from engine.corpus.importing import sources

        return sources.open_dataset(data_dir_of(self), progress)

    def __repr__(self) -> str:
        if not self._stored.folder.is_dir():
            return f"<Dataset {self.name!r}: renamed or deleted>"
        summary = summarise(self._stored)
        return (
            f"<Dataset {self.name!r}: {counted(summary.num_clips, 'clip')}, {spell_duration(summary.total_s)} usable>"
        )

    def _repr_html_(self) -> str | None:
        return DatasetCheck(self._stored)._repr_html_() if self._stored.folder.is_dir() else None


AnyDataset = Dataset | AnyPath
"""A dataset, or anything that `open_dataset` takes."""


@entry_point
def open_dataset(source: AnyPath, *, progress: ShowProgress = True) -> Dataset:
    """Index and measure a folder, its metadata file, a zip, a Hub dataset, or a dataset of the workspace by name."""
    dataset = Dataset(source)
    dataset._refreshed(reporter(progress))
    return dataset


@entry_point
def list_prompts(
    language: str = "en", *, minutes: Annotated[float, Field(gt=0, description="a number above 0")] = ADVISED_MINUTES
) -> list[Prompt]:
    """Return about `minutes` of sentences to read aloud for a dataset, ordered so that the first cover the most sounds.

    Each has `text` and `language`. They include questions and exclamations.
    """
    prompts = choose_prompts(parse_language(language) or "en", minutes)
    if (total_s := sum(map(reading_s, prompts))) < 60 * minutes:
        warn([f"These are all the prompts that there are, and they take about {spell_duration(total_s)} to read."])
    return prompts


@entry_point
def slice_recordings(
    recordings: AnyPath | Sequence[AnyPath],
    *,
    out: AnyPath,
    language: str | None = None,
    speaker: str | None = None,
    model: str = "auto",
    progress: ShowProgress = True,
) -> list[dict[str, Any]]:
    """Cut long recordings, or folders of them, into transcribed clips in `out`, which is then a dataset.

    `model` is the Whisper that transcribes. Return each clip's `audio_file`, `text`, `speaker`, `language`,
    `recording_name`, `start_s` and `end_s`. A call that was stopped goes on when it is repeated.
    """
    from engine.corpus.slicing import slicer

    options = slicer.SliceOptions(language, model, speaker)
    sliced = slicer.slice_recordings(list(map(Path, as_list(recordings))), Path(out), options, reporter(progress))
    warn(sliced.skipped)
    keys = ("audio_file", "text", "speaker", "language", "recording_name", "start_s", "end_s")
    return [{key: getattr(entry, key) for key in keys} for entry in sliced.slices]


@entry_point
def tokenize(
    dataset: AnyDataset, *, out: AnyPath, progress: ShowProgress = True, **settings: Annotated[Any, TokenOptions]
) -> "TokenizingResult | None":
    """Write a corpus as codec tokens in `out`, with the settings of `swara tokenize`, and return what that holds.

    A call that was stopped goes on when it is repeated. Under torchrun, ranks other than the first return None.
    """
    options = TokenOptions(**settings)

    from engine.codecs import tokenizing
    from engine.runtime.ranks import joined_ranks

    with joined_ranks() as ranks:
        report = reporter(progress) if ranks.is_first else ignore_progress
        return tokenizing.tokenize(data_dir_of(dataset), Path(out), options, ranks, report)


@entry_point
def benchmark_loader(
    dataset: AnyDataset,
    *,
    encoders: _Encoder | Sequence[_Encoder] = ENCODERS,  # type: ignore[assignment]
    codec: Literal["encodec", "xcodec2"] = "encodec",
    model: AnyPath = "",
    seconds: float = 4.0,
    progress: ShowProgress = True,
    **settings: Annotated[Any, WindowOptions],
) -> "Report":
    """Time the loading of windows from long recordings, for `seconds` a trial, and recommend a number of workers."""
    options = WindowOptions(**settings)

    from engine.bench import measure_loader

    weights = (codec, os.fspath(model))
    return measure_loader(data_dir_of(dataset), options, as_list(encoders), weights, seconds, reporter(progress))


def data_dir_of(dataset: AnyDataset) -> str:
    """Return a dataset as the engine's settings name one."""
    return stored.NAME_PREFIX + dataset.name if isinstance(dataset, Dataset) else os.fspath(dataset)


def _as_clip(row: sqlite3.Row) -> Clip:
    flags = [check.name for check in checks_in(row["flags"])]
    fit = None if row["fit"] is None else round(row["fit"], 3)
    return Clip(
        row["audio_file"], row["text"], row["speaker"], row["language"], round(row["duration_s"], 3), flags, fit
    )
