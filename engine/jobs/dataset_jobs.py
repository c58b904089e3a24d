"""The long work on a dataset. Each job keeps what it has done, so running it again resumes it."""

from pathlib import Path
from typing import Any

from engine.checkpoints.checkpoint import read_checkpoint
from engine.corpus.checking import compare_by_recogniser, compare_with_speech, transcribe_missing
from engine.corpus.checks.faults import BITS
from engine.corpus.dataset import Dataset, dataset_folder, load_dataset, register
from engine.corpus.importing.demo import make_demo
from engine.corpus.importing.sources import refresh
from engine.corpus.index import was_recovered
from engine.corpus.queries import kept_clips
from engine.corpus.readers.rows import UNNAMED_SPEAKER
from engine.corpus.slicing.slicer import SliceOptions, slice_recordings
from engine.errors import SwaraError
from engine.jobs.state import Job, JobState, Unfinished
from engine.jobs.worker import launch, resume
from engine.runtime.progress import Progress, progress_span

_ADDING_KINDS = ("slice", "demo")


def job_of(dataset: Dataset) -> Job:
    return Job.inside(dataset.folder)


def job_named(name: str) -> Job:
    """Return the job of a dataset, which may be damaged."""
    return Job.inside(dataset_folder(name))


def start(dataset: Dataset, kind: str, **arguments: Any) -> str:
    """Start one of the jobs below, and return the dataset's name. One that was adding clips can still be resumed."""
    last = job_of(dataset).state()
    unfinished = None
    if last and last.status in ("stopped", "failed") and kind not in _ADDING_KINDS:
        unfinished = Unfinished(last.kind, last.arguments) if last.kind in _ADDING_KINDS else last.unfinished
    launch(job_of(dataset), kind, {"name": dataset.name, **arguments}, unfinished=unfinished)
    return dataset.name


def start_slicing_long_clips(dataset: Dataset) -> str:
    """Start cutting the clips that are too long into a new dataset, and return its name."""
    clips = [clip for clip in kept_clips(dataset) if clip["flags"] & BITS["too_long"]]
    if not clips:
        raise SwaraError(f"No clip of {dataset.name} is too long.")
    speakers = {clip["speaker"] for clip in clips} - {UNNAMED_SPEAKER}
    options = SliceOptions(speaker=speakers.pop() if len(speakers) == 1 else None)
    recordings = [str(dataset.root / clip["audio_file"]) for clip in clips]
    return start(register(f"{dataset.name} sliced"), "slice", recordings=recordings, **vars(options))


def check_idle(name: str) -> None:
    if job_named(name).is_active():
        raise SwaraError(f"Work on {name} is still going on. Stop it first.")


def check_if_recovered(dataset: Dataset) -> None:
    """Start listing the clips of a dataset whose index has been made again, unless that has been tried."""
    if not was_recovered(dataset.folder):
        return
    state = job_of(dataset).state()
    if state is None or state.status == "finished":
        with dataset.index() as index:
            is_empty = not index.execute("SELECT 1 FROM clips UNION ALL SELECT 1 FROM rejected LIMIT 1").fetchone()
        if is_empty:
            start(dataset, "check")


def resume_job(dataset: Dataset) -> None:
    """Go on with a dataset's last job, or check the dataset if the record of that job is lost."""
    resume(job_of(dataset), afresh=JobState("check", {"name": dataset.name}))


def check(progress: Progress, name: str) -> str:
    """Index the dataset's files, and check its clips."""
    refresh(load_dataset(name), progress)
    return ""


def compare(progress: Progress, name: str, recogniser: str = "") -> str:
    """Compare each clip's speech with its transcript. `recogniser` is a checkpoint to use in place of wav2vec2."""
    refresh(load_dataset(name), progress_span(progress, 0.0, 0.05))
    if recogniser:
        compare_by_recogniser(load_dataset(name), read_checkpoint(Path(recogniser)), progress_span(progress, 0.05, 1.0))
    else:
        compare_with_speech(load_dataset(name), progress_span(progress, 0.05, 1.0))
    return "Speech and transcripts have been compared."


def transcribe(progress: Progress, name: str, model: str) -> str:
    """Transcribe the clips that have no text, with the Whisper `model`."""
    refresh(load_dataset(name), progress_span(progress, 0.0, 0.05))
    transcribe_missing(load_dataset(name), model, progress_span(progress, 0.05, 1.0))
    return ""


def slice_into(progress: Progress, name: str, recordings: list[str], **options: str) -> str:
    """Cut long recordings into clips, transcribe them and add them to the dataset."""
    dataset = load_dataset(name)
    paths = [Path(recording) for recording in recordings]
    sliced = slice_recordings(paths, dataset.own_files, SliceOptions(**options), progress_span(progress, 0.0, 0.95))
    refresh(dataset, progress_span(progress, 0.95, 1.0))
    return " ".join([f"{len(sliced.slices):,} clips were cut and transcribed.", *sliced.skipped])


def demo(progress: Progress, name: str) -> str:
    """Fill the dataset with synthetic clips."""
    make_demo(load_dataset(name), progress_span(progress, 0.0, 0.9))
    refresh(load_dataset(name), progress_span(progress, 0.9, 1.0))
    return ""
