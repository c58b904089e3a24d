"""Makes a workspace with the code of the first release. See `making.py`."""

import functools
import shutil
import sys
from pathlib import Path

import av
import making

from engine.corpus.importing import open_dataset
from engine.evaluation import listening
from engine.jobs.voice_jobs import refining_job
from engine.models.controls import Controls
from engine.speech.chapters import new_chapter_folder, write_chapter
from engine.speech.narration import narrate, passing_chapter, plan_chapter
from engine.speech.scripts import read_turns
from engine.training import refining
from engine.training.tasks.finetune import Finetune
from engine.training.tasks.flow import FlowTask
from engine.voices import library
from engine.voices.trained import save_trained_voice


def allow_newer_pyav():
    """That commit passes an argument that PyAV 19 lacks."""
    real_open = av.open
    av.open = lambda *arguments, metadata_errors=None, **options: real_open(*arguments, **options)


def plan(text, voice):
    return plan_chapter(read_turns(text, is_script=False), {"": voice}, None, Controls(), False, making.quietly)


def make_refinements(voice, out):
    """Leave a refinement of the voice stopped, and save the voice that a copy of its run ends in."""
    refining.refine_voice = functools.partial(refining.refine_voice, max_steps=3)
    making.make_stopped_refinement(refining_job(), {"name": voice.name})
    (run,) = refining_job().folder.glob("runs/*")
    copy = shutil.copytree(run, Path(out, "run"))
    library.save_voice(refining.refine_voice(voice.reference, "Refined", voice.consent, copy, making.quietly))


def main(clip, transcript, data_dir, out):
    allow_newer_pyav()
    Finetune.preview = FlowTask.preview = making.quietly
    voice = making.make_voice(clip, transcript)
    make_refinements(voice, out)
    making.make_edits(open_dataset(data_dir))
    tuned = making.make_stopped_run("Tuned", "finetune-debug", data_dir)
    save_trained_voice(making.make_stopped_run("Own model", "flow-debug", data_dir), "Flow", voice.consent)
    making.finish_copy_of_run("Own model", out)
    write_chapter(new_chapter_folder("Chapter one"), *plan(making.CHAPTER, voice))
    making.speak_first_sentence("Chapter one")
    making.interrupt_speaking(passing_chapter(plan(making.UNFINISHED, library.load_voice(voice.name))), narrate)
    making.make_votes(voice, listening)
    making.write_facts(out, voice, tuned)


if __name__ == "__main__":
    main(*sys.argv[1:])
