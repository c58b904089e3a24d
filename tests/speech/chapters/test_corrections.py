import dataclasses

import numpy as np
import pytest

from engine.audio.spec import SAMPLE_RATE
from engine.runtime.progress import Forecast, ignore_progress
from engine.speech.chapters.corrections import apply_corrections, pending_corrections, wording_of
from engine.speech.chapters.narration import narrate, retake
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import read_turns
from engine.speech.chapters.store import read_chapter, readable_chapters, write_chapter
from engine.text.pronunciations import delete_pronunciation, set_pronunciation


def test_a_correction_touches_only_the_sentences_that_hold_it(workspace):
    turns = read_turns("Ask Niamh. Go. Niamh's here. Niamhs.", is_script=False)
    chapter = write_chapter(workspace / "c", *plan_chapter(turns, {"": None}, ReadingOptions(), ignore_progress))
    narrate(chapter, ignore_progress)
    set_pronunciation("niamh", "neev")
    assert list(pending_corrections(chapter)) == [0, 2]
    chapter = retake(chapter, 0, "Ask Niamh.", ignore_progress)
    assert chapter.notes(0).spoken == "Ask neev." and list(pending_corrections(chapter)) == [2]
    chapter = apply_corrections(chapter)
    assert chapter.missing() == [2] and not pending_corrections(chapter)
    delete_pronunciation("Niamh")
    assert [line.chunk.spoken for line in pending_corrections(chapter).values()] == ["Ask Niamh.", "Niamh's here."]


@pytest.fixture
def chapter(workspace):
    turns = read_turns("Good morning. Go home.", is_script=False)
    made = write_chapter(workspace / "c", *plan_chapter(turns, {"": None}, ReadingOptions(), ignore_progress))
    narrate(made, ignore_progress)
    return made


def remade(chapter):
    """Damage every take, and speak the stored chapter again."""
    for take in chapter.folder.glob("takes/*"):
        take.write_bytes(b"damaged")
    narrate(chapter := read_chapter(chapter.folder), ignore_progress)
    return chapter


@pytest.mark.parametrize("is_of_version_3", [False, True])
def test_a_wording_is_corrected_and_survives_a_remake(chapter, is_of_version_3):
    if is_of_version_3:
        samples, notes = chapter.take(0)
        chapter.keep(0, samples, dataclasses.replace(notes, spoken="Ask Niamh."))
    else:
        chapter = retake(chapter, 0, "Ask Niamh.", ignore_progress)
    set_pronunciation("Niamh", "neev")
    chapter = remade(apply_corrections(chapter))
    assert chapter.notes(0).spoken == "Ask neev." and chapter.plan.lines[0].chunk.written == "Good morning."


def test_a_pause_in_a_wording_is_a_pause(chapter):
    chapter = remade(retake(chapter, 0, "Good [pause 3] morning.", ignore_progress))
    samples, notes = chapter.take(0)
    assert (
        3 < notes.words[1].start_s - notes.words[0].end_s < 3.6 and wording_of(chapter, 0) == "Good [pause 3] morning."
    )
    assert np.count_nonzero(samples == 0) > 2.9 * SAMPLE_RATE


def test_a_performance_is_used_again_until_it_is_given_up(chapter, clip):
    chapter = retake(chapter, 0, clip["text"], ignore_progress, clip["samples"])
    num_samples = chapter.num_samples(0)
    chapter = remade(retake(chapter, 0, clip["text"].replace("book", "cook"), ignore_progress))
    assert chapter.notes(0).is_acted and "cook" in chapter.notes(0).spoken
    assert chapter.num_samples(0) == pytest.approx(num_samples, rel=0.03)
    chapter = retake(chapter, 0, wording_of(chapter, 0), ignore_progress, as_read=True)
    assert not chapter.notes(0).is_acted and not list(chapter.folder.glob("performances/*"))


def test_a_wording_survives_reading_a_changed_book_again(command, tmp_path):
    (tmp_path / "a.txt").write_text("Good morning. Go home.")
    command("book", tmp_path / "a.txt", "--out", tmp_path / "a.m4b")
    retake(next(readable_chapters()), 1, "Stay here.", ignore_progress)
    (tmp_path / "a.txt").write_text("Well. Good morning. Go home.")
    assert command("book", tmp_path / "a.txt", "--out", tmp_path / "a.m4b")["num_spoken"] == 1
    assert next(readable_chapters()).notes(2).spoken == "Stay here."


def test_the_forecast_goes_by_the_pace_after_the_first_step(monkeypatch):
    clock = iter([100.0, 160.0])
    monkeypatch.setattr("engine.runtime.progress.time.monotonic", lambda: next(clock, 160.0))
    forecast = Forecast(1000)
    forecast.advance(40)
    assert forecast.added_to("Speaking") == "Speaking"
    forecast.advance(10)
    assert forecast.added_to("Speaking") == "Speaking, about 1 h 35 min left"
