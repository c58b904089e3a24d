import dataclasses

import numpy as np
import pytest
import torch

import engine
from benchmarks.delivery import comma_silence_s, ends_in_hiss
from engine.audio.analysis.pitch import track_pitch
from engine.audio.filtering import time_stretch
from engine.models.controls import Controls
from engine.models.kokoro import rendering
from engine.models.kokoro.cloning.delivery import fit_delivery, fit_pauses_s
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.models.kokoro.rendering import paced, predict_prosody, say
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import to_utterances, tokens_of
from engine.models.registry import load_model
from engine.models.voice import Reference
from engine.speech.synthesis import PAUSES_S, plan_take

VOICE = starting_voice("american-female")


@pytest.fixture(scope="module")
def model():
    return load_model()


def tokens(text, model):
    return next(to_utterances(text, model.symbols)).tokens


def test_the_tokens_of_the_marks_are_those_of_the_vocabulary(model):
    expected = rendering.MARK_TOKENS | {" ": rendering.SPACE_TOKEN, "ʰ": rendering.ASPIRATION_TOKEN}
    assert {symbol: model.symbols[symbol] for symbol in expected} == expected
    assert all(
        (token > rendering.SPACE_TOKEN) == (symbol not in '$;:,.!?—…"()“” ') for symbol, token in model.symbols.items()
    )


def test_marks_that_stand_together_make_one_pause_and_the_last_makes_none(model):
    found = rendering.find_pauses(tokens("“No,” — he said... well, go!", model))
    assert [pause.commas for pause in found] == [1.25, 1.7, 1.0]


def test_marks_with_no_words_are_planned(model):
    only_marks = tokens("…", model)
    assert len(predict_prosody(model.network, only_marks, Speaker.from_voice(VOICE)).durations) == len(only_marks)


def test_a_comma_is_a_silence_as_long_as_the_voices_own():
    slow = dataclasses.replace(VOICE, fitted={**VOICE.fitted, "pause_s": np.array(0.45, np.float32)})
    assert comma_silence_s("Go on, then.", VOICE) == pytest.approx(rendering.COMMA_S, abs=0.06)
    assert comma_silence_s("Go on, then.", slow) == pytest.approx(0.45, abs=0.06)


def test_a_short_phrase_ends_without_the_hiss_that_the_network_would_add(model):
    speaker = Speaker.from_voice(VOICE)
    phrase = tokens("Good morning.", model)
    styles = speaker.styles_for([phrase], model.network.device)
    context, (durations,) = model.network.predict_durations([phrase], styles)
    (unmended,) = model.network.predict_contours(context, [rendering.whole_frames(durations, 1.0)], styles)
    assert ends_in_hiss(say(model.network, phrase, unmended, speaker).samples)
    assert not ends_in_hiss(engine.speak("Good morning.", VOICE).samples)


def test_a_voices_own_pause_parts_its_sentences():
    own = dataclasses.replace(VOICE, fitted={**VOICE.fitted, "sentence_pause_s": np.array(0.7, np.float32)})
    assert plan_take("Go. Now.", VOICE, None, Controls()).pauses_s == PAUSES_S
    assert plan_take("Go. Now.", own, None, Controls(speed=2)).pauses_s["sentence"] == pytest.approx(0.25)


def test_pauses_follow_the_clips_gaps():
    assert fit_pauses_s([0.1], 1) == pytest.approx((0.28, 0.392))
    brisk = fit_pauses_s([0.18, 0.3, 0.2, 0.2], 2)
    slow = fit_pauses_s([0.44, 0.44, 0.38, 0.44], 2)
    assert brisk[0] < 0.25 < 0.35 < slow[0]
    assert brisk[1] < 0.4 < 0.5 < slow[1]


@pytest.mark.parametrize("has_transcript", [True, False])
def test_a_slower_clip_gives_a_slower_pace(model, clip, has_transcript):
    utterances = tokens_of(clip["text"], "en", model.symbols)
    paces = []
    for samples in (clip["samples"], time_stretch(clip["samples"], 0.7)):
        reference = Reference(samples, clip["text"] if has_transcript else None, "en")
        pitch = track_pitch(samples, CONTOUR_HOP)
        paces.append(fit_delivery(model.network, utterances, Speaker.from_voice(VOICE), reference, pitch).pace)
    assert paces[1] < 0.95 * paces[0]


@pytest.mark.parametrize("speed", [0.7, 1.05, 1.15, 1.4])
def test_short_tokens_keep_the_asked_speed_in_sum(speed):
    durations = torch.tensor([2, 3, 2, 2, 4, 2] * 10)
    assert abs(int(paced(durations, speed).sum()) - 150 / speed) <= 0.5
    assert paced(durations, 1.0).equal(durations)
