"""Fills `$SWARA_HOME` with one of everything that a user stores. It runs with the code of commit 6ddfccb.

So it calls that commit's internals, and must not follow later renames. The arguments are a clip, its transcript, a
dataset, and a folder for what each voice said.
"""

import contextlib
import dataclasses
import json
import sys
from pathlib import Path

import av

import engine
from engine.corpus import edits
from engine.corpus.importing import open_dataset
from engine.evaluation import listening
from engine.evaluation.comparison import create_comparison
from engine.evaluation.grid import render_cells
from engine.evaluation.material import Material, Prompt
from engine.evaluation.systems import voice_system
from engine.jobs import chapter_jobs, training_jobs
from engine.jobs.launching import work_here
from engine.jobs.state import JobState
from engine.models.controls import Controls
from engine.progress import ignore_progress
from engine.speech.chapters import new_chapter_folder, write_chapter
from engine.speech.narration import narrate, passing_chapter, plan_chapter
from engine.speech.scripts import read_turns
from engine.text.pronunciations import save_pronunciations
from engine.training.refining import refine_voice
from engine.training.runs import load_run
from engine.training.tasks.finetune import Finetune
from engine.training.tasks.flow import FlowTask
from engine.voices import library
from engine.voices.cloning import save_trained_voice

SENTENCE = "The garden was full of flowers."
UNFINISHED = "We walked along the river until it grew dark. Then we went home."


def allow_newer_pyav():
    """That commit passes an argument that PyAV 19 lacks."""
    real_open = av.open
    av.open = lambda *arguments, metadata_errors=None, **options: real_open(*arguments, **options)


def stop_at(message_start, find_job):
    def watch(_, message):
        if message.startswith(message_start):
            find_job().stop()

    return watch


def make_stopped_run(name, preset, data_dir):
    watcher = stop_at("Step 1 of", lambda: training_jobs.job_of(load_run(name)))
    return training_jobs.run_here(name, preset, {"data_dir": data_dir, "max_steps": 3}, watcher, print)


def make_stopped_chapter(voice):
    script = read_turns("Good morning. It is cold. We stay home.", is_script=False)
    planned = plan_chapter(script, {"": voice}, None, Controls(), False, ignore_progress)
    write_chapter(new_chapter_folder("Chapter one"), *planned)
    job = chapter_jobs.job_of("Chapter one")
    work_here(job, JobState("chapter", {"name": "Chapter one"}, "chapters"), stop_at("Speaking part 1 of", lambda: job))


def interrupt_speaking(voice):
    """Leave what `swara speak` leaves when Ctrl+C is pressed after its first sentence."""

    def interrupt(_, message):
        if message.startswith("Speaking part 2"):
            raise KeyboardInterrupt

    planned = plan_chapter(read_turns(UNFINISHED, False), {"": voice}, None, Controls(), False, ignore_progress)
    with contextlib.suppress(KeyboardInterrupt), passing_chapter(planned) as chapter:
        narrate(chapter, interrupt)


def make_votes(voice):
    material = Material([Prompt("Hello.", "en")], voice.reference, [voice.reference.samples])
    comparison = create_comparison("Which?", [voice_system("मीरा"), voice_system("Refined")], material, seed=0)
    render_cells(comparison, ignore_progress)
    for _ in range(20):
        trial = listening.next_trial(comparison, "likeness")
        listening.cast_vote(trial, "A" if trial.a == 1 else "B", "Asha")


def main(clip, transcript, data_dir, out):
    allow_newer_pyav()
    Finetune.preview = FlowTask.preview = lambda *_: None
    save_pronunciations({"Siobhan": "shivawn", "GIF": "जिफ़"})

    voice = engine.clone(clip, consent=True, name="मीरा", text=transcript)
    refined = refine_voice(voice.reference, "Refined", voice.consent, Path(out, "run"), ignore_progress, max_steps=2)
    library.save_voice(refined)

    dataset = open_dataset(data_dir)
    edits.edit_clip(dataset, 1, "An edited transcript.", "Somebody else")
    edits.set_excluded(dataset, 2, True)

    tuned = make_stopped_run("Tuned", "finetune-debug", data_dir).checkpoints.readable()[-1]
    flow = make_stopped_run("Own model", "flow-debug", data_dir).checkpoints.readable()[-1]
    save_trained_voice(flow, "Flow", voice.consent)

    make_stopped_chapter(voice)
    interrupt_speaking(library.load_voice("मीरा"))
    make_votes(voice)
    for name in ("मीरा", "Refined", "Flow"):
        engine.speak(SENTENCE, name).save(Path(out, f"{name}.wav"))
    facts = {"engine": engine.__file__, "sentence": SENTENCE, "consent": dataclasses.asdict(voice.consent)}
    Path(out, "facts.json").write_text(json.dumps(facts | {"tuned": str(tuned.folder), "unfinished": UNFINISHED}))


if __name__ == "__main__":
    main(*sys.argv[1:])
