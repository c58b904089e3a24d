"""The work that is killed: a clone, a chapter, an import and a run. Each is inspected in `$SWARA_HOME`."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.checkpoints.checkpoint import read_checkpoint
from engine.corpus.dataset import list_datasets, load_dataset
from engine.corpus.importing.sources import open_dataset
from engine.corpus.metadata_file import NAME, write_metadata
from engine.corpus.queries import kept_clips
from engine.models.voice import fingerprint
from engine.speech.chapters.store import chapters_folder, is_chapter, read_chapter
from engine.storage.integrity import file_checksum
from engine.training.runs.folder import list_runs
from engine.voices.library import load_voice, saved_name

ALL_DONE = "all done"  # Stands for every piece, once the result has taken their place.
_NUM_CLIPS = 24
_TEXT = "# One\n\nThe rain came early.\n\nWe shut the gate.\n\n# Two\n\nNobody slept.\n\nAt dawn it cleared.\n"


@dataclass(frozen=True)
class Work:
    kind: str
    arguments: tuple[str, ...]
    finished: Callable[[Path], set[str]]  # Names what is done so far, after reading it all. The set may only grow.
    result: Callable[[Path, Any], object]  # What must be the same as without kills, given what the command printed.
    killed_with: tuple[str, ...] = ()  # Flags that only the killed attempts have.


def make_works(dataset: str, folder: Path) -> list[Work]:
    """Write the inputs into `folder`, from the first short clips of a dataset of one speaker."""
    source = open_dataset(dataset)
    clips = [clip for clip in kept_clips(source) if 2 < clip["duration_s"] < 7][:_NUM_CLIPS]
    data = folder / "data"
    data.mkdir()
    for clip in clips:
        shutil.copy(source.root / clip["audio_file"], data)
    write_metadata(
        data / NAME, [(Path(clip["audio_file"]).name, clip["text"]) for clip in clips], ("audio_file", "text")
    )
    archive = shutil.make_archive(str(data), "zip", data)
    text = folder / "story.md"
    text.write_text(_TEXT, encoding="utf-8")

    first = str(source.root / clips[0]["audio_file"])
    clone = ("clone", first, "--text", clips[0]["text"], "--name", "me", "--consent", "--replace")
    train = ("train", "--run", "a", "--preset", "finetune-debug", "--data_dir", str(data), "--save_every_steps", "2")
    return [
        Work("clone", clone, _voices, lambda place, _: _voices(place)),
        Work("clone", clone, _voices, lambda place, _: _voices(place), killed_with=("--refine",)),
        Work("chapter", ("speak", "--text_file", str(text), "--out", "out.wav"), _takes, _outputs),
        Work("chapter", ("book", str(text), "--out", "out"), _takes, _outputs),
        Work("import", ("dataset", "check", archive), _measured_clips, lambda _, printed: printed),
        Work("run", train, _saved_steps, _last_weights),
    ]


def _voices(folder: Path) -> set[str]:
    return {fingerprint(load_voice("me"))} if saved_name("me") else set()


def _takes(folder: Path) -> set[str]:
    """Name each take by its file's time too, so that one that is spoken again counts as lost."""
    if (folder / "out.wav").exists():  # Its hidden chapter has done its job.
        return {ALL_DONE}
    names = set()
    for path in chapters_folder().glob("*"):
        if is_chapter(path) and path.suffix != ".partial":
            chapter = read_chapter(path)
            for number in set(range(len(chapter.plan.lines))) - set(chapter.missing()):
                chapter.take(number)
            names |= {f"{take.name} {take.stat().st_mtime_ns}" for take in path.glob("takes/[!.]*")}
    return names


def _outputs(folder: Path, printed: Any) -> list[str]:
    return [file_checksum(path) for path in sorted([*folder.glob("out.wav"), *folder.glob("out/*")])]


def _measured_clips(folder: Path) -> set[str]:
    names = set()
    for name in list_datasets():
        names |= {f"{name} {clip['audio_file']}" for clip in kept_clips(load_dataset(name)) if clip["audio_hash"]}
    return names


def _saved_steps(folder: Path) -> set[str]:
    last_step = 0
    for run in list_runs():
        for checkpoint in run.checkpoints.folders():
            read_checkpoint(checkpoint).verify()
        last_step = run.checkpoints.last_step()
    return {f"step {step}" for step in range(1, last_step + 1)}


def _last_weights(folder: Path, printed: Any) -> tuple[int, str]:
    return printed["step"], read_checkpoint(Path(printed["checkpoints"][-1])).weights_hash
