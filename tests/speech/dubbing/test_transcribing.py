import numpy as np
import pytest

import swara
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, to_samples
from engine.errors import SwaraError
from engine.evaluation.judges.error_rates import word_error_rate
from engine.recognition.whisper import Transcript, Whisper
from engine.speech.dubbing.cues import read_cues
from engine.speech.dubbing.transcribing import split_into_sentences, with_translation

SUBTITLES = "1\n00:00:01,000 --> 00:00:02,500\nOne.\n\n2\n00:00:04,000 --> 00:00:05,000\nTwo\nrows."


@pytest.mark.slow
def test_each_sentence_of_a_video_gets_its_words_and_its_times(command, made, write_media, tmp_path):
    rows = made("woman")
    pieces, starts_s = [], []
    for row, pause_s in zip(rows, (2.0, 0.3, 0.3, 5.0, 0.6, 1.0), strict=False):
        pieces.append(np.zeros(to_samples(pause_s), np.float32))
        starts_s.append(sum(map(len, pieces)) / SAMPLE_RATE)
        pieces.append(decode(row["path"]).samples)
    video = write_media(np.concatenate(pieces), "talk.mp4", "mp4", "aac", video=True)
    sentences = command("transcribe", video, "--out", tmp_path / "talk.vtt")["sentences"]
    assert [sentence["start_s"] for sentence in sentences] == pytest.approx(starts_s, abs=0.35)
    assert word_error_rate([row["text"] for row in rows[:6]], [x["text"] for x in sentences], "en") < 0.1
    cues = swara.open_subtitles(tmp_path / "talk.vtt")
    assert [(x.start_s, x.end_s, x.text) for x in cues] == [tuple(sentence.values()) for sentence in sentences]


@pytest.mark.slow
def test_words_with_no_punctuation_are_parted_at_long_pauses(made, write_wav, monkeypatch):
    rows = made("woman")[:2]
    texts = [row["text"].lower().rstrip(".?!") for row in rows]
    monkeypatch.setattr(Whisper, "transcribe", lambda *_: Transcript(" ".join(texts), "en", 0.0, True))
    first, second = (decode(row["path"]).samples for row in rows)
    path = write_wav(np.concatenate([first, np.zeros(SAMPLE_RATE, np.float32), second]))
    assert [sentence["text"] for sentence in swara.transcribe(path, language="en")] == texts


def test_what_cannot_be_transcribed_is_refused(command, write_wav, tmp_path):
    silence = write_wav(np.zeros(SAMPLE_RATE, np.float32))
    assert "must end in .srt" in command("transcribe", silence, "--out", tmp_path / "a.doc")
    assert "No speech" in command("transcribe", silence, "--out", tmp_path / "a.txt")
    assert not (tmp_path / "a.txt").exists()


def test_sentences_are_parted_at_their_ends_and_not_after_a_title():
    text = "Mr. Rao came at 3.30 p.m. today. “Why?” नमस्ते। ठीक है।"
    assert split_into_sentences(text) == ["Mr. Rao came at 3.30 p.m. today.", "“Why?”", "नमस्ते।", "ठीक है।"]


@pytest.mark.parametrize("translation", ["एक।\r\n\r\n दो।\n", "एक। दो।"])
def test_a_translation_takes_the_times_by_its_lines_or_its_sentences(translation):
    cues = read_cues(with_translation(SUBTITLES, translation, "it"), "it")
    assert [(cue.start_s, cue.end_s, cue.text) for cue in cues] == [(1, 2.5, "एक।"), (4, 5, "दो।")]
    with pytest.raises(SwaraError, match=r"3 lines .* 2 cues"):
        with_translation(SUBTITLES, "One\nTwo\nThree", "it")
