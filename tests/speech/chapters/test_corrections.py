from engine.runtime.progress import Forecast, ignore_progress
from engine.speech.chapters.corrections import apply_corrections, pending_corrections
from engine.speech.chapters.narration import narrate, retake
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import read_turns
from engine.speech.chapters.store import write_chapter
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
    assert [chunk.spoken for chunk in pending_corrections(chapter).values()] == ["Ask Niamh.", "Niamh's here."]


def test_the_forecast_goes_by_the_pace_after_the_first_step(monkeypatch):
    clock = iter([100.0, 160.0])
    monkeypatch.setattr("engine.runtime.progress.time.monotonic", lambda: next(clock, 160.0))
    forecast = Forecast(1000)
    forecast.advance(40)
    assert forecast.added_to("Speaking") == "Speaking"
    forecast.advance(10)
    assert forecast.added_to("Speaking") == "Speaking, about 1 h 35 min left"
