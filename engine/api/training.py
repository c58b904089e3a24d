"""Training, and the run that it leaves in the workspace."""

import dataclasses
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from engine.api.calls import AnyPath, ShowProgress, entry_point, html_table, note, reporter, warn
from engine.api.datasets import AnyDataset, data_dir_of
from engine.checkpoints.checkpoint import MODEL, read_checkpoint
from engine.errors import SwaraError
from engine.jobs import training_jobs
from engine.jobs.training_jobs import check_run, run_here, start_run, summarise
from engine.runtime.progress import Progress
from engine.text.quoting import counted
from engine.training.config import TrainConfig
from engine.training.runs import folder as runs
from engine.training.runs import following

if TYPE_CHECKING:
    from engine.models.voice import Voice
    from engine.training.runs.forecast import Plan

_POLL_S = 0.2


class Run:
    """A training run. Each property is read from its folder, so it is current whichever process is training."""

    @entry_point
    def __init__(self, name: str) -> None:
        """Open the workspace's run of this name."""
        self.folder = runs.load_run(name).folder
        self.name = self.folder.name

    @property
    def _stored(self) -> runs.Run:
        return runs.load_run(self.name)  # It refuses a run that has been renamed or deleted.

    @property
    def status(self) -> str:
        """One of "queued", "running", "finished", "stopped" and "failed"."""
        return summarise(self._stored).state.status

    @property
    def message(self) -> str:
        """What it is doing, or how it ended."""
        return summarise(self._stored).state.message

    @property
    def step(self) -> int:
        return summarise(self._stored).step

    @property
    def checkpoints(self) -> list[Path]:
        """The folders of the checkpoints that are kept, oldest first."""
        return self._stored.checkpoints.folders()

    @property
    def metrics(self) -> list[dict[str, float]]:
        """The logged records. Each has `step`, and `loss` or `val_loss`."""
        return self._stored.metrics.read()

    @entry_point
    def wait(self, *, progress: ShowProgress = True) -> "Run":
        """Wait until the run ends, and raise its cause if it fails. Ctrl+C ends only the waiting.

        A run that is followed from the Hub is pulled again and again meanwhile.
        """
        self._watch(reporter(progress))
        if self.status == "failed":
            raise SwaraError(self.message)
        return self

    @entry_point
    def stop(self, *, progress: ShowProgress = True) -> "Run":
        """Stop the run, and wait until it has saved a checkpoint. Training under its name again resumes it."""
        training_jobs.stop_run(self._stored)
        self._watch(reporter(progress), f"Waiting for {self.name} to save")
        return self

    @entry_point
    def pin(self, step: int, pinned: bool = True) -> Path:
        """Keep a checkpoint from being deleted, here and in the run's backup, or let it go again. Return its folder."""
        checkpoint = self._stored.checkpoint_at(step)
        following.set_pinned(self._stored, checkpoint, pinned, lambda advice: warn([advice]))
        return checkpoint.folder

    @entry_point
    def voice(self, checkpoint: AnyPath | None = None, *, consent: bool = False) -> "Voice":
        """Return the voice that the run has learned, at its last checkpoint or at another of `checkpoints`."""
        from engine.models.registry import check_voice
        from engine.voices.cloning import confirm_consent, trained_voice

        confirmed = confirm_consent(consent, "Add --consent")
        voice = trained_voice(read_checkpoint(Path(checkpoint or last_checkpoint(self))))
        check_voice(voice)
        return dataclasses.replace(voice, name=self.name, consent=confirmed)

    @entry_point
    def export(self, out: AnyPath, checkpoint: AnyPath | None = None) -> Path:
        """Write an F5 run's last checkpoint, or another, into the folder `out` for F5-TTS's own tools."""
        from engine.models.registry import export_checkpoint

        folder = Path(out).expanduser().absolute()
        export_checkpoint(read_checkpoint(Path(checkpoint or last_checkpoint(self))), folder)
        return folder

    def _watch(self, progress: Progress, message: str = "") -> None:
        while (state := summarise(self._stored).state).is_active:
            following.pull_in_background(self._stored)
            progress(state.fraction, message or state.message)
            time.sleep(_POLL_S)

    def __repr__(self) -> str:
        if not self.folder.is_dir():
            return f"<Run {self.name!r}: renamed or deleted>"
        return (
            f"<Run {self.name!r}: {self.status} at step {self.step:,}, {counted(len(self.checkpoints), 'checkpoint')}>"
        )

    def _repr_html_(self) -> str | None:
        if not self.folder.is_dir():
            return None
        return html_table(f"{repr(self)[1:-1]}. {self.message}", []) + _loss_curves(self.metrics)


@entry_point
def train(
    dataset: AnyDataset | None = None,
    *,
    name: str | None = None,
    preset: AnyPath | None = None,
    wait: bool = True,
    in_process: bool = False,
    progress: ShowProgress = True,
    **settings: Annotated[Any, TrainConfig],
) -> Run:
    """Train on a dataset, or go on with the run of this `name`. With no name, a new run is named after its dataset.

    `preset` is a preset's name or a TOML file, and `settings` are the flags of `swara train`, such as `max_minutes`.
    A detached worker trains, so with `wait=False` the run outlives the script. Otherwise Ctrl+C stops it, once it has
    saved. `in_process` trains in this process instead, as torchrun needs.
    """
    name, choices = _name_and_choices(dataset, name, settings)
    begin = run_here if in_process else start_run
    started = begin(name, None if preset is None else os.fspath(preset), choices, reporter(progress), note)
    run = Run(name)
    if started is None:  # This is a rank of torchrun's other than the first.
        return run
    try:
        return run.wait(progress=progress) if wait or run.status == "failed" else run
    except BaseException:  # Ctrl+C, or whatever a progress callback raised. That callback is not called again.
        run.stop(progress=progress is True)
        raise


@entry_point
def pull_run(name: str, hf_repo: str | None = None, *, step: int | None = None, progress: ShowProgress = True) -> Run:
    """Follow a run that another computer backs up in `hf_repo`, or bring a followed run up to date.

    Its log, metrics and samples come at once, and a checkpoint's weights when they are first used, or now for `step`.
    """
    report = reporter(progress)
    run = training_jobs.pull_run(name, hf_repo, report)
    if step is not None:
        run.checkpoint_at(step).verify(MODEL, progress=report)
    return Run(run.name)


@entry_point
def plan_training(
    dataset: AnyDataset | None = None,
    *,
    name: str | None = None,
    preset: AnyPath | None = None,
    progress: ShowProgress = True,
    **settings: Annotated[Any, TrainConfig],
) -> "Plan":
    """Return what `train` would do with these arguments, with a forecast from a few timed steps. No run is made."""
    name, choices = _name_and_choices(dataset, name, settings)
    return check_run(name, None if preset is None else os.fspath(preset), choices, reporter(progress), note)


def _name_and_choices(dataset: AnyDataset | None, name: str | None, choices: dict[str, Any]) -> tuple[str, Any]:
    if dataset is not None:
        if "data_dir" in choices:
            raise SwaraError("dataset and data_dir are the same argument. Give one of them.")
        choices["data_dir"] = data_dir_of(dataset)
    return runs.unused_run_name(str(choices.get("data_dir", ""))) if name is None else name, choices


def last_checkpoint(run: Run) -> Path:
    if not run.checkpoints:
        raise SwaraError(f"The run {run.name!r} has no checkpoint yet. It is {run.status}.")
    return run.checkpoints[-1]


def _loss_curves(records: list[dict[str, float]]) -> str:
    """Return an image element of the training and validation losses by step, or nothing if none is logged yet."""
    from matplotlib.figure import Figure

    from engine.drawing import ACCENT, INK, SECOND, as_image, style_axes

    if not any("loss" in record for record in records):
        return ""
    figure = Figure(figsize=(6, 2.4), layout="constrained")
    axes = figure.add_subplot()
    for key, colour, marker in (("loss", ACCENT, ""), ("val_loss", SECOND, "o")):
        logged = [record for record in records if key in record]
        axes.plot([x["step"] for x in logged], [x[key] for x in logged], color=colour, marker=marker, label=key)
    style_axes(axes, title="Loss by step")
    axes.legend(frameon=False, labelcolor=INK, fontsize=8)
    return as_image(figure, "Loss by step")
