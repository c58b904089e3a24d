import json

import numpy as np
import pytest
from scipy.signal import welch

import engine
from engine.audio import watermark
from engine.audio.io.decode import decode
from engine.cli.main import main


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "opus"])
def test_saved_speech_has_the_watermark_and_a_tag(suffix, tmp_path, capsys):
    speech = engine.speak("Nobody ever said these words.")
    speech.save(path := tmp_path / f"a.{suffix}")
    assert len(decode(path).samples) == len(speech.samples) and b"Synthetic speech" in path.read_bytes()
    assert main(["watermark", str(path), "--json"]) == 0 and json.loads(capsys.readouterr().out)["watermarked"] is True


def test_the_mark_spares_the_lowest_harmonics():
    noise = np.random.default_rng(0).normal(0, 0.05, 96_000).astype(np.float32)
    (hz, plain), (_, marked) = (welch(sound, 24_000, nperseg=1536) for sound in (noise, watermark.mark(noise)))
    change_db = 10 * np.log10(marked / plain)
    assert change_db[(hz > 50) & (hz < 300)].std() < 0.2 < change_db[(hz > 1100) & (hz < 2000)].std()


def test_recordings_and_silence_have_none(rows):
    sounds = [np.zeros(24_000, np.float32), *(decode(row["path"]).samples for row in rows("en_multi")[::60])]
    assert max(map(watermark.score, sounds)) < watermark.THRESHOLD


def test_a_watermark_that_cannot_load_is_an_error_unless_it_is_turned_off(monkeypatch):
    watermark._load_marker.cache_clear()
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(engine.SwaraError, match="SWARA_WATERMARK=off"):
        watermark.mark(sound := np.ones(2400, np.float32))
    monkeypatch.setenv("SWARA_WATERMARK", "off")
    assert watermark.mark(sound) is sound
