import base64
import io
import re
import wave
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swara
from engine.api.speech import _whole_sentences
from engine.audio.io.decode import decode_file
from engine.speech.synthesis import plan_take

pytestmark = pytest.mark.usefixtures("toy_model", "workspace")


def test_words_are_timed_in_the_speech_that_holds_them():
    speech = swara.speak("One two. Three.", "low-hum")
    assert [(word.text, round(word.start_s, 1)) for word in speech.words] == [("One", 0), ("two.", 0.4), ("Three.", 1)]
    assert [round(part.words[0].start_s, 3) for part in swara.stream("One two. Three.", "low-hum")] == [0, 0]


def test_speech_is_saved_to_a_file_object_as_to_a_path(tmp_path):
    speech = swara.speak("One two.", model="hummer")
    for name in (None, "mp3", "m4a"):
        file, path = io.BytesIO(), tmp_path / f"a.{name or 'wav'}"
        speech.save(file, name)
        speech.save(path)
        assert file.getvalue() == path.read_bytes()
    speech.save(tmp_path / "b.wav", delivery="youtube")
    with wave.open(str(tmp_path / "b.wav")) as finished:
        assert finished.getframerate() == 48_000
    for arguments, message in (([io.StringIO()], "mode 'wb'"), ([tmp_path / "c.wav", "mp3"], "another ending")):
        with pytest.raises(swara.SwaraError, match=message):
            speech.save(*arguments)


def test_speech_plays_in_a_notebook():
    speech = swara.speak("One two.", "low-hum")
    (data,) = re.findall(r'<audio controls src="data:audio/mpeg;base64,(.*?)"', speech._repr_html_())
    played = decode_file(io.BytesIO(base64.b64decode(data)), "player", None, 60)
    assert played.duration_s == pytest.approx(speech.duration_s, abs=0.15)
    assert re.fullmatch(r"<Speech: 1\.\d s at 24,000 Hz>", repr(speech))


def test_a_sentence_is_spoken_before_the_next_piece_is_asked_for():
    pieces = iter(["The tr", "ain is late. We", " can", " wait."])
    parts = swara.stream(pieces, "low-hum")
    assert [word.text for word in next(parts).words] == ["The", "train", "is", "late."]
    assert next(pieces) == " can"
    assert [word.text for part in parts for word in part.words] == ["We", "wait."]


def test_the_first_sound_of_a_long_piece_takes_only_the_work_of_its_first_sentence(monkeypatch):
    planned = []
    monkeypatch.setattr(
        "engine.api.speech.plan_take", lambda text, *rest: planned.append(text) or plan_take(text, *rest)
    )
    first = next(swara.stream(iter(["The train is late. " + "We can wait. " * 500]), "low-hum"))
    assert planned == ["The train is late. "]
    assert np.array_equal(first.samples, next(swara.stream("The train is late.", "low-hum")).samples)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Rao paid $3.50 for it. ", "Did he? ", "Yes."],
        ['"Go home," she said. ', "J. K. Rowling stayed."],
        ["आज बारिश है। ", "कल धूप होगी।"],
        ["A title\n\n", "Its text"],
    ],
)
def test_text_that_comes_a_letter_at_a_time_is_cut_between_sentences(sentences):
    assert list(_whole_sentences(iter("".join(sentences)))) == sentences


def test_pieces_with_nothing_to_speak_are_refused_unless_they_only_end_the_text():
    assert len(list(swara.stream(["Done. ", "..."], "low-hum"))) == 1
    for pieces, message in (([], "nothing to speak|no text|empty"), ([b"Hi."], "type bytes")):
        with pytest.raises(swara.SwaraError, match=message):
            list(swara.stream(pieces, "low-hum"))


def test_an_acted_line_in_memory_is_converted(clip):
    acted = swara.convert((clip["samples"], 24_000), "american-male", text=clip["text"])
    assert len(acted.samples) == pytest.approx(len(clip["samples"]), rel=0.02)
    assert swara.detect_watermark((acted.samples, acted.sample_rate))
    assert not swara.detect_watermark((np.random.default_rng(0).normal(0, 0.1, 72_000), 24_000))


def test_a_book_that_was_interrupted_goes_on_where_it_was(tmp_path):
    def interrupt(fraction, message):
        if fraction > 0.4:
            raise KeyboardInterrupt

    book = tmp_path / "a.txt"
    book.write_text(" ".join(f"This is line {number}." for number in range(8)))
    with pytest.raises(KeyboardInterrupt):
        swara.read_book(book, "low-hum", out=tmp_path / "a.m4b", progress=interrupt)
    read = swara.read_book(book, "low-hum", out=tmp_path / "a.m4b")
    assert 0 < read.num_spoken < read.num_sentences == swara.list_chapters()[0].num_spoken
    assert read.files == [tmp_path / "a.m4b"] and "data:audio/mp4" in read._repr_html_()


def test_a_book_is_read_off_the_main_thread(tmp_path):
    (tmp_path / "a.txt").write_text("One two.")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(swara.read_book, tmp_path / "a.txt", "low-hum", out=tmp_path / "a.m4b").result()
    assert read.num_spoken == read.num_sentences and read.path.is_file()


def test_a_script_and_a_dub_are_cast_with_voices_in_memory(tmp_path):
    cast = {"asha": swara.load_voice("low-hum")}
    spoken = swara.speak_to_file("Asha: One two.", out=tmp_path / "a.wav", script=True, cast=cast)
    assert spoken.duration_s == pytest.approx(1.05, abs=0.1)
    (tmp_path / "a.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:03.000\n<v Asha>[door slams] Go.")
    dubbed = swara.dub(tmp_path / "a.vtt", out=tmp_path / "b.wav", cast=cast)
    assert dubbed.left_out == list(swara.open_subtitles(tmp_path / "a.vtt")[0].left_out)
    assert "door slams" in dubbed.left_out[0].text and dubbed.duration_s > 1.4
