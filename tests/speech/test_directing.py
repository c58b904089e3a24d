"""The marks in a text, as Kokoro speaks them."""

import json

import numpy as np
import pytest

import engine
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, to_samples
from engine.cli.main import main
from engine.models.controls import Controls
from engine.speech.synthesis import plan_take
from engine.voices.reference import prepare_reference


def measure(text, word):
    """Return a word's seconds, and its pitch in semitones."""
    (piece,) = plan_take(text, None, None, Controls()).pieces()
    (timed,) = (x for x in piece.words if x.text == word)
    median_hz = track_pitch(piece.samples[to_samples(timed.start_s) : to_samples(timed.end_s)], 256).median_hz
    return np.array([timed.end_s - timed.start_s, 12 * np.log2(median_hz)])


def test_emphasis_speed_and_pitch_change_their_own_word():
    plain_s, plain_pitch = measure("It was an enormous one.", "enormous")
    stressed_s, stressed_pitch = measure("It was an *enormous* one.", "enormous")
    assert stressed_s > 1.15 * plain_s and stressed_pitch > plain_pitch + 1.5
    slow_s, low_pitch = measure("It was an [enormous](speed=0.6 pitch=-4) one.", "enormous")
    assert slow_s == pytest.approx(plain_s / 0.6, rel=0.1) and low_pitch == pytest.approx(plain_pitch - 4, abs=1.2)


def test_given_phonemes_are_what_is_heard_and_no_cache_hides_them(hear):
    engine.speak("I saw a cat today.")
    assert hear(engine.speak("I saw a [cat](/dˈɔɡ/) today.").samples) == "i saw a dog today"


def test_pauses_are_the_same_in_python_a_stream_and_the_shell(workspace, tmp_path):
    text = '[pause 1] Wait. <break time="2s"/> Go. [pause 0.5]'
    unpaused = engine.speak("[pause 0] Wait. [pause 0] Go. [pause 0]").samples
    samples = engine.speak(text).samples
    assert (len(samples) - len(unpaused)) / SAMPLE_RATE == pytest.approx(3.5) and not samples[:SAMPLE_RATE].any()
    assert sum(len(part.samples) for part in engine.stream(text)) == len(samples)
    assert main(["speak", "--text", text, "--out", str(tmp_path / "a.wav")]) == 0
    assert len(decode(tmp_path / "a.wav").samples) == len(samples)


def test_a_mark_that_the_model_cannot_follow_is_named(toy_model):
    with pytest.warns(UserWarning, match="The Hummer cannot follow a mark for emphasis"):
        engine.speak("*One* two.", "low-hum")


def test_a_references_transcript_may_be_typed_in_latin_letters(write_wav):
    clip = write_wav(engine.speak("कल सुबह हम सब नदी के किनारे घूमने जाएँगे।").samples)
    reference = prepare_reference([clip], "kal subah hum sab nadi ke kinare ghoomne jayenge").reference
    assert reference.language == "hi" and reference.transcript.startswith("kal subah")


def test_the_shell_edits_the_list_and_shows_each_words_phonemes(workspace, capsys):
    def run(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    run("words", "set", "sql", "squeal")
    run("words", "set", "SQL", "sequel")
    assert run("words", "list") == [{"written": "SQL", "spoken": "sequel"}]
    (chunk,) = run("text", "SQL, कल")["chunks"]
    assert [(word["text"], word["language"]) for word in chunk["words"]] == [("sequel", "en"), ("कल", "hi")]
    assert chunk["words"][1]["phonemes"] == "kˈʌl"
    assert main(["words", "set", "SQL", "2"]) == 2 and main(["words", "delete", "other"]) == 2
    run("words", "delete", "sql")
    assert run("words", "list") == []
