"""A workspace with two of everything that a user stores, for tests that damage, delete or restore things."""

import dataclasses
import os
import shutil

import pytest
from filelock import FileLock

from engine.audio.io.encode import write_speech
from engine.corpus import edits
from engine.corpus.dataset import list_datasets
from engine.corpus.importing.sources import keep_uploads, refresh
from engine.evaluation.comparison import create_comparison, list_comparisons
from engine.evaluation.grid import render_cells
from engine.evaluation.listening import Trial, cast_vote
from engine.evaluation.material import Material, Prompt
from engine.evaluation.systems import base_system, voice_system
from engine.jobs import chapter_jobs, comparison_jobs, dataset_jobs, refinements
from engine.jobs.corpus_jobs import corpus_job
from engine.jobs.state import JobState
from engine.jobs.training_jobs import run_here
from engine.jobs.worker import work_here
from engine.models.controls import Controls
from engine.models.voice import write_voice
from engine.runtime.progress import ignore_progress
from engine.speech.chapters.output import Output
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import NARRATOR, read_turns
from engine.speech.chapters.store import list_chapters
from engine.storage.files import erase
from engine.text.pronunciations import save_pronunciations
from engine.training.runs.folder import list_runs, runs_folder
from engine.training.tasks.finetune.task import Finetune
from engine.voices import library

NAMES = {
    "voice": ("Asha", "Binu"),
    "chapter": ("Dawn", "Dusk"),
    "dataset": ("docs", "tales"),  # The first is also a folder of the checkout, where the studio runs.
    "run": ("ft1", "ft2"),
    "comparison": ("First", "Second"),
}
EDITED = "The shop opens at ten."

# Each kind of file: where it is, the kind of thing that it belongs to, and words of the message that names its damage.
# No listing of a sound workspace has those words. Logs, caches and files that are made again on demand have none.
FILES = {
    "voices/Binu.safetensors": ("voice", "Binu.safetensors"),
    "aliases.json": ("voice", "aliases.json"),
    "refinements/*/state.json": ("voice", "state.json is damaged"),
    "refinements/*/owner.json": ("voice", "owner.json"),
    "refinements/*/refined.safetensors": ("voice", "refined.safetensors is damaged"),
    "refinements/*/*.wav": ("voice", ".wav is damaged"),
    "pronunciations.json": ("words", "pronunciations.json"),
    "chapters/Dawn/chapter.json": ("chapter", "chapter.json is damaged"),
    "chapters/Dawn/job/state.json": ("chapter", "state.json is damaged"),
    "chapters/Dawn/voices/*": ("chapter", ".safetensors is damaged"),
    "chapters/Dawn/takes/*": ("chapter", "take of sentence"),
    "chapters/Dawn/files/*": ("chapter", "finished files are damaged"),
    "datasets/docs/index.sqlite": ("dataset", "index of the dataset docs"),
    "datasets/docs/edits.jsonl": ("dataset", "edits of the dataset docs"),
    "datasets/docs/job/state.json": ("dataset", "state.json is damaged"),
    "datasets/docs/files/*": ("dataset", None),  # The user's own, which the next check reads.
    "datasets/docs/aligned-1/*": ("dataset", None),
    "jobs/loader/state.json": ("dataset", "The job loader"),
    "runs/ft1/config.toml": ("run", "config.toml"),
    "runs/ft1/state.json": ("run", "state.json"),
    "runs/ft1/metrics.jsonl": ("run", "metrics.jsonl"),
    "runs/ft1/reference.safetensors": ("run", "reference.safetensors"),
    "runs/ft1/checkpoints/*/checkpoint.json": ("run", "checkpoint.json"),
    "runs/ft1/checkpoints/*/model.safetensors": ("run", "model.safetensors"),
    "runs/ft1/checkpoints/*/training.safetensors": ("run", "training.safetensors"),
    "runs/ft1/samples/*/*": ("run", "en.wav is damaged"),
    "runs/ft1/log.txt": ("run", None),
    "runs/ft1/tensorboard/*": ("run", None),
    "listening.sqlite": ("comparison", "listening.sqlite"),
    "comparisons/1/record.json": ("comparison", "votes on First"),
    "comparisons/1/job/state.json": ("comparison", "state.json is damaged"),
    "comparisons/1/reference.safetensors": ("comparison", "reference.safetensors"),
    "comparisons/1/*.wav": ("comparison", ".wav is damaged"),
    "comparisons/1/*.png": ("comparison", ".png is damaged"),
    "comparisons/cells/*.wav": ("comparison", ".wav is damaged"),
    "comparisons/cells/*.png": ("comparison", ".png is damaged"),
    "written-1/checksums.txt": ("chapter", None),
}


def made_once(common, cloned, one_speaker):
    """Return the workspace, which the first test process to ask for it makes. Tests work on copies."""
    home = common / "full workspace"
    with FileLock(common / "full workspace.lock"), pytest.MonkeyPatch.context() as patch:
        if not (common / "full workspace.done").exists():
            shutil.rmtree(home, ignore_errors=True)
            patch.setenv("SWARA_HOME", str(home))
            patch.setattr(Finetune, "preview", lambda _, checkpoint, folder: _write_sample(folder, cloned))
            _fill(cloned, one_speaker, common)
            (common / "full workspace.done").touch()
    return home


def stored_names(kind):
    """Return the names of the things of one kind that the workspace holds."""
    if kind == "voice":
        return {entry.name for entry in library.list_voices() if entry.origin == "saved"}
    if kind == "run":
        return {run.name for run in list_runs()}
    if kind == "comparison":
        return {title for title, _ in list_comparisons()}
    return set(list_chapters() if kind == "chapter" else list_datasets())


def copy_into(source, home):
    """Make `home` a copy of `source`. A closed page's last request may still leave a lock there, so it goes twice."""
    for path in home.glob("*"):
        erase(path)
    for path in home.glob("*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(source, home, dirs_exist_ok=True)


def damage(path, how, chance):
    """Empty a file, or cut it somewhere in its middle."""
    os.truncate(path, 0 if how == "emptied" else int(path.stat().st_size * chance.uniform(0.3, 0.7)))


def _fill(cloned, one_speaker, common):
    save_pronunciations({"Siobhan": "shivawn", "SQL": "sequel"})
    library.save_voice(dataclasses.replace(cloned, name="Asha"))
    other = library.load_voice("british-male")
    library.save_voice(dataclasses.replace(other, name="Binu", consent=cloned.consent))
    library.set_aliases("Binu", ["onyx"])
    _add_refinement(cloned)
    for name in NAMES["chapter"]:
        _add_chapter(name)
    for name in NAMES["dataset"]:
        _add_dataset(name, one_speaker, common)
    run_here("ft1", "finetune-debug", {"data_dir": "dataset:docs", "max_steps": 2}, ignore_progress, lambda _: None)
    shutil.copytree(runs_folder() / "ft1", runs_folder() / "ft2")
    for title in NAMES["comparison"]:
        _add_comparison(title, cloned)
    corpus_job("loader").store(JobState("loader", status="finished", message="Timed."))


def _write_sample(folder, cloned):
    write_speech(folder / "en.wav", [cloned.reference.samples])


def _add_refinement(cloned):
    key = refinements.new_refinement(library.load_voice("Asha"))
    job = refinements.job_of(key)
    write_voice(cloned, job.folder / refinements.REFINED_VOICE)
    for name in (refinements.BEFORE_AUDIO, refinements.REFINED_AUDIO):
        write_speech(job.folder / name, [cloned.reference.samples])
    job.store(JobState("refine", {"key": key}, status="finished"))


def _add_chapter(name):
    turns = read_turns(f"{name} came.\n\nAsk Zorvath.", is_script=False)
    options = ReadingOptions(None, Controls())
    chapter_jobs.store_chapter(name, plan_chapter(turns, {NARRATOR: None}, options, ignore_progress))
    state = JobState("chapter", {"name": name, "output": dataclasses.asdict(Output())})
    assert work_here(chapter_jobs.job_of(name), state, ignore_progress).status == "finished"


def _add_dataset(name, one_speaker, common):
    archive = shutil.make_archive(common / name, "zip", one_speaker)
    dataset = keep_uploads([common / archive], "files")
    refresh(dataset)
    edits.edit_clip(dataset, 1, EDITED, "ravi")
    dataset_jobs.job_of(dataset).store(JobState("check", {"name": name}, status="finished"))


def _add_comparison(title, cloned):
    """Likeness is won by Binu, and naturalness by the base."""
    samples = cloned.reference.samples
    material = Material([Prompt("Good night.", "en", samples)], cloned.reference, [samples])
    comparison = create_comparison(title, [base_system(), voice_system("Binu")], material, seed=0)
    render_cells(comparison, ignore_progress)
    comparison_jobs.job_of(comparison).store(JobState("grid", {"number": comparison.id}, status="finished"))
    for question, answer in (("likeness", "B"), ("naturalness", "A")):
        for _ in range(20):
            cast_vote(Trial(comparison.id, question, 0, 0, 1), answer, "Meena")
