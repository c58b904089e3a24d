import threading

import numpy as np
import pytest

from engine.errors import Cancelled
from engine.models.kokoro.model import KokoroModel
from engine.runtime.progress import ignore_progress
from engine.speech.chapters.narration import narrate
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import read_turns
from engine.speech.chapters.store import write_chapter

WORDS = ["Go.", "Stop.", "Wait.", "Look.", "Run.", "Sit.", "Come.", "Stay.", "Read.", "Sing.", "Jump.", "Rest."]


@pytest.mark.slow
def test_a_long_chapter_is_spoken_by_several_workers_and_ends_the_same_if_it_is_stopped(
    workspace, four_threads, monkeypatch
):
    turns = read_turns("\n\n".join(WORDS), is_script=False)
    planned = plan_chapter(turns, {"": None}, ReadingOptions(), ignore_progress)
    whole = write_chapter(workspace / "whole", *planned)
    stopped = write_chapter(workspace / "stopped", *planned)
    threads = set()
    render = KokoroModel.render
    monkeypatch.setattr(KokoroModel, "render", lambda *a: threads.add(threading.current_thread()) or render(*a))

    def stop_before_the_last(fraction, message):
        if message.startswith("Speaking part 12"):
            raise Cancelled

    narrate(whole, ignore_progress)
    assert len(threads) == 2
    with pytest.raises(Cancelled):
        narrate(stopped, stop_before_the_last)
    assert stopped.missing() == [11]
    narrate(stopped, ignore_progress)
    for number, word in enumerate(WORDS):
        samples, notes = stopped.take(number)
        assert [timed.text for timed in notes.words] == [word]
        assert np.array_equal(samples, whole.take(number)[0])
