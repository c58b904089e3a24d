"""A model that is registered from outside the package works wherever Kokoro does."""

import json

import numpy as np
import pytest

import engine
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.cli.main import main
from engine.models import registry
from engine.models.controls import Controls
from engine.voices import library
from tests.toy_model.toy import WORD_S

pytestmark = pytest.mark.filterwarnings("ignore:There is only")


def speak(tmp_path, capsys, *flags):
    status = main(["speak", "--text", "One two three.", "--out", str(tmp_path / "a.wav"), "--json", *map(str, flags)])
    output = capsys.readouterr()
    return json.loads(output.out) if status == 0 else output.err


def pitch_hz(path):
    samples = decode(path).samples
    return np.fft.rfftfreq(len(samples), 1 / 24_000)[np.abs(np.fft.rfft(samples)).argmax()]


def test_the_shell_offers_it_and_a_new_process_speaks_its_voice(toy_model, clip, swara, tmp_path):
    assert "omnivoice, f5, f5-hindi, hummer" in " ".join(swara("clone", "--help").stdout.split())
    voice = engine.clone(clip["path"], consent=True, text=clip["text"], name="Hum", model="hummer")
    assert voice.base.kind == "hummer"
    assert float(voice.fitted["pitch_hz"]) == pytest.approx(track_pitch(clip["samples"], 256).median_hz, rel=0.25)

    done = swara("speak", "--voice", "Hum", "--text", "One two three.", "--out", tmp_path / "a.wav")
    assert done.returncode == 0, done.stderr
    assert pitch_hz(tmp_path / "a.wav") == pytest.approx(float(voice.fitted["pitch_hz"]), abs=3)
    assert decode(tmp_path / "a.wav").duration_s == pytest.approx(3 * WORD_S + 0.25, abs=0.02)


def test_its_own_voice_is_listed_and_speaks_by_default(toy_model, workspace, tmp_path, capsys):
    assert "low-hum" in [entry.name for entry in library.list_voices()]
    assert speak(tmp_path, capsys, "--model", "hummer")["voice"] == "low-hum"
    assert pitch_hz(tmp_path / "a.wav") == pytest.approx(110, abs=3)


def test_it_clones_the_recording_of_another_models_voice(toy_model, cloned, workspace, tmp_path, capsys):
    path = library.save_voice(cloned)
    assert speak(tmp_path, capsys, "--model", "hummer", "--voice", path)["duration_s"] == 1.45
    assert "holds no recording for The Hummer" in speak(tmp_path, capsys, "--model", "hummer", "--voice", "hindi-male")


def test_a_control_that_the_model_lacks_is_named(toy_model, workspace, tmp_path, capsys):
    result = speak(tmp_path, capsys, "--model", "hummer", "--speed", 2, "--strength", 0.5)
    assert result["warnings"] == ["The Hummer has no strength control, so it was ignored."]
    assert speak(tmp_path, capsys, "--pitch_shift", 2)["warnings"] == [
        "Kokoro has no pitch_shift control, so it was ignored."
    ]
    with pytest.warns(UserWarning, match="no seed control"):
        engine.speak("One.", "low-hum", seed=1)


def test_what_a_model_cannot_do_is_refused_before_any_work(toy_model, workspace, tmp_path, capsys):
    with pytest.raises(engine.SwaraError, match="The Hummer was trained on en"):
        engine.speak("नमस्ते।", "low-hum")
    assert main(["clone", "none.wav", "--name", "A", "--consent", "--model", "hummer", "--refine"]) == 2
    assert "Voices of The Hummer cannot be refined" in capsys.readouterr().err
    assert "The models are: kokoro, pocket, omnivoice, f5, f5-hindi, hummer" in speak(
        tmp_path, capsys, "--model", "humer"
    )
    assert "no weights until you train it" in speak(tmp_path, capsys, "--model", "flow")


def test_a_name_is_registered_once(toy_model):
    with pytest.raises(ValueError, match="already a model"):
        registry.register_model(toy_model)


def test_numpy_numbers_are_controls_like_any_other():
    controls = Controls(speed=np.float32(1.5), seed=np.int64(3))
    assert json.dumps([controls.speed, controls.seed]) == "[1.5, 3]"
