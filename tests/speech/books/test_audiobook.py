import csv
import io

import av
import pytest
from PIL import Image

from engine.audio.io.decode import decode
from engine.audio.spec import to_samples
from engine.speech.chapters.store import readable_chapters
from tests.made_books import AUTHOR, TITLE, write_epub

pytestmark = pytest.mark.slow

CHAPTERS = {"Rain": ["The wind rose.", "“Come in,” Zorvath said."], "Sun: दिन": ["It was calm."]}


def test_a_book_becomes_an_m4b_and_a_correction_remakes_only_its_sentence(command, tmp_path, hear):
    book = write_epub(tmp_path / "a.epub", chapters=CHAPTERS)
    flags = [book, "--voice", "american-male", "--dialogue_voice", "british-female"]
    first = command("book", *flags, "--out", tmp_path / "a.m4b")
    assert first["num_spoken"] == first["num_sentences"] == 6
    with av.open(tmp_path / "a.m4b") as container:
        assert (container.metadata["title"], container.metadata["artist"]) == (TITLE, AUTHOR)
        marks = container.chapters()
        cover = next(container.demux(container.streams.video[0]))
        assert Image.open(io.BytesIO(bytes(cover))).convert("RGB").size == (60, 90)
    assert [mark["metadata"]["title"] for mark in marks] == list(CHAPTERS)
    samples = decode(tmp_path / "a.m4b").samples
    assert hear(samples[to_samples(float(marks[1]["start"] * marks[1]["time_base"])) :]).endswith("it was calm")
    (chapter,) = readable_chapters()
    quoted, tag = chapter.plan.lines[2:4]
    assert quoted.voice != tag.voice and quoted.pause_s < 0.05

    command("words", "set", "Zorvath", "Thomas")
    second = command("book", *flags, "--out", tmp_path / "parts", "--delivery", "acx", "--check")
    assert second["num_spoken"] == 1
    files = sorted((tmp_path / "parts").glob("*.mp3"))
    assert [path.name for path in files] == ["01 Rain.mp3", "02 Sun - दिन.mp3"]
    assert "thomas said" in hear(decode(files[0]).samples)
    with av.open(files[1]) as container:
        assert (container.metadata["track"], container.metadata["album"]) == ("2", TITLE) and container.streams.video
    with (tmp_path / "parts/report.csv").open(encoding="utf-8-sig") as report:
        assert len(list(csv.DictReader(report))) == len(second["warnings"])
    (chapter,) = readable_chapters()
    assert all(chapter.notes(number).heard for number in range(6))
