"""Makes a workspace with the code of the second release. See `making.py`."""

import dataclasses
import functools
import shutil
import sys
from pathlib import Path

import making

from engine.corpus.importing.sources import open_dataset
from engine.evaluation.listening import trials
from engine.jobs import chapter_jobs, refinements, voice_jobs
from engine.jobs.launching import work_here
from engine.jobs.state import JobState
from engine.models.voice import read_voice
from engine.speech.books.opening import open_book
from engine.speech.books.planning import plan_book
from engine.speech.chapters.narration import narrate
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import NARRATOR, read_turns
from engine.speech.chapters.unfinished import hidden_chapter
from engine.speech.finished_files import Output
from engine.training.tasks.finetune import refining
from engine.training.tasks.finetune.task import Finetune
from engine.training.tasks.flow.task import FlowTask
from engine.voices import aliases, library
from engine.voices.trained import save_trained_voice

BOOK = "# Rain\n\nSiobhan shut the gate.\n\n# Dawn\n\nIt cleared.\n"


def plan(text, voice):
    return plan_chapter(read_turns(text, is_script=False), {NARRATOR: voice}, ReadingOptions(), making.quietly)


def make_refinements(voice):
    """Leave a refinement of the voice stopped, and one of a copy on offer. Save what that offers as a voice too."""
    refining.refine_voice = functools.partial(refining.refine_voice, max_steps=3)
    voice_jobs.speak_preview = lambda *_: [voice.reference.samples]
    stopped = refinements.new_refinement(library.load_voice(voice.name))
    making.make_stopped_refinement(refinements.job_of(stopped), {"key": stopped})

    library.save_voice(dataclasses.replace(voice, name="On offer"))
    key = refinements.new_refinement(library.load_voice("On offer"))
    job = refinements.job_of(key)
    shutil.copytree(refinements.job_of(stopped).folder / "runs", job.folder / "runs")
    state = work_here(job, JobState("refine", {"key": key}), making.quietly)
    assert state.status == "finished", state
    library.save_voice(dataclasses.replace(read_voice(job.folder / refinements.REFINED_VOICE), name="Refined"))


def make_book(voice, out):
    path = Path(out, "Weather.md")
    path.write_text(BOOK)
    book = open_book(path, making.quietly)
    chapter_jobs.store_chapter("Weather", plan_book(book, voice, None, ReadingOptions(), making.quietly))


def main(clip, transcript, data_dir, out):
    Finetune.preview = FlowTask.preview = making.quietly
    voice = making.make_voice(clip, transcript)
    aliases.set_aliases(voice.name, ["nova"])
    make_refinements(voice)
    making.make_edits(open_dataset(data_dir))
    tuned = making.make_stopped_run("Tuned", "finetune-debug", data_dir)
    save_trained_voice(making.make_stopped_run("Own model", "flow-debug", data_dir), "Flow", voice.consent)
    making.finish_copy_of_run("Own model", out)
    chapter_jobs.store_chapter("Chapter one", plan(making.CHAPTER, voice))
    making.speak_first_sentence("Chapter one", output=dataclasses.asdict(Output()))
    make_book(voice, out)
    making.interrupt_speaking(hidden_chapter(*plan(making.UNFINISHED, library.load_voice(voice.name))), narrate)
    making.make_votes(voice, trials)
    making.write_facts(out, voice, tuned)


if __name__ == "__main__":
    main(*sys.argv[1:])
