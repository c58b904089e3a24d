import itertools

import pytest

from engine.speech.books.chapter import BookChapter
from engine.speech.dubbing.cues import read_cues

BOOK = "# Rain\n\nIt rained. It poured.\n\nWe ran.\n\n# Sun\n\nIt shone.\n"


@pytest.mark.slow
def test_a_books_subtitles_show_the_pauses_that_were_set(command, tmp_path):
    (tmp_path / "a.md").write_text(BOOK, "utf-8")
    flags = ["book", tmp_path / "a.md", "--sentence_pause_s", "1", "--paragraph_pause_s", "2", "--chapter_pause_s", "4"]
    command(*flags, "--out", tmp_path / "a.m4b", "--subtitles", tmp_path / "a.srt")
    cues = read_cues((tmp_path / "a.srt").read_text("utf-8"), "it")
    assert [cue.text for cue in cues] == ["Rain", "It rained.", "It poured.", "We ran.", "Sun", "It shone."]
    gaps_s = [later.start_s - earlier.end_s for earlier, later in itertools.pairwise(cues)]
    assert gaps_s == pytest.approx([2.25, 1.25, 2.25, 4.25, 2.25], abs=0.2)  # A take has a little silence of its own.

    assert command(*flags, "--out", tmp_path / "parts", "--subtitles", "vtt")["num_spoken"] == 0
    assert read_cues((tmp_path / "parts" / "02 Sun.vtt").read_text("utf-8"), "it")[0].start_s < 0.3
    assert "beside each" in command(*flags, "--out", tmp_path / "parts", "--subtitles", tmp_path / "a.srt")
    assert "from 0 to 30" in command(*flags, "--out", tmp_path / "a.m4b", "--chapter_pause_s", "nan")


@pytest.mark.parametrize(
    ("title", "text", "edited", "wanted"),
    [
        ("Rain", "Rain\n\nIt fell.", "Flood\n\nIt fell.", "Flood"),
        ("One: Rain", "One\n\nRain\n\nIt fell.", "One\n\nFlood\n\nIt rose.", "One: Flood"),
        ("Rain", "Rain\n\nIt fell.", "It fell.", "Rain"),
        ("Rain", "Rain\n\nIt fell.", "A note.\n\nRain\n\nIt fell.", "Rain"),
        ("Part 1", "It fell.\n\nHard.", "It rose.\n\nHard.", "Part 1"),
    ],
)
def test_a_title_follows_its_edited_heading_and_nothing_else(title, text, edited, wanted):
    assert BookChapter(title, text).edited(edited).title == wanted
