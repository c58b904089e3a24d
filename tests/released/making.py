"""What the `make_COMMIT.py` scripts share. Each fills `$SWARA_HOME` with one of everything that a user stores.

They run with the code of a released commit. So they call its internals, and must not follow later renames. Their
arguments are a clip, its transcript, a dataset, and a folder for what each voice said.
"""

import contextlib
import dataclasses
import json
import shutil
from pathlib import Path

import engine
from engine.corpus import edits
from engine.evaluation.comparison import create_comparison
from engine.evaluation.grid import render_cells
from engine.evaluation.material import Material, Prompt
from engine.evaluation.systems import voice_system
from engine.jobs import chapter_jobs, training_jobs
from engine.jobs.launching import work_here
from engine.jobs.state import Job, JobState
from engine.storage.workspace import workspace_root
from engine.text.pronunciations import save_pronunciations

SENTENCE = "The garden was full of flowers."
CHAPTER = "Good morning. It is cold. We stay home."
UNFINISHED = "We walked along the river until it grew dark. Then we went home."


def quietly(*_):
    pass


def stop_at(message_start, job):
    def watch(_, message):
        if message.startswith(message_start):
            job.stop()

    return watch


def make_voice(clip, transcript):
    save_pronunciations({"Siobhan": "shivawn", "GIF": "जिफ़"})
    return engine.clone(clip, consent=True, name="मीरा", text=transcript)


def make_edits(dataset):
    edits.edit_clip(dataset, 1, "An edited transcript.", "Somebody else")
    edits.set_excluded(dataset, 2, True)


def make_stopped_run(name, preset, data_dir):
    """Return the checkpoint at which the run stopped."""
    watcher = stop_at("Step 1 of", Job(workspace_root() / "runs" / name))
    run = training_jobs.run_here(name, preset, {"data_dir": data_dir, "max_steps": 3}, watcher, print)
    return run.checkpoints.readable()[-1]


def finish_copy_of_run(name, out):
    """Resume a copy of a stopped run, and leave it in `out` for today's resuming to be compared with."""
    runs = workspace_root() / "runs"
    shutil.copytree(runs / name, runs / "Copy")
    training_jobs.train(quietly, "Copy")
    shutil.move(runs / "Copy", Path(out, name))


def make_stopped_refinement(job, arguments):
    job.folder.mkdir(exist_ok=True)
    state = work_here(job, JobState("refine", arguments, "cpu"), stop_at("Step 1 of", job))
    assert state.status == "stopped", state


def speak_first_sentence(name, **arguments):
    job = chapter_jobs.job_of(name)
    work_here(job, JobState("chapter", {"name": name, **arguments}, "chapters"), stop_at("Speaking part 1 of", job))


def interrupt_speaking(hidden_chapter, narrate):
    """Leave what `swara speak` leaves when Ctrl+C is pressed after its first sentence."""

    def interrupt(_, message):
        if message.startswith("Speaking part 2"):
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt), hidden_chapter as chapter:
        narrate(chapter, interrupt)


def make_votes(voice, listening):
    material = Material([Prompt("Hello.", "en")], voice.reference, [voice.reference.samples])
    comparison = create_comparison("Which?", [voice_system("मीरा"), voice_system("Refined")], material, seed=0)
    render_cells(comparison, quietly)
    for _ in range(20):
        trial = listening.next_trial(comparison, "likeness")
        listening.cast_vote(trial, "A" if trial.a == 1 else "B", "Asha")


def write_facts(out, voice, tuned):
    for name in ("मीरा", "Refined", "Flow"):
        engine.speak(SENTENCE, name).save(Path(out, f"{name}.wav"))
    facts = {"engine": engine.__file__, "sentence": SENTENCE, "consent": dataclasses.asdict(voice.consent)}
    Path(out, "facts.json").write_text(json.dumps(facts | {"tuned": str(tuned.folder), "unfinished": UNFINISHED}))
