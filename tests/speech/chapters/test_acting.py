import numpy as np
import pytest

from benchmarks.finished.acting import pitch_correlation
from engine.audio import watermark
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.evaluation.judges.error_rates import character_error_rate


def test_a_man_says_a_womans_line_with_her_timing_and_melody(command, rows, tmp_path, hear):
    (row,) = [row for row in rows("en_ljspeech") if row["path"].stem == "LJ001-0002"]
    made = command("convert", row["path"], "--voice", "american-male", "--out", tmp_path / "a.wav")
    acted, said = decode(row["path"]).samples, decode(tmp_path / "a.wav").samples
    assert "comparatively modern" in made["transcript"] and "comparatively modern" in hear(said)
    assert len(said) == len(acted) and pitch_correlation(acted, said) > 0.8
    assert track_pitch(said, 240).median_hz < 0.8 * track_pitch(acted, 240).median_hz
    assert watermark.score(said) > watermark.THRESHOLD


def test_a_hindi_line_is_said_with_the_typed_words(command, rows, tmp_path, hear):
    row = rows("hi")[1]
    command("convert", row["path"], "--voice", "hindi-female", "--text", row["text"], "--out", tmp_path / "a.flac")
    said = decode(tmp_path / "a.flac").samples
    assert pitch_correlation(decode(row["path"]).samples, said) > 0.8
    assert character_error_rate([row["text"]], [hear(said, "hi")], "hi") < 0.35


@pytest.mark.slow
def test_a_line_that_cannot_be_acted_says_why(command, clip, write_wav, tmp_path):
    out = ["--out", tmp_path / "a.wav"]
    assert "No speech" in command("convert", write_wav(np.zeros(48_000)), *out)
    assert "longer than 1 minute" in command("convert", write_wav(np.tile(clip["samples"], 14)), *out)
    assert "more words" in command("convert", clip["path"], "--text", "A very long line. " * 40, *out)
    assert not (tmp_path / "a.wav").exists()
