import dataclasses

import numpy as np
import pytest
import torch

import engine
from engine.errors import SwaraError
from engine.models.kokoro.cloning.accent import choose_accent, third_formant_hz
from engine.models.kokoro.cloning.enrolment import starting_speaker
from engine.models.kokoro.utterances import tokens_of
from engine.models.registry import load_model
from engine.models.voice import Reference, fingerprint, read_voice, write_voice
from engine.voices.cloning import accent_of, clone_voice, with_accent
from engine.voices.library import load_voice

SENTENCE = "The first car turned north at the corner by the old church door."


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.mark.parametrize(
    ("name", "accent"), [("american-male", "american"), ("british-male", "british"), ("hindi-male", "indian")]
)
def test_a_built_in_voices_accent_is_guessed_from_its_speech(model, name, accent):
    voice = load_voice(name)
    reference = Reference(engine.speak(SENTENCE, voice).samples, SENTENCE, "en")
    assert accent_of(voice) == accent
    assert choose_accent(model.network, model.symbols, reference) == accent


def test_a_choice_comes_first_then_the_language_and_a_few_words_are_american(model, clip):
    def chosen(*fields):
        return choose_accent(model.network, model.symbols, Reference(clip["samples"], *fields))

    assert chosen(None, "hi", "british") == "british"
    assert chosen(None, "hi") == "indian"
    assert chosen("Most of the old books", "en") == "american"


def test_silence_has_no_formant():
    assert np.isnan(third_formant_hz(np.zeros(2400, np.float32))).all()


def test_a_changed_accent_is_spoken_stored_and_kept_for_refining(cloned, tmp_path):
    write_voice(with_accent(cloned, " Indian"), tmp_path / "voice.safetensors")
    indian = read_voice(tmp_path / "voice.safetensors")
    assert accent_of(indian) == starting_speaker(indian.reference).accent == "indian"
    assert not np.array_equal(engine.speak("Water.", indian).samples, engine.speak("Water.", cloned).samples)
    assert fingerprint(with_accent(indian, accent_of(cloned))) == fingerprint(cloned)


def test_english_words_in_a_hindi_sentence_are_indian_in_any_voice(model):
    american, indian = (tokens_of("कल meeting है।", "hi", model.symbols, name)[0] for name in ("american", "indian"))
    assert torch.equal(american, indian)
    assert model.symbols["ʈ"] in american


def test_an_accent_that_the_model_lacks_is_refused(cloned, toy_model):
    with pytest.raises(SwaraError, match=r"no accent called 'welsh'\. Use american, british or indian"):
        clone_voice(dataclasses.replace(cloned.reference, accent="welsh"), "never", None)
    hum = load_voice("low-hum")
    assert accent_of(hum) is None
    with pytest.raises(SwaraError, match="cannot be chosen"):
        with_accent(hum, "british")
