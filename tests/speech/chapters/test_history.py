import numpy as np
import pytest

from engine.errors import SwaraError
from engine.runtime.progress import ignore_progress
from engine.speech.chapters import history
from engine.speech.chapters.corrections import wording_of
from engine.speech.chapters.narration import retake
from engine.speech.chapters.store import chapter_folder, read_chapter


def test_a_retake_is_undone_with_its_wording_and_can_be_had_again(full, monkeypatch):
    chapter = read_chapter(chapter_folder("Dawn"))
    first, other = (chapter.take(number)[0] for number in (0, 1))
    chapter = retake(chapter, 0, "Night fell.", ignore_progress)
    second = chapter.take(0)[0]
    with pytest.raises(SwaraError):
        retake(chapter, 0, "?!", ignore_progress)
    for samples, wording in ((first, "Dawn came."), (second, "Night fell.")):
        (earlier,) = history.earlier_takes(chapter, 0)
        history.go_back(chapter, 0, earlier.key)
        chapter = read_chapter(chapter.folder)
        assert np.array_equal(chapter.take(0)[0], samples) and wording_of(chapter, 0) == wording
    assert np.array_equal(chapter.take(1)[0], other) and history.earlier_takes(chapter, 1) == []
    with pytest.raises(SwaraError, match="no longer has"):
        history.go_back(chapter, 1, history.earlier_takes(chapter, 0)[0].key)

    monkeypatch.setattr(history, "MAX_EARLIER_TAKES", 1)
    chapter = retake(chapter, 0, "Night fell.", ignore_progress)
    assert [take.line.chunk.spoken for take in history.earlier_takes(chapter, 0)] == ["Night fell."]
