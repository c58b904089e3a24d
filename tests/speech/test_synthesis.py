import dataclasses

import numpy as np
import pytest

import engine
from engine.audio.analysis.measures import speech_level_db
from engine.audio.finishing import PEAK, SPEECH_LEVEL_DB
from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.error_rates import character_error_rate, word_error_rate
from engine.models.controls import Controls
from engine.models.kokoro.styles import starting_voice
from engine.speech.synthesis import plan_take


@pytest.mark.parametrize(("text", "words"), [("Hi.", "hi"), ("No. Why?", "no why")])
@pytest.mark.slow
def test_every_word_of_a_very_short_text_is_audible(cloned, hear, text, words):
    assert [hear(engine.speak(text, voice).samples) for voice in (None, cloned)] == [words, words]


@pytest.mark.slow
def test_a_single_hindi_word_is_audible(hear):
    samples = engine.speak("हाँ।").samples
    assert 0.2 < len(samples) / 24_000 < 1.5
    assert hear(samples, "hi").startswith("हा")


@pytest.mark.slow
def test_hindi_is_understood(hear):
    text = "आज सुबह मौसम बहुत अच्छा था।"
    assert character_error_rate([text], [hear(engine.speak(text).samples, "hi")], "hi") <= 0.2


def test_amounts_are_heard_as_written(hear):
    text = "Dr. Rao paid $2.4 million. Then he left."
    assert word_error_rate([text], [hear(engine.speak(text).samples)], "en") <= 0.15


@pytest.mark.slow
def test_no_word_is_lost_where_a_text_with_no_punctuation_is_split(hear):
    text = (
        "the children ran down to the river and watched the boats go by while their mother sat under a tree and read "
        "a long letter from her sister who had moved to the city last winter and wanted everyone to come and visit "
        "her new house before the end of the summer holidays"
    )
    pieces = list(plan_take(text, None, None, Controls()).pieces())
    assert len(pieces) == 2
    assert word_error_rate([text], [hear(np.concatenate([piece.samples for piece in pieces]))], "en") <= 0.02


def test_chunks_have_one_loudness_and_meet_in_silence(cloned):
    pieces = list(plan_take("Stop! It is a quiet evening.\n\nठीक है।", cloned, None, Controls()).pieces())
    assert len(pieces) == 3
    for piece in pieces:
        assert speech_level_db(piece.samples) == pytest.approx(SPEECH_LEVEL_DB, abs=0.5)
        assert np.abs(piece.samples).max() <= PEAK
        assert abs(piece.samples.mean()) < 1e-4
        assert np.abs(piece.samples[[0, 1, -2, -1]]).max() < 1e-4


def test_the_seed_decides_the_audio(cloned):
    first, other = (engine.speak("Once more.", cloned, seed=seed).samples for seed in (7, 8))
    again = next(plan_take("Once more.", cloned, None, Controls(seed=7)).pieces()).samples  # Made anew, not recalled.
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_speed_sets_the_length():
    slow, fast = (len(engine.speak("We can take our time.", speed=speed).samples) for speed in (0.75, 1.5))
    assert 1.5 < slow / fast < 2.2


@pytest.mark.parametrize("setting", [{"speed": 0}, {"speed": float("nan")}, {"strength": 2}, {"seed": -1}])
def test_a_control_out_of_range_is_refused(setting):
    with pytest.raises(SwaraError, match="must be"):
        engine.speak("Hello.", **setting)


def test_cancel_ends_a_long_text_within_one_chunk():
    spoken = []

    def cancel_after_one(fraction, message):
        if spoken:
            raise Cancelled

    with pytest.raises(Cancelled):
        for piece in plan_take("Go on. " * 3000, None, None, Controls()).pieces(cancel_after_one):
            spoken.append(piece)
    assert len(spoken) == 1


def test_invalid_samples_from_the_model_are_an_error():
    voice = starting_voice("american-male")
    styles = voice.fitted["styles"].astype(np.float32)
    styles[:, :128] = 1e30
    with pytest.raises(SwaraError, match="silence or invalid"):
        engine.speak("Hello.", dataclasses.replace(voice, fitted={**voice.fitted, "styles": styles}))
