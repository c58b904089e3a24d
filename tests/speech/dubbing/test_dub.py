import av
import numpy as np
import pytest

from engine.audio.analysis.pitch import track_pitch
from engine.audio.filtering import rms_db
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, to_samples

pytestmark = pytest.mark.slow

CUES = """1
00:00:00,500 --> 00:00:02,000
Asha: Please bring a warm jacket tonight.

2
00:00:02,400 --> 00:00:03,000
Ravi: The last ferry leaves the harbor at seven.

3
00:00:03,500 --> 00:00:04,000
Ravi: Yes.

4
00:00:07,000 --> 00:00:08,000
Asha: Good night.
"""


def between(samples, start_s, end_s):
    return samples[to_samples(start_s) : to_samples(end_s)]


def onset_s(samples, after_s):
    return after_s + np.argmax(np.abs(samples[to_samples(after_s) :]) > 0.01) / SAMPLE_RATE


def test_lines_start_on_their_cues_and_one_that_cannot_fit_is_listed_whole(command, tmp_path, hear):
    (tmp_path / "a.srt").write_text(CUES, encoding="utf-16")
    made = command("dub", tmp_path / "a.srt", "--out", tmp_path / "a.wav", "--cast", "ravi=american-male")
    assert [late["start_s"] for late in made["too_long"]] == [2.4] and "Asha" in made["warnings"][0]
    samples = decode(tmp_path / "a.wav").samples
    assert abs(onset_s(samples, 0) - 0.5) < 0.1 and abs(onset_s(samples, 6.5) - 7) < 0.1
    assert hear(between(samples, 0, 2.4)) == "please bring a warm jacket tonight"
    assert hear(between(samples, 2.4, 7)).endswith(" 7 yes")
    assert track_pitch(between(samples, 2.4, 4), 240).median_hz < 0.85 * track_pitch(samples[:50_000], 240).median_hz


def pictures(path):
    with av.open(path) as container:
        return [(bytes(x), x.pts * x.time_base) for x in container.demux(video=0) if x.size]


def test_a_video_keeps_its_picture_and_drops_or_lowers_its_sound(command, tmp_path, write_media):
    tone = 0.3 * np.sin(np.arange(2 * SAMPLE_RATE, dtype=np.float32) * 0.1)
    video = write_media(tone, "in.mp4", "mp4", "aac", video=True)
    (tmp_path / "a.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nHello.", encoding="utf-8")
    flags = ["dub", tmp_path / "a.vtt", "--video", video, "--out"]
    command(*flags, tmp_path / "a.mp4", "--delivery", "podcast")
    command(*flags, tmp_path / "b.mkv", "--keep_sound")
    assert pictures(tmp_path / "a.mp4") == pictures(video)
    assert [data for data, _ in pictures(tmp_path / "b.mkv")] == [data for data, _ in pictures(video)]
    dropped, kept = (decode(tmp_path / name).samples for name in ("a.mp4", "b.mkv"))
    assert abs(onset_s(dropped, 0) - 1) < 0.1 and rms_db([between(dropped, 0.1, 0.8)]) < -65
    assert rms_db([between(kept, 0.1, 0.8)]) == pytest.approx(rms_db([tone]), abs=1)
    assert rms_db([between(kept, 1.85, 1.95)]) < rms_db([tone]) - 20
    assert "cannot hold" in command(*flags, tmp_path / "c.webm")
    assert "overwrite" in command(*flags, video)
    assert "no picture" in command(
        "dub", tmp_path / "a.vtt", "--video", write_media(tone, "s.m4a", "mp4", "aac"), "--out", tmp_path / "d.mp4"
    )


def test_music_is_repeated_under_a_dub_and_lowered_only_under_speech(command, tmp_path, write_wav, hear):
    music = write_wav(0.5 * np.sin(np.arange(SAMPLE_RATE, dtype=np.float32) * np.pi / 60), "tune.wav")
    (tmp_path / "a.srt").write_text("00:02,000 --> 00:04,000\nGood night.\n\n00:07,000 --> 00:08,000\nYes.", "utf-8")
    flags = ["dub", tmp_path / "a.srt", "--out", tmp_path / "a.flac", "--music"]
    assert command(*flags, music)["duration_s"] == pytest.approx(8, abs=0.1)
    samples = decode(tmp_path / "a.flac").samples
    before, under, after = (rms_db([between(samples, *span)]) for span in ((0.2, 1.5), (3.6, 4), (4.5, 6)))
    assert before == pytest.approx(after, abs=0.5) and before - under == pytest.approx(10, abs=1)
    assert hear(between(samples, 1.9, 4)) == "good night"
    assert "is silent" in command(*flags, write_wav(np.zeros(SAMPLE_RATE, np.float32), "none.wav"))
    assert "not audio" in command(*flags, tmp_path / "a.srt")
